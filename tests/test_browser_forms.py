"""Typing and clicking at once, with no Enter, in a real browser."""

import re
from zipfile import ZipFile

import pytest
from browsing import (
    click_at_once,
    field,
    open_page,
    press,
    server,
    settle,
    sidebar_link,
    type_and_click,
    type_in_cell,
    upload,
    visit,
)
from conftest import add, environment, planted_files
from playwright.sync_api import expect

from sag_core.store.datasets import load_questions
from sag_core.store.jobs import list_jobs
from sag_core.store.results.curves import list_curves
from sag_core.store.results.runs import list_runs
from sag_core.store.workspace import open_workspace
from sag_core.studies.registry import list_studies

SLOW_CLICK_MS = 500
"""Long enough for the page to be drawn again while the mouse is down."""
KEYPHRASE_X = 400


@pytest.fixture(scope="module")
def app(tmp_path_factory, tiny_encoder):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SAG_DATABASE_URL", raising=False)
        for name, value in environment(tmp_path_factory.mktemp("forms"), tiny_encoder).items():
            patch.setenv(name, value)
        with server({}) as address:
            yield open_workspace(), address


@pytest.fixture
def opening(browser, app):
    """Opens a page on a data set of its own, and gives both."""
    workspace, address = app

    def open_(path):
        dataset, _ = add(workspace, path, **planted_files(60, 10))
        page = visit(browser, f"{address}/{path}?dataset={path}")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        settle(page)
        return page, dataset

    return open_


def pick(page, name):
    page.get_by_role("radio", name=name, exact=True).click()
    settle(page)


def test_train_keeps_what_was_typed_and_acts_on_it(opening, tmp_path):
    page, dataset = opening("train")
    pick(page, "llm")
    page.get_by_text("More settings", exact=True).click()
    typed = {"Endpoint": "http://localhost:1/v1", "Model": "mine", "Examples": "2"}
    typed["Prompt"] = "Grade {question} on {scale}."
    type_and_click(page, typed, sidebar_link(page, "Rubric"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Rubric")
    open_page(page, "Train")
    for label, text in typed.items():
        expect(field(page, label)).to_have_value(text)

    pick(page, "regexp-rule")
    start = page.locator('[class*="st-key-submit-"] button')  # an open list hides it by name
    type_and_click(page, {"Run name": "typed rule", "Questions": "q1"}, start, SLOW_CLICK_MS)
    expect(field(page, "Run name")).to_have_value("train regexp-rule 1")
    asked = list_jobs(dataset)[0].payload
    assert (asked["name"], asked["settings"]["question_ids"]) == ("typed rule", ["q1"])

    page.get_by_role("tab", name="Attach your own").click()
    upload(page, tmp_path, outputs_csv="answer_id,predicted\na0,0\na1,2\n")
    expect(field(page, "Run name")).to_have_value("train outputs 1")
    type_and_click(page, {"Run name": "typed outputs"}, "Attach")
    expect(page.get_by_role("combobox", name="Run")).to_have_value("typed outputs")
    assert "typed outputs" in [run.name for run in list_runs(dataset)]


def test_a_rubrics_open_cell_is_saved_and_outlives_a_page_switch(opening):
    def keyphrases():
        return [row.keyphrase for row in load_questions(dataset)["q1"].rubric.rows]

    page, dataset = opening("rubric")
    type_in_cell(page, KEYPHRASE_X, 0, "salt")
    click_at_once(page, "Save rubric")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert keyphrases() == ["salt"]

    type_in_cell(page, KEYPHRASE_X, 0, "cell")
    page.keyboard.press("Tab")  # the table then takes a moment to send it
    click_at_once(page, "Save rubric")
    expect(page.get_by_role("cell", name=re.compile("^cell A"))).to_be_visible()
    expect(page.get_by_text("Edit a cell")).to_be_visible()
    assert keyphrases() == ["cell"]

    type_in_cell(page, KEYPHRASE_X, 0, "leaf")
    click_at_once(page, sidebar_link(page, "Annotate"))
    type_and_click(page, {"Your name": "Ann"}, "Start")
    expect(page.get_by_text("Answer 1 of 60")).to_be_visible()
    open_page(page, "Rubric")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()

    type_in_cell(page, KEYPHRASE_X, 0, "root")
    click_at_once(page, page.locator('[class*="st-key-add-"] button').first, SLOW_CLICK_MS)
    press(page, "Save rubric")
    expect(page.get_by_text("Edit a cell")).to_be_visible()
    assert keyphrases() == ["root", "osmosis"]


def test_a_study_is_created_and_its_links_are_downloaded_as_typed(opening):
    page, dataset = opening("studies")
    type_and_click(page, {"Participants": 9999}, "Create the study")
    expect(field(page, "Participants")).to_be_focused()  # the number is out of range
    assert not list_studies(dataset)
    typed = {
        "Answers from each score level": 2,
        "Participants": 3,
        "Seed": 7,
        "Graders for each answer": 3,
        "Practice answers a question": 1,
        "Consent text": "My terms.",
        "Study name": "Typed",
    }
    type_and_click(page, typed, "Create the study")
    address = "The address at which participants reach this server"
    expect(field(page, address)).to_be_visible()
    [study] = list_studies(dataset)
    design = study.protocol.design
    numbers = design.answers_a_level, design.participants, design.seed, design.graders_an_answer
    assert (*numbers, design.practice_answers, design.consent, study.name) == (*typed.values(),)

    with page.expect_download() as download:
        type_and_click(page, {address: "https://example.org/sag"}, "All links")
    with ZipFile(download.value.path()) as workbook:
        cells = b"".join(map(workbook.read, workbook.namelist()))
    assert b"https://example.org/sag/?participant=" in cells and b"localhost" not in cells


def test_a_curve_runs_with_the_typed_seeds(opening):
    page, dataset = opening("curve")
    for grader in ("bilstm", "regexp-rule", "bilstm + rubric", "bilstm + highlights"):
        page.get_by_role("button", name=grader, exact=True).click()
        settle(page)
    type_and_click(page, {"Seeds": 1}, "Run the experiment")
    expect(page.get_by_role("combobox", name="Experiment")).to_be_visible()
    design = list_curves(dataset)[0].design
    assert (design.recipes, design.seeds) == (("span-rule",), 1)
