"""A result is declared once, and the page, the command, the library and the report all have it."""

import json
import re
from html import unescape

import pandas as pd
import pytest
import streamlit as st
from conftest import KEYWORD, add, planted_files, trained
from test_pages import html, keep_main_module, opened  # noqa: F401  (a fixture)
from test_studies import created, take_part

import sag_core
from sag_core.analysis.scores import evaluate
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import ATTENTION_HEADS
from sag_core.results.alignment import AlignmentResults
from sag_core.results.audit import AuditResults
from sag_core.results.curves import CurveResults
from sag_core.results.leaderboard import LeaderboardResults
from sag_core.results.quotations import QuotationResults
from sag_core.results.report import report_html
from sag_core.results.result_set import ResultSet
from sag_core.results.rubric import RubricResults
from sag_core.results.scores import ScoreResults
from sag_core.results.stability import StabilityResults
from sag_core.results.studies import StudyResults
from sag_core.results.training import TrainingResults
from sag_core.results.versus import VersusResults
from sag_core.store.jobs import list_jobs
from sag_core.studies.protocol import Design
from sag_core.ui.alignment.sections import SECTIONS
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import ResultTable


def stored_report(alignment, methods):
    """The report as the Alignment page gives it, from what is stored."""
    explainer = alignment.explainer
    scores = ScoreResults(explainer.run, explainer, evaluate(explainer.run))
    return report_html(scores, AlignmentResults(alignment, methods))


def small_set(workspace):
    """Two questions, so that the Scores page has its table over all of them."""
    add(workspace, **planted_files(40, test=8, question_id="q2"))
    return add(workspace, **planted_files(40, test=8))[0]


def outputs(data, **columns):
    answers = data.answers().query("split == 'test'")
    return answers[["question_id", "answer_id"]].assign(predicted=answers["score"], **columns)


def quoting(data):
    frame = outputs(data, quotes=KEYWORD, confidence=0.9)
    frame.loc[frame.index[0], "predicted"] = 7  # off the scale: a problem, and so no score
    return data.attach("run", predictions=frame)


def declare(monkeypatch, result_set, **options):
    """Add a result as its file would, until the test ends."""
    monkeypatch.setattr(result_set, "declared", dict(result_set.declared))

    @result_set.declare("novel", **options)
    def novel(results, *part):
        return Exhibit("A novel result", "", table=ResultTable(["Novelty"], [[4711]]))


@pytest.mark.parametrize(
    ("result_set", "page", "command", "call"),
    [
        (ScoreResults, "scores", "evaluate run", lambda run, data: run.score_results()),
        (QuotationResults, "scores", "quotes run", lambda run, data: run.quotation_results()),
        (TrainingResults, "train", "evaluate run", lambda run, data: run.score_results()),
        (AlignmentResults, "alignment", "align run", lambda run, data: run.alignment_results()),
        (AuditResults, "audit", "audit run", lambda run, data: run.audit()),
        (StabilityResults, "audit", "audit other", lambda run, data: run.stability()),
        (LeaderboardResults, "versus", "versus --dataset d", lambda run, data: data.versus()),
        (VersusResults, "versus", "versus run other", lambda run, data: run.versus("other")),
        (
            RubricResults,
            "rubric",
            "rubric d --question q1",
            lambda _, data: data.rubric_results("q1"),
        ),
    ],
)
def test_a_new_result_is_everywhere(workspace, sag, monkeypatch, result_set, page, command, call):
    trained(small_set(workspace), "other", grader="regexp-rule")
    data = sag_core.open_dataset("d")
    run = quoting(data)
    declare(monkeypatch, result_set)

    table = call(run, data).table("novel")
    assert table["Novelty"].item() == 4711 and table.attrs["provenance"]["dataset"] == "d"
    assert "4,711" in sag(*command.split(), "--show", "novel")
    shown = opened(page, run="other" if result_set is StabilityResults else "run")
    assert "4,711" in html(shown)
    if page not in ("versus", "rubric"):  # a report is about one run
        assert "<h3>A novel result</h3>" in run.report()


def test_a_new_result_of_a_curve_is_everywhere(workspace, sag, monkeypatch):
    add(workspace, **planted_files(40, test=8))
    declare(monkeypatch, CurveResults)
    results = sag_core.open_dataset("d").curve("regexp-rule", sizes=[10], seeds=1)
    assert "novel" in results.names and "4,711" in html(opened("curve"))
    options = ["--grader", "regexp-rule", "--size", 10, "--seeds", 1]
    assert "4,711" in sag("curve", "d", *options, "--show", "novel")


def test_a_new_result_of_a_study_is_everywhere(workspace, sag, monkeypatch):
    splits = ["test", "test", "dev", "dev", "train", "train"] * 4
    rows = "".join(f"{n},{n % 2} cells {n},{n % 2},{split}\n" for n, split in enumerate(splits))
    dataset, _ = add(workspace, a_csv=f"answer_id,text,score,split\n{rows}")
    design = Design("annotation", (), 1, 2, "I agree.", graders_an_answer=2)
    take_part(created(dataset, design)[0])
    declare(monkeypatch, StudyResults)
    assert "novel" in sag_core.open_dataset("d").study().names
    assert "4,711" in sag("study", "d", "--show", "novel")
    assert "4,711" in html(opened("studies", {"study_section": "Results"}))


def test_every_result_is_in_a_section_that_its_page_shows():
    tabs = {"", *list(SECTIONS)[1:]}
    assert {result.section for result in AlignmentResults.declared.values()} == tabs
    assert {result.section for result in StudyResults.declared.values()} == {"", "Participants"}
    for result_set in set(ResultSet.__subclasses__()) - {AlignmentResults, StudyResults}:
        assert not any(result.section for result in result_set.declared.values())


def test_a_page_computes_only_the_open_tab_and_only_once(workspace, monkeypatch):
    trained(small_set(workspace), grader="regexp-rule")
    sag_core.open_run("run").alignment_results()
    monkeypatch.setattr(AlignmentResults, "declared", dict(AlignmentResults.declared))
    made = []

    @AlignmentResults.declare("novel", section="Choice of K")
    def novel(results):
        made.append(results.alignment.options.quality)
        return Exhibit("A novel result", "")

    page = opened("alignment")
    assert not made
    for _ in range(2):
        page = opened("alignment", {"section": "Choice of K"})
    assert made == [None]
    page.session_state["section"] = "Choice of K"
    next(box for box in page.selectbox if box.label == "Quality").select("high").run()
    assert made == [None, "high"]


def test_a_results_weights_are_a_job_on_the_page_and_computed_in_the_library(workspace):
    dataset = small_set(workspace)
    trained(dataset, epochs=1, question_ids=("q1",))
    run = sag_core.open_run("run")
    results = run.alignment_results()
    explainer = Explainer(run.stored.dataset, run.stored)
    assert "heads" in results.names and explainer.missing(ATTENTION_HEADS.name, explainer.cases())
    page = opened("alignment", {"section": "Layers and heads"})
    assert not page.get("plotly_chart") and [job.kind for job in list_jobs(dataset)] == ["explain"]
    assert results.table("heads").shape == (2, 5)
    assert opened("alignment", {"section": "Layers and heads"}).get("plotly_chart")


KINDS = {
    "quick": lambda data: data.train("quick", name="run"),
    "bert": lambda data: data.train("bert", name="run", epochs=1, shared=True),
    "rule": lambda data: data.train("regexp-rule", name="run"),
    "scores only": lambda data: data.attach("run", predictions=outputs(data)),
    "quotations": quoting,
    "function": lambda data: data.attach(
        "run", function=lambda texts: [2 * (KEYWORD in text) for text in texts]
    ),
}


def titles_on_pages(monkeypatch):
    """The titles of the cards and closed lists on the pages, in each tab and for each method."""
    titles = set()

    def noting(draw):
        def noted(title, **options):
            titles.add(re.sub(r" \(\d+\)$", "", title.replace("\\", "")))
            return draw(title, **options)

        return noted

    monkeypatch.setattr(st, "card", noting(st.card))
    monkeypatch.setattr(st, "expander", noting(st.expander))
    for page in ("scores", "audit"):
        opened(page)
    if opened("train").get("plotly_chart"):
        titles.add("Dev curve")
    for section in SECTIONS:
        page = opened("alignment", {"section": section})
        for box in [box for box in page.selectbox if box.label == "Method"]:
            for index in range(1, len(box.options)):
                page.session_state["section"] = section
                page.selectbox(key=box.key).select_index(index).run()
    return titles


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_the_command_the_library_and_the_report_hold_the_same(
    workspace, sag, monkeypatch, kind
):
    small_set(workspace)
    run = KINDS[kind](sag_core.open_dataset("d"))
    report = run.report(faithfulness=kind == "quick")
    calls = {"evaluate": run.score_results, "align": run.alignment_results, "audit": run.audit}
    titles = []
    for command, call in calls.items():
        results = call()
        printed = json.loads(sag(command, "run", "--show", "all", "--json"))
        assert [*results.names, "provenance"] == list(printed)
        for name, exhibit in results.exhibits(["all"]).items():
            titles.append(exhibit.title)
            if exhibit.table:
                assert exhibit.table_html() in report, name
                pd.testing.assert_frame_equal(
                    pd.DataFrame(printed[name]).fillna(0),
                    results.table(name).fillna(0),
                    check_dtype=False,
                    check_column_type=False,
                )

    in_report = [unescape(title) for title in re.findall("<h3>(.*?)</h3>", report)]
    assert sorted(in_report) == sorted([*titles, "Stability", "Methods"])
    not_results = {"run", "Does the seed matter?", "How it was made", "More settings", "New run"}
    assert titles_on_pages(monkeypatch) - not_results == set(titles)


def test_explain_takes_the_librarys_default_method(workspace, sag):
    trained(small_set(workspace), grader="quick")
    [record] = map(json.loads, sag("explain", "run", "--limit", "1").splitlines())
    assert {record["method"]} == set(sag_core.open_run("run").explain(limit=1)["method"])
