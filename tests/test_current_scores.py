"""A true score that is corrected after training is counted, and figures can use today's."""

import json

import pandas as pd
import pytest
from conftest import add, current, planted_files, score, trained
from sklearn.metrics import cohen_kappa_score
from test_pages import html, keep_main_module, opened  # noqa: F401

import sag_core
from sag_core.analysis.run_changes import changes_since
from sag_core.store.results.runs import get_run

CHANGED = "The true scores of 2 test answers have changed since the run was made."
PREDICTED = [0, 2] * 5
TODAY = [2, 0, *PREDICTED[2:]]


def correct(name, **scores):
    rows = pd.DataFrame({"question_id": "q1", "answer_id": list(scores), "score": scores.values()})
    texts = sag_core.open_dataset(name).answers()[["answer_id", "text"]]
    sag_core.load(rows.merge(texts), name=name, update=True)


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(40, 10))[0]


@pytest.fixture
def corrected(dataset):
    """Two rules that were right on all ten test answers, of which two then got another score."""
    trained(dataset, "other", grader="span-rule", matcher="levenshtein")
    trained(dataset, grader="regexp-rule")
    correct("d", a0=2, a1=0)
    return sag_core.open_run("run")


def texts(test):
    return " ".join(element.value for element in (*test.markdown, *test.caption)).replace("\\", "")


@pytest.mark.parametrize("grader", ["quick", "regexp-rule"])
@pytest.mark.parametrize("test_answers", [10, 0])
def test_a_fresh_run_is_current(workspace, grader, test_answers):
    dataset, _ = add(workspace, **planted_files(40, test_answers))
    trained(dataset, grader=grader, matcher="levenshtein" if grader == "quick" else None)
    assert sag_core.open_run("run").evaluate().attrs["provenance"]["out_of_date"] == []


def test_the_library_counts_the_changes_and_gives_both_figures(corrected, capsys):
    before = corrected.evaluate()
    assert "current_scores=True gives them on today's" in capsys.readouterr().err
    assert before.qwk.item() == 1 and before.attrs["provenance"]["out_of_date"] == [CHANGED]

    today = corrected.evaluate(current_scores=True)
    assert not capsys.readouterr().err
    assert today.qwk.item() == pytest.approx(cohen_kappa_score(TODAY, PREDICTED))
    assert today.attrs["provenance"]["out_of_date"] == []
    assert today.attrs["provenance"]["true_scores"] == "today's"
    assert corrected.predictions().score.tolist() == PREDICTED
    assert corrected.predictions(current_scores=True).score.tolist() == TODAY


def test_every_command_says_so_and_takes_todays_scores(corrected, sag, tmp_path):
    def both(*command):
        return [sag(*command, *option) for option in ([], ["--current-scores"])]

    before, today = map(json.loads, both("evaluate", "run", "--json"))
    assert (before["exact"], today["exact"]) == (1, 0.8)
    assert f"Out of date: {CHANGED}" in " ".join(sag("evaluate", "run").split())

    before, today = map(json.loads, both("versus", "run", "other", "--json"))
    assert [found["contrasts"][1]["first"] for found in (before, today)] == [1, 0.8]
    assert before["provenance"]["out_of_date"] == [CHANGED]
    assert today["provenance"]["out_of_date"] == []

    # Only a1, which now scores 0, leaves the high answers that hold the keyword.
    align = ("align", "run", "--method", "rubric", "--quality", "high", "--annotator", "p1")
    before, today = map(json.loads, both(*align, "--json"))
    assert (before["answers"], today["answers"]) == (5, 4)
    assert before["provenance"]["out_of_date"] == [CHANGED]

    before, today = both("compare", "run", "a1", "--method", "rubric")
    assert "True score: 2, Today's true score: 0, Predicted: 2 ✓" in before
    assert "True score: 0, Earlier true score: 2, Predicted: 2 ✗" in today


def test_the_report_says_so_and_takes_todays_scores(corrected, monkeypatch):
    monkeypatch.setattr("sag_core.api.run.audit_for_report", lambda run: None)
    before, today = (corrected.report("rubric", current_scores=value) for value in (False, True))
    assert f"Out of date: {CHANGED}" in before and ">0.800<" not in before
    assert "Out of date:" not in today and ">0.800<" in today


@pytest.mark.parametrize(
    "page, before, today",
    [
        ("scores", "<b>1.000</b>", "<b>0.800</b>"),
        ("compare", "Today&#x27;s true score</span><b>0", "Earlier true score</span><b>2"),
        ("versus", "Out of date", ">0.800<"),
        ("alignment", "Out of date", "True scores: today"),
    ],
)
def test_every_page_counts_the_changes_and_offers_todays_scores(corrected, page, before, today):
    def shown():
        return html(test) + " ".join(chart.proto.spec for chart in test.get("plotly_chart"))

    corrected.align()  # stores the weights, for which a page would start a job
    test = opened(page, run="run", answer="a1")
    assert CHANGED in texts(test) and before in shown() and today not in shown()
    next(box for box in test.toggle if box.label == "Use today's scores").set_value(True).run()
    assert "This page uses today's true scores." in texts(test)
    assert today in shown() and "Out of date" not in shown()


def test_runs_from_before_and_after_a_correction_meet_on_todays_scores(corrected):
    trained(current(corrected.stored.dataset), "later", grader="regexp-rule")
    before = corrected.versus("later").as_json()
    assert before["contrasts"][0]["n"] == 8
    assert before["provenance"]["out_of_date"] == [f"“run”: {CHANGED}"]
    assert before["provenance"]["partial"] == [
        "The runs have different true scores for 2 other test answers."
    ]
    assert corrected.versus("later", current_scores=True).as_json()["contrasts"][0]["n"] == 10


def test_scores_that_were_given_after_the_run_count_as_changes(workspace):
    dataset, _ = add(
        workspace,
        a_csv="answer_id,text\na,cold\nb,dry\n",
        r_csv="keyphrase\ncold\n",
        q_csv="question_id,max_score\nq1,1\n",
    )
    trained(dataset, grader="regexp-rule")
    score(dataset, "a", 1)
    score(dataset, "b", 0)
    run = sag_core.open_run("run")
    assert run.evaluate().n.item() == 0 and run.evaluate(current_scores=True).qwk.item() == 1
    assert CHANGED in texts(opened("scores"))


def test_other_changes_to_the_data_outdate_a_run_too(dataset):
    def out_of_date():
        return sag_core.open_run("run").score_results().provenance.out_of_date

    trained(dataset, grader="regexp-rule")
    correct("d", a39=0)
    assert out_of_date() == ("The grader learned from scores that have been changed since.",)
    correct("d", a39=2)
    assert out_of_date() == ()

    add(dataset.workspace, a_csv="question_id,answer_id,text,score,split\nq1,new,salt,0,test\n")
    add(dataset.workspace, r_csv="question_id,keyphrase,points\nq1,salt,2\n")
    assert out_of_date() == (
        "The run lacks 1 newer graded answer.",
        "The text, rubric or scale of question q1 has changed since the run was made.",
    )
    assert not changes_since(get_run(dataset.workspace, "run")).scores


def test_a_rubric_that_the_grader_never_read_leaves_its_run_current(workspace):
    files = planted_files(40, 10)
    trained(add(workspace, a_csv=files["answers_csv"])[0], grader="quick")
    add(workspace, r_csv="question_id,keyphrase,points\nq1,salt,2\n")
    assert sag_core.open_run("run").evaluate().attrs["provenance"]["out_of_date"] == []
