"""The pages with runs that were made from a file of outputs, or from a function that is gone."""

import re
import sys

import pandas as pd
import pytest
from conftest import KEYWORD, add, planted_files, trained
from test_pages import click, html, opened
from test_plugins import do_jobs

import sag_core
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.graders.external.function import LIVE_FUNCTIONS
from sag_core.settings import TrainSettings
from sag_core.store.datasets import get_dataset, publish_dataset
from sag_core.store.jobs import list_jobs
from sag_core.store.results.runs import list_runs, load_graded
from sag_core.studies.protocol import Design
from sag_core.studies.setup import plan_study, with_highlights
from sag_core.training.plan import plan_training
from sag_core.ui.alignment.sections import SECTIONS

UNGRADED = "answer_id,text\nu,The water and osmosis.\nv,The salt and the leaf.\n"


@pytest.fixture(autouse=True)
def keep_main_module(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it


@pytest.fixture
def data(workspace):
    """The test answers a0 to a11, and the ungraded u and v."""
    dataset, _ = add(workspace, **planted_files(40, 12), more_csv=UNGRADED)
    trained(dataset, "rule", grader="regexp-rule")
    return sag_core.open_dataset("d")


def outputs(data, **columns):
    """True scores for a2 to a11, and a 2 for u."""
    answers = data.answers().set_index("answer_id")
    names = [*(f"a{number}" for number in range(2, 12)), "u"]
    return pd.DataFrame({"predicted": answers.score[names].fillna(2), **columns})


def said(page):
    """All of the page's sentences."""
    assert not page.error
    elements = (*page.caption, *page.info, *page.warning, *page.markdown)
    return " ".join(element.value for element in elements).replace("\\", "")


def on_tab(page):
    """AppTest forgets the open tab at each run."""
    page.session_state["train_section"] = "Attach your own"
    return page


def upload(page, text):
    page.file_uploader[0].upload("gpt.csv", text.encode(), "text/csv")
    return on_tab(page).run()


def test_outputs_go_from_the_train_page_to_a_run(data):
    page = upload(on_tab(opened("train")).run(), "answer_id,gpt\na0,0\na1,2\na2,9\nzz,1\n")
    assert "Choose the columns" in said(page)
    next(box for box in page.selectbox if box.label == "`predicted`").select("gpt")
    assert "score for 2 of 12 test answers" in said(on_tab(page).run())
    assert "There is no answer “zz”" in html(page) and "9 is not on the scale" in html(page)
    click(on_tab(page), "Attach")
    run = data.runs()["d outputs 1"].stored
    assert [one.prediction.score for one in load_graded(run)] == [0, 2]
    assert "Without a score" in html(page) and page.selectbox(key="choice_run").value == run.name


def test_the_page_starts_with_the_columns_that_the_library_advises(data, tmp_path):
    table = "id,llm_score,reasoning\na0,0,None.\na1,2,All.\n"
    page = upload(on_tab(opened("train")).run(), table)
    assert "score for 2 of 12 test answers" in said(page)
    (file := tmp_path / "gpt.csv").write_text(table)
    with pytest.raises(SagError, match=r"columns=\{'answer_id': 'id', 'predicted': 'llm_score'"):
        data.attach(predictions=file)
    file.write_text("Response\nIt is osmosis.\n")
    with pytest.raises(SagError, match=r"give columns=\{'text': 'Response'\}"):
        data.runs()["rule"].grade(file)


def test_columns_of_graders_take_the_place_of_a_suggested_score(data):
    page = upload(on_tab(opened("train")).run(), "id,score,one,two\na0,0,0,1\na1,2,1,2\n")
    page.multiselect[0].set_value(["one", "two"])
    assert "There are 2 runs of 2 graders" in said(on_tab(page).run())


def test_who_has_an_llm_is_led_to_its_settings(data):
    page = on_tab(opened("train"))
    page.session_state["attach"] = "An LLM"
    click(on_tab(page.run()), "Set up the calls")
    assert {"Endpoint", "Model"} <= {field.label for field in page.text_input}


def test_a_visitor_attaches_outputs_and_never_a_model(data, monkeypatch):
    publish_dataset(data.stored)
    monkeypatch.setenv("SAG_MODE", "demo")
    page = opened("train", {"secret": ""})
    assert not on_tab(page).run().segmented_control
    upload(page, "answer_id,predicted\na0,0\n")
    click(on_tab(page), "Attach")
    theirs = get_dataset(page.session_state["workspace"], "d")
    assert len(list_runs(theirs)) == 2 and list(data.runs()) == ["rule"]
    with pytest.raises(SagError, match="cannot be attached in this demo"):
        plan_training(theirs, TrainSettings("attached-model", own_options={"model": "."}))


def test_every_page_says_what_scores_alone_cannot_give(data):
    data.attach("theirs", predictions=outputs(data))
    scores = opened("scores")
    assert "no score to 2 of 12 test answers" in said(scores) and "cannot know" in said(scores)
    assert "There is no row for this answer" in html(scores)
    versus = opened("versus")
    assert "“theirs” gave no score to 2 test answers" in said(versus)
    assert "regexp-rule" in html(versus) and "learning rate" not in html(versus)
    assert "has only scores" in said(opened("compare", answer="a3"))
    assert "gave this answer no score" in said(opened("compare", answer="a0"))
    for section in SECTIONS:
        sentences = said(opened("alignment", {"section": section}))
        assert "has only scores" in sentences and "2 test answers that got no score" in sentences
    opened("grade")
    assert not do_jobs(data.stored)
    checking = opened("grade", {"grade_section": "How many must I check?"})
    assert "2 more to mark" in said(checking)


def test_the_grade_page_shows_the_outputs_reasons(data):
    rationale = 'It says "water and osmosis", <b>well</b>.'
    frame = outputs(data, confidence=0.7, rationale=rationale)
    data.attach("theirs", predictions=pd.concat([frame, frame[-1:].rename({"u": "v"})]))
    opened("grade")
    assert not do_jobs(data.stored)
    shown = html(opened("grade"))
    assert "70%" in shown and "&lt;b&gt;well" in shown and "The grader" in shown
    assert "Can the confidence be trusted" in str(opened("scores").main)


def test_a_study_shows_only_answers_that_the_grader_quoted_from(data):
    run = data.attach("theirs", predictions=outputs(data, quotes=KEYWORD)).stored
    design = Design(
        "highlights", ("q1",), 5, 2, "I agree.", answers_each=10, method="justification"
    )
    protocol = with_highlights(plan_study(run.dataset, design, run), Explainer(run.dataset, run))
    assert {item.answer.answer_id for item in protocol.items} == {f"a{n}" for n in range(2, 12)}
    for item in protocol.items:
        words = [item.answer.text[span.start : span.end] for span in item.highlights]
        assert words == [KEYWORD] * (KEYWORD in item.answer.text)


def test_a_functions_run_shows_what_was_computed_and_starts_no_job_for_the_rest(data):
    run = data.attach("mine", function=lambda texts: [2 * (KEYWORD in text) for text in texts])
    run.explain("occlusion", limit=2)
    LIVE_FUNCTIONS.clear()
    computed = opened("compare", answer="a1")
    assert "Not computed" not in said(computed) and "Occlusion" in html(computed)
    for page in (opened("compare", answer="a5"), opened("alignment"), opened("versus")):
        assert re.search("Not computed: (Occlusion\\b.*)?Evidence", said(page))
        assert "Python function" in said(page)
    assert not [job for job in list_jobs(data.stored) if job.payload["run_id"] == run.stored.id]
    opened("grade")
    assert not do_jobs(data.stored)
    assert list(data.final_scores().predicted[-2:]) == [2, 0]
