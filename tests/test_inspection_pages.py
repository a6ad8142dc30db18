"""What the Overview, Compare and Alignment pages, their downloads and the report say."""

import csv
import json
import shutil
import subprocess

import pytest
from conftest import add, planted_files, trained
from test_pages import click, html, keep_main_module, opened  # noqa: F401
from test_results import stored_report

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.explain.explainer import Explainer
from sag_core.metrics.estimate import Estimate
from sag_core.results.alignment import AlignmentResults
from sag_core.views import tables

ANSWERS = """question_id,answer_id,text,score,split
1,a,cold air,1,test
1,b,warm air,0,test
1,t,cold glass in training,1,train
2,a,cold breath,0,test
2,b,dry breath,0,test
3,a,dry wind,10,test
3,b,cold wind,9,test
"""


@pytest.fixture
def three_questions(workspace):
    """The rule is off by 1 of 1 on 2a, by 10 of 10 on 3a and by 1 of 10 on 3b."""
    dataset, _ = add(
        workspace,
        a_csv=ANSWERS,
        q_csv="question_id,max_score\n1,1\n2,1\n3,10\n",
        r_csv="question_id,keyphrase,points\n1,cold,1\n2,cold,1\n3,cold,10\n",
    )
    return trained(dataset, grader="regexp-rule")


@pytest.fixture
def explainer(workspace):
    dataset, _ = add(workspace, **planted_files(30, 10))
    return with_weights(trained(dataset, grader="regexp-rule"))


def with_weights(run):
    explainer = Explainer(run.dataset, run)
    for method in ("occlusion", "justification"):
        if method == "occlusion" or method in run.record.abilities:
            explainer.compute(method, explainer.cases())
    return explainer


def shown_answer(test):
    return test.session_state["shown"]["question"], test.session_state["shown"]["answer"]


def captions(test):
    return " ".join(caption.value for caption in test.caption)


def test_overview_counts_peoples_highlights_apart_from_a_models(workspace):
    def marks(answer_id, annotator, source):
        spans = [{"start": 0, "end": 1}]
        line = {"answer_id": answer_id, "annotator": annotator, "spans": spans, "source": source}
        return json.dumps(line)

    by_model = "\n".join(marks(name, "bot", "model") for name in "123")
    add(workspace, a_csv="answer_id,text\n1,a\n2,b\n3,c\n", h_jsonl=by_model)
    assert "<b>3</b><small>model-labelled highlights" in html(opened(""))
    add(workspace, h_jsonl=marks("1", "p", "human"))
    assert "<b>1</b><small>by people; 3 model-labelled" in html(opened(""))


def test_compare_finds_a_training_answer_from_any_question(three_questions):
    with_weights(three_questions)
    test = opened("compare", question="2")
    test.text_input(key="search").input("training").run()
    assert shown_answer(test) == ("1", "t")
    assert "test answers, so it has no predicted score" in captions(test).replace("\\", "")
    assert "Not computed yet" not in html(test)

    test.selectbox(key="choice_question").select("3").run()
    assert "Only answers to other questions" in captions(test)
    test.text_input(key="search").input("snow").run()
    assert "No answer holds that text." in captions(test)
    assert shown_answer(opened("compare", question="1", answer="t")) == ("1", "t")


def test_grader_wrong_goes_through_all_questions_by_share_of_the_scale(three_questions):
    with_weights(three_questions)
    test = opened("compare")
    test.selectbox(key="order").select("Grader wrong").run()
    visited = [shown_answer(test)]
    for _ in range(3):
        click(test, "Next")
        visited.append(shown_answer(test))
    assert visited == [("2", "a"), ("3", "a"), ("3", "b"), ("1", "a")]

    test.selectbox(key="choice_question").select("3").run()
    test.checkbox(key="all_questions").uncheck().run()
    assert (shown_answer(test), len(test.radio(key="answer_list").options)) == (("3", "a"), 2)


def test_alignments_filters_are_in_view_until_they_are_cleared(explainer):
    def filters():
        return [text.value for text in test.markdown if "Filters:" in text.value]

    test = opened("alignment")
    assert not filters()
    next(box for box in test.multiselect if box.label == "Annotators").select("p1").run()
    next(box for box in test.selectbox if box.label == "Polarity").select("negative").run()
    assert "annotator p1" in filters()[0] and "negative spans" in filters()[0]
    assert test.info[0].value == "There is nothing to measure: no negative word is marked."
    click(test, "Clear filters")
    assert not filters() and not test.info


def test_downloads_state_the_filters_that_their_figures_obey(explainer):
    alignment = Alignment(explainer, AlignOptions(annotators=("p2",), quality="high"))
    results = AlignmentResults(alignment, ["occlusion", "rubric"])
    chart = results.exhibit("answers:occlusion")
    stated = "annotator p2; high-quality answers"
    rows = list(csv.DictReader(chart.table.to_csv().splitlines()))
    assert len(rows) == 5
    assert {(r["Held against"], r["Filters"]) for r in rows} == {("people's highlights", stated)}
    assert f"Filters: {stated}." in chart.table.to_latex(chart.title)
    assert f">Filters: {stated}.<" in chart.figure.layout.title.text
    assert "Matcher" not in rows[0]
    assert "Matcher: regexp." in results.exhibit("answers:rubric").table.to_latex("")
    shares = results.exhibit("table-1")
    assert shares.provenance.filters == "annotator p2"  # it has every quality


def test_commands_take_another_matcher_and_name_it(explainer, sag):
    def matchers(*options):
        return json.loads(sag("align", "run", "--json", *options))["matchers"]

    assert matchers("--method", "rubric") == {"en": "regexp"}
    assert matchers("--method", "rubric", "--matcher", "levenshtein") == {"en": "levenshtein"}
    assert matchers("--method", "occlusion") == {}
    cues = map(json.loads, sag("cues", "d", "--matcher", "regexp").splitlines())
    assert sum(bool(answer["cues"]) for answer in cues) == 15  # every other answer has the keyword


def test_the_report_has_the_tables_of_every_chosen_method(explainer):
    alignment = Alignment(explainer, AlignOptions(polarity="positive"))
    report = stored_report(alignment, ["occlusion", "justification"])
    for title in ("Occlusion", "Justification"):
        assert f"<h3>Jaccard of {title} by group</h3>" in report
        assert f"<h3>{title}, answer by answer</h3>" in report
    assert "Filters on the alignment figures: positive spans." in report


def test_with_no_rubric_alignment_starts_with_a_method_that_has_figures(workspace, sag):
    files = planted_files(40, 10)
    dataset, _ = add(workspace, a_csv=files["answers_csv"])
    run = trained(dataset, grader="quick")
    assert "needs highlights or a rubric" in opened("alignment").info[0].value

    add(workspace, h_jsonl=files["highlights_jsonl"])
    methods = json.loads(sag("align", run.name, "--json"))["methods"]
    assert [m["method"] for m in methods] == ["occlusion", "evidence", "random", "all-words"]
    assert all(method["n"] == 15 for method in methods)  # p2 marks all ten, and p1 five
    test = opened("alignment", {"section": "By group"})
    assert next(box for box in test.selectbox if box.label == "Method").value == "occlusion"


def test_a_report_that_cannot_be_written_leaves_the_earlier_one(explainer, sag, tmp_path):
    resource = pytest.importorskip("resource")
    out = tmp_path / "reports" / "run.html"
    out.parent.mkdir()
    out.write_text("the earlier report")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, limits[1]))  # Plotly alone is larger
    try:
        message = sag("report", "run", "--out", out, "--method", "occlusion", fails=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "could not be written" in message
    assert [file.read_text() for file in out.parent.iterdir()] == ["the earlier report"]


@pytest.mark.optional
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_wide_and_long_tables_compile_and_fit_the_page(tmp_path):
    figure = tables.Tested(Estimate(-0.25, 9, -0.5, 0.125), 0.0004)
    wide = tables.ResultTable(
        ["Method", *["Average precision"] * 8],
        [["[CLS] 5% “a_b” × 2, κ ≥ H₂O ✓", *[figure] * 8]] * 50,
    )
    (tmp_path / "tables.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        + wide.to_latex("Wide")
        + r"\typeout{Numbered up to \thetable.}\end{document}",
        "utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Numbered up to 1." in log
    assert "Overfull" not in log and "too large" not in log
