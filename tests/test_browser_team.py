"""Double clicks on every destructive control, and two browsers on each kind of edit."""

import re
from dataclasses import replace

import pytest
from browsing import double_click, press, server, settle, upload, visit
from conftest import KEYWORD, add, environment, planted_files, trained
from playwright.sync_api import expect

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.store.datasets import get_dataset, list_datasets, load_answers, load_questions
from sag_core.store.deleting.trash import list_trash
from sag_core.store.editing.question_edits import save_rubric
from sag_core.store.imports import list_imports
from sag_core.store.results.runs import run_names
from sag_core.store.workspace import open_workspace

CLASS = {
    "a_csv": f"answer_id,text\n1,The {KEYWORD}\n2,The salt\n3,The leaf\n",
    "q_csv": "question_id,max_score\nq1,2\n",
    "r_csv": f"keyphrase,points\n{KEYWORD},2\n",
}


@pytest.fixture(scope="module")
def app(tmp_path_factory, tiny_encoder):
    """One server for all of these tests, each of which has data sets of its own."""
    home = tmp_path_factory.mktemp("team")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment(home, tiny_encoder).items():
            patch.setenv(name, value)
        with server({}) as address:
            yield open_workspace(home), address


def a_class(workspace, name):
    dataset, _ = add(workspace, name, **CLASS)
    question = load_questions(dataset)["q1"]
    save_rubric(dataset, question, replace(question, matcher="regexp"))
    book = Gradebook(dataset)
    book.apply(book.preview(book.proposers("q1")["rule"]))
    return dataset


def confirm_twice(page, opener, button):
    press(page, opener)
    double_click(page, button)


def test_a_double_click_deletes_undoes_restores_and_removes_only_one(browser, app):
    workspace, address = app
    add(workspace, "spare", a_csv="text\nx\n")
    dataset, _ = add(workspace, "doomed", **planted_files(30, 6))
    for name in ("first", "second"):
        trained(dataset, name, grader="regexp-rule")
    for number in (1, 2):
        add(workspace, "doomed", late_csv=f"question_id,answer_id,text\nq1,late {number},x\n")

    page = visit(browser, f"{address}/train?dataset=doomed")
    confirm_twice(page, "Delete", "Delete this run")
    assert run_names(workspace) == ["first"]
    page.goto(f"{address}/data?dataset=doomed")
    confirm_twice(page, "Undo the latest", "Undo it")
    assert len(list_imports(dataset)) == 2
    confirm_twice(page, re.compile("Delete"), "Delete this data set")
    assert [d.name for d in list_datasets(workspace)] == ["spare"]
    confirm_twice(page, "Restore", "Restore it")
    assert [item.kind for item in list_trash(workspace)] == ["import", "run"]
    confirm_twice(page, re.compile("Remove"), "Remove it for good")
    assert [item.kind for item in list_trash(workspace)] == ["run"]
    confirm_twice(page, "Empty the trash", "Remove them for good")
    assert (list_trash(workspace), len(list_datasets(workspace))) == ([], 2)


def test_a_colleagues_upload_neither_takes_the_page_nor_is_undone(browser, app, tmp_path):
    workspace, address = app
    dataset = a_class(workspace, "shared")
    mine, theirs = (visit(browser, f"{address}/data{url}") for url in ("", "?dataset=shared"))
    press(mine, "Undo the latest")
    upload(theirs, tmp_path, late_csv="answer_id,text\n1,The osmosis\n2,The salt\n4,The root\n")
    press(theirs, "Save")
    add(workspace, "newer", a_csv="text\nx\n")
    press(mine, "Undo it")
    expect(mine.get_by_text("Nothing was undone")).to_be_in_viewport()
    expect(mine).to_have_url(re.compile("dataset=shared"))
    assert len(load_answers(dataset)) == 4


def test_two_people_score_one_answer(browser, app):
    workspace, address = app
    dataset = a_class(workspace, "scored")
    # Or a job would read the answers, and its end would bring the second page up to date.
    sag_core.open_dataset("scored").marking().ideas()
    mine, theirs = (visit(browser, f"{address}/grade?dataset=scored") for _ in range(2))
    expect(theirs.get_by_role("button", name="Give 2")).to_be_visible()

    def given():
        return [answer.score for answer in load_answers(dataset) if answer.is_reviewed]

    press(mine, "Give 1")
    press(theirs, "Give 2")
    expect(theirs.get_by_text("was scored elsewhere")).to_be_in_viewport()
    assert given() == [1]
    theirs.get_by_role("tab", name="Answers").click()
    theirs.get_by_role("radio", name="Marked").click()
    expect(theirs.get_by_text("1 answer", exact=True)).to_be_visible()
    settle(theirs)
    theirs.get_by_role("radio", name="0", exact=True).click()
    expect(theirs.get_by_text("Marked 0")).to_be_visible()
    press(mine, "Undo")
    expect(mine.get_by_text("was scored elsewhere")).to_be_visible()
    assert given() == [0]
    double_click(mine, "Give 2")
    assert sorted(given()) == [0, 2]
    press(mine, "Give 1")
    double_click(mine, "Undo")
    assert sorted(given()) == [0, 2]


def test_a_draft_survives_a_colleagues_save_and_scores_wait_for_the_preview(browser, app):
    workspace, address = app
    dataset = a_class(workspace, "edited")
    mine, theirs = (visit(browser, f"{address}/rubric?dataset=edited") for _ in range(2))
    for page, keyphrase in ((mine, "salt"), (theirs, "leaf")):
        expect(page.get_by_text("What each keyphrase matches")).to_be_visible()
        settle(page)
        page.get_by_test_id("data-grid-canvas").dblclick(position={"x": 400, "y": 52}, force=True)
        page.locator(".gdg-input").fill(keyphrase)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Unsaved changes")).to_be_visible()

    def stored():
        return load_questions(dataset)["q1"].rubric.items

    press(theirs, "Save rubric")
    double_click(mine, "Save rubric")
    expect(mine.get_by_text("Someone saved this rubric")).to_be_visible()
    assert stored() == ("leaf",)
    press(mine, "Replace theirs with mine")
    expect(mine.get_by_text("Edit a cell")).to_be_visible()
    assert stored() == ("salt",)

    def finals():
        review = Gradebook(get_dataset(workspace, "edited")).review("q1")
        return [review.shown_score(answer) for answer in review.answers]

    mine.goto(f"{address}/grade?dataset=edited")
    expect(mine.get_by_text("This grader is out of date")).to_be_visible()
    press(mine, "See what would change")
    assert finals() == [2, 0, 0]
    double_click(mine, "Change 2 scores")
    expect(mine.get_by_text("This grader is out of date")).to_have_count(0)
    assert finals() == [0, 2, 0]
