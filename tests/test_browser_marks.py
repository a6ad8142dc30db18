"""Double clicks, reloads and second browsers on the Annotate and Studies pages."""

import re
from io import BytesIO
from itertools import count

import pytest
from browsing import PATIENCE_MS, choose, enter, open_page, press, server, settle, visit
from byte_search import files_holding
from conftest import add
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook
from test_browser_collecting import saved, word
from test_marks import CELLS, DESIGN, SECRET, WATER, go_to_marking, study_of

from sag_core.records import Span
from sag_core.store.datasets import load_annotations, load_answers
from sag_core.store.deleting.trash import list_trash
from sag_core.store.editing.annotators import list_annotators, load_work
from sag_core.store.editing.highlighting import finish_marks, save_draft
from sag_core.store.workspace import open_workspace
from sag_core.studies.flow import current_step, save_spans
from sag_core.studies.registry import (
    create_study,
    list_participants,
    list_studies,
    load_responses,
)
from sag_core.studies.setup import plan_study
from sag_core.ui.annotate.sections import reading_order

_numbers = count()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("marks")
    with server({"SAG_HOME": str(home), "SAG_EXAMPLES": "false"}) as address:
        yield open_workspace(home), address


def open_dataset(served, filler=""):
    """A new data set, and the address of a page about it, with {} for the page's name."""
    workspace, address = served
    rows = "".join(f"a{n},cells take water {n}{filler},{n % 2}\n" for n in range(6))
    dataset, _ = add(workspace, f"d{next(_numbers)}", a_csv=f"answer_id,text,score\n{rows}")
    return dataset, f"{address}/{{}}?dataset={dataset.name}"


def click_twice(page, name, *, slowly=False):
    """A double click. Done slowly, its second half meets the page that the first half brought."""
    settle(page)
    button = page.get_by_role("button", name=name).last
    if slowly:
        button.click()
        settle(page)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    else:
        button.dblclick()
    settle(page)


def mark(page, text):
    settle(page)
    word(page, text).click()


def marked(page):
    return page.locator(".highlighter .marked")


def annotating(browser, url):
    page = visit(browser, url.format("annotate"))
    enter(page, "Your name", "kim")
    return page


def test_on_a_phone_the_sidebar_closes_and_a_finger_marks_down_to_the_next_line(browser, served):
    dataset, url = open_dataset(served, " and then swell up" * 3)
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.set_default_timeout(PATIENCE_MS)
    page.goto(url.format("rubric"))
    settle(page)
    page.get_by_test_id("stExpandSidebarButton").click()
    open_page(page, "Annotate")
    expect(page.get_by_test_id("stExpandSidebarButton")).to_be_visible()
    enter(page, "Your name", "kim")
    word(page, "cells").scroll_into_view_if_needed()
    box, screen = word(page, "cells").bounding_box(), page.context.new_cdp_session(page)
    for kind, lower in [("touchStart", 0), ("touchMove", 20), ("touchMove", 42)]:
        point = {"x": box["x"] + 10, "y": box["y"] + box["height"] / 2 + lower}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    saved(page)
    [[span]] = [draft.marks.spans for draft in load_work(dataset, "kim").drafts]
    assert span.start == 0 and span.end > len("cells take water")
    press(page, "Done")
    expect(page.get_by_text("Answer 2 of 6")).to_be_visible()
    expect(page.locator(".highlighter .text")).to_be_focused()


def test_only_done_on_a_judged_answer_makes_an_annotation(browser, served):
    dataset, url = open_dataset(served)
    first, second, third, *_ = reading_order(load_answers(dataset))
    page = annotating(browser, url)
    mark(page, "cells")
    saved(page)
    page.keyboard.press("u")
    saved(page)
    assert list_annotators(dataset) == []

    mark(page, "cells")
    saved(page)
    page.reload()
    enter(page, "Your name", "kim")
    expect(marked(page)).to_have_text("cells")
    assert load_annotations(dataset) == []

    save_draft(dataset, second, "kim", WATER, None)
    click_twice(page, "Done", slowly=True)
    expect(page.get_by_text("Answer 2 of 6 (draft)")).to_be_visible()
    assert load_annotations(dataset) == [CELLS.as_annotation(first.key, "kim")]
    click_twice(page, "Done")
    press(page, "Done")
    assert len(load_annotations(dataset)) == 2
    click_twice(page, "Yes, nothing to mark", slowly=True)
    assert [(a.answer_key, a.spans) for a in load_annotations(dataset)[2:]] == [(third.key, ())]
    page.close()


def test_a_second_browser_sees_the_other_marks_and_keeps_its_own(browser, served):
    dataset, url = open_dataset(served)
    first, second = annotating(browser, url), annotating(browser, url)
    mark(first, "cells")
    press(first, "Done")
    mark(second, "water")
    expect(second.get_by_role("alert")).to_contain_text("Your marks are not saved")
    press(second, "Done")
    expect(second.locator(".st-key-other_marks .sag-word")).to_have_text("cells")
    expect(marked(second)).to_have_text("water")
    expect(second.locator(".highlighter .status")).to_have_text("Not saved")
    assert [a.spans for a in load_annotations(dataset)] == [CELLS.spans]
    press(second, "Keep both")
    expect(marked(second)).to_have_text(["cells", "water"])
    press(second, "Done")
    assert [len(a.spans) for a in load_annotations(dataset)] == [2]

    press(first, "Back")
    expect(marked(first)).to_have_text(["cells", "water"])
    press(first, "Delete these marks")
    click_twice(first, "Delete 1 annotation")
    expect(marked(first)).to_have_count(0)
    assert load_annotations(dataset) == []
    first.close()
    second.close()


def test_deleting_and_erasing_reach_one_annotator(browser, served):
    dataset, url = open_dataset(served)
    for name in ("ann", SECRET, "zzz"):
        finish_marks(dataset, load_answers(dataset)[0], name, CELLS, None)
    page = visit(browser, url.format("annotate"))
    page.get_by_text("Delete or erase").click()
    for name, opener, confirm in (
        ("ann", re.compile("Delete$"), "Delete 1 annotation"),
        (SECRET, "Erase this person", "Erase for good"),
    ):
        choose(page, "Annotator", name)
        press(page, opener)
        assert load_work(dataset, name).annotations
        click_twice(page, confirm)
    assert [work.annotator for work in list_annotators(dataset)] == ["zzz"]
    trash = [item for item in list_trash(dataset.workspace) if item.dataset_id == dataset.id]
    assert [item.name for item in trash] == ["ann: 1 annotation"]
    assert files_holding(dataset.workspace.home, SECRET) == []
    page.close()


def participants_in(content):
    workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return {row[0] for row in rows[1:]}


def raw_records(page):
    """The download's address, and the participants in it."""
    with page.expect_request("**/made-files/*") as asked, page.expect_download() as download:
        page.get_by_role("button", name="Raw records").click()
    return asked.value.url, participants_in(download.value.path().read_bytes())


def test_the_organisers_controls_act_once_on_what_they_showed(browser, served):
    dataset, url = open_dataset(served)
    older, study = study_of(dataset, "Older"), study_of(dataset, "Newer")
    leaver, stayer = list_participants(study)
    go_to_marking(stayer)
    save_spans(leaver, go_to_marking(leaver), [Span(0, 5, item=SECRET)])
    page, other = visit(browser, url.format("studies")), visit(browser, url.format("studies"))
    settle(other)
    link, people = raw_records(other)
    assert people == {"P01", "P02"}

    def manage(code):
        settle(page)
        page.locator(f".st-key-seat_{code}").get_by_role("button", name="Manage").click()

    manage("P01")
    press(page, "Erase P01")
    assert load_responses(leaver)
    click_twice(page, "Erase for good")
    expect(page.locator(".st-key-seat_P01")).to_contain_text("The link is revoked.")
    assert files_holding(dataset.workspace.home, SECRET) == []
    assert participants_in(page.request.get(link).body()) == {"P02"}
    assert raw_records(other)[1] == {"P02"}

    manage("P01")
    click_twice(page, "Make a new link")
    renewed, untouched = list_participants(study)
    expect(page.locator(".st-key-seat_P01")).to_contain_text(renewed.token)
    assert untouched == stayer
    manage("P02")
    click_twice(page, "Revoke the link")
    assert [participant.token for participant in list_participants(study)] == [renewed.token, None]

    enter(page, "The address at which participants reach this server", "https://example.org/")
    other.reload()
    expect(other.locator(".st-key-seat_P01")).to_contain_text("https://example.org/?participant=")
    press(page, re.compile("Delete$"))
    click_twice(page, "Delete this study", slowly=True)
    press(other, re.compile("Delete$"))
    assert list_studies(dataset) == [older]
    page.close()
    other.close()


def test_a_participant_in_two_browsers_clicks_twice_and_starts_at_the_top(browser, served):
    dataset, _ = open_dataset(served, filler=" and more" * 250)
    participant = list_participants(create_study(dataset, "S", plan_study(dataset, DESIGN)))[0]
    step = go_to_marking(participant)
    link = f"{served[1]}/?participant={participant.token}"
    first, second = visit(browser, link), visit(browser, link)
    for page in (first, second):
        page.set_viewport_size({"width": 900, "height": 500})
    settle(second)
    word(second, "water").wait_for()
    mark(first, "cells")
    saved(first)
    mark(second, "water")
    press(second, "Next")
    expect(second.get_by_role("heading", level=1)).not_to_be_in_viewport()
    expect(second.get_by_role("alert")).to_be_in_viewport()
    expect(second.locator(".st-key-other_marks .sag-word")).to_have_text("cells")
    expect(marked(second)).to_have_text("water")

    click_twice(first, "Next", slowly=True)
    expect(first.get_by_role("heading", name="Score this answer")).to_be_in_viewport()
    expect(first.get_by_role("alert")).to_have_count(0)
    press(second, "Keep mine")
    expect(second.get_by_role("alert")).to_contain_text("already finished in another tab")
    for page, score in ((first, "1"), (second, "0")):
        page.get_by_role("radio", name=score).click()
        settle(page)
    click_twice(first, "Next")
    press(second, "Next")
    expect(second.get_by_role("alert")).to_contain_text("already finished in another tab")
    press(first, "Next")
    expect(first.get_by_text("You have marked nothing.")).to_be_visible()
    responses = load_responses(participant)
    assert (current_step(responses), responses[step + 1].score) == (step + 2, 1)
    assert [annotation.spans for annotation in load_annotations(dataset)] == [CELLS.spans]
    first.close()
    second.close()
