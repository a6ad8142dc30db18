"""Typing and then clicking, with no Enter, wherever answers are imported."""

import json

import pytest
from browsing import (
    choose,
    click_at_once,
    enter,
    field,
    open_page,
    server,
    settle,
    type_and_click,
    upload,
    visit,
)
from conftest import add
from playwright.sync_api import expect

from sag_core.store.datasets import get_dataset, load_annotations, load_answers, load_questions
from sag_core.store.workspace import open_workspace

PASTE = "One answer a line, or cells from a spreadsheet"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("importing")
    with server({"SAG_HOME": str(home), "SAG_EXAMPLES": "false"}) as address:
        yield open_workspace(home), address


def scores(workspace, name):
    return [answer.score for answer in load_answers(get_dataset(workspace, name))]


def test_pasted_answers_survive_a_page_switch_and_lose_their_names(browser, served):
    workspace, address = served
    page = visit(browser, f"{address}/grade")
    type_and_click(page, {PASTE: "Ola: It dries.\nJan: Wind."}, "Read them")
    open_page(page, "Data")
    page.go_back()
    expect(page.get_by_text("Saving will add 2 answers")).to_be_visible()
    type_and_click(page, {"Into the data set": "7b"}, "Read them")
    type_and_click(page, {PASTE: "Ola: It dries.\nJan: Wind.\nEwa: Sun."}, "Save")
    answers = load_answers(get_dataset(workspace, "7b"))
    assert [(a.text, a.extra) for a in answers] == [("It dries.", {}), ("Wind.", {}), ("Sun.", {})]


def test_save_goes_to_the_typed_name_and_overwrites_only_what_was_shown(browser, served, tmp_path):
    workspace, address = served
    rows = "answer_id,text,score\n1,salt,{0}\n2,rust,{0}\n"
    add(workspace, "old", a_csv=rows.format(2))
    page = visit(browser, f"{address}/data?dataset=old")
    upload(page, tmp_path, marks_csv=rows.format(1))
    expect(field(page, "Into the data set")).to_have_value("old")
    type_and_click(page, {"Into the data set": "retake"}, "Save")
    expect(page.get_by_text("Saved to retake")).to_be_visible()
    assert (scores(workspace, "old"), scores(workspace, "retake")) == ([2, 2], [1, 1])

    upload(page, tmp_path, marks_csv=rows.format(0))
    expect(field(page, "Into the data set")).to_have_value("retake")
    type_and_click(page, {"Into the data set": "old"}, "Save")
    expect(page.get_by_text("has just changed")).to_be_visible()
    assert scores(workspace, "old") == [2, 2]
    page.wait_for_timeout(600)  # a second click at once would be dropped as a double click
    click_at_once(page, "Save")
    assert (scores(workspace, "old"), scores(workspace, "retake")) == ([0, 0], [1, 1])


def test_a_typed_annotator_and_a_typed_label_count(browser, served, tmp_path):
    workspace, address = served
    page = visit(browser, f"{address}/data")
    line = json.dumps({"text": "It evaporates.", "label": [[3, 13, "positive"]]})
    upload(page, tmp_path, export_jsonl=line)
    enter(page, "Into the data set", "marked")
    type_and_click(page, {"Annotator, if a file names none": "kim"}, "Save")
    assert [a.annotator for a in load_annotations(get_dataset(workspace, "marked"))] == ["kim"]

    upload(page, tmp_path, words_csv="text,score,Uczeń\na,poor,Ola\nb,good,Jan\n")
    heading = page.get_by_role("heading", level=1)
    type_and_click(page, {"Labels that nobody got": "fair"}, heading)
    for label in ("poor", "fair", "good"):
        choose(page, "The scores are words", label)
        page.keyboard.press("Escape")
    settle(page)
    click_at_once(page, "Save")
    assert load_questions(get_dataset(workspace, "words"))["q1"].labels == ("poor", "fair", "good")
