"""A teacher's way from an export to a gradebook, on a demo that a second visitor is using too."""

import csv
import io
import re

from browsing import choose, open_page, press, server, settle, type_and_click, upload, visit
from conftest import add, planted_files, trained
from exports import moodle_responses
from playwright.sync_api import expect

from sag_core.store.datasets import list_datasets, load_annotations, publish_dataset
from sag_core.store.hosted.visitors import find_visitor

MODEL_ANSWERS = ["Water enters the raisin by osmosis.", "The plant gives off oxygen."]
RIGHT = [
    "Water enters the raisin by osmosis.",
    "By osmosis, water goes into the raisin.",
    "The raisin takes in water through osmosis.",
    "Osmosis moves water into it.",
    "Water gets in because of osmosis.",
    "It absorbs water by osmosis.",
    "There is osmosis, so water flows into the raisin.",
]
WRONG = [
    "The raisin is warm.",
    "Air gets into the raisin.",
    "The raisin grows because it is alive.",
    "Water leaves the raisin.",
    "The sugar in the raisin melts.",
    "The raisin has a thin skin.",
    "It swells " + "because the raisin was left in the cup, as we saw on that day. " * 3,
]
ANSWERS = [[text, "Oxygen."] for text in RIGHT] + [[text, "Steam."] for text in WRONG]


def mark_by_key(page, is_right):
    """Press the key for the answer on screen, with no click before it."""
    progress = page.locator(".sag-progress")
    settle(page)
    before = progress.inner_text()
    expect(page.get_by_role("button", name="Give 2")).to_be_in_viewport(ratio=1)
    page.keyboard.press("2" if is_right(page.locator(".sag-written").inner_text()) else "0")
    expect(progress).not_to_have_text(before, use_inner_text=True)


def downloaded(page, label):
    settle(page)
    with page.expect_download() as saved:
        page.get_by_role("button", name=label).click()
    return saved.value.path().read_text("utf-8")


def key_of(page):
    press(page, "Your workspace")
    return page.get_by_test_id("stPopoverBody").locator("code").inner_text()


def grade_a_class(page, tmp_path):
    """From the Overview, an export and typed model answers to a gradebook, feedback and Compare."""
    page.set_viewport_size({"width": 1366, "height": 650})  # a 1366 × 768 screen's page
    press(page, "Grade my class")
    upload(page, tmp_path, secret_csv=moodle_responses(ANSWERS))
    expect(page.get_by_text("are not stored: “Last name”")).to_be_visible()
    press(page, "Save")
    for number, text in enumerate(MODEL_ANSWERS):
        page.get_by_role("textbox", name="Model answer").nth(number).fill(text)
    press(page, "Propose scores")
    expect(page.get_by_text("Mark 9 more").or_(page.get_by_text("Mark 10 more"))).to_be_visible()
    expect(page.get_by_text("Reading the answers ·").first).to_be_hidden()

    accept = page.get_by_role("button", name=re.compile(r"Accept \d+ proposals"))
    while not accept.count():
        mark_by_key(page, lambda text: text in RIGHT)
        settle(page)
    expect(page.get_by_text(re.compile("of the other .* should be off"))).not_to_have_count(0)
    accept.click()
    press(page, "Make them final")
    choose(page, "Question", "Name the gas")
    expect(page.get_by_text("Give all 7 answers this score")).to_be_visible()
    for _ in range(2):
        mark_by_key(page, lambda text: text == "Oxygen.")

    page.get_by_role("tab", name="Students").click()
    expect(page.get_by_text("Total 4 of 4")).to_be_visible()
    page.get_by_role("tab", name="Hand back").click()
    type_and_click(page, {"Out of, in your gradebook": 4}, "Make the gradebook files")
    grades = list(csv.DictReader(io.StringIO(downloaded(page, "Moodle gradebook"))))
    assert [row["Email address"] for row in grades] == [f"s{n}@example.org" for n in range(14)]
    assert grades[0]["Grade"] == "4.00"
    first = downloaded(page, "Feedback pages").split("</article>")[0]
    assert "Given0 Family0" in first and "The plant gives off oxygen." in first

    page.get_by_role("tab", name="Answers").click()
    page.get_by_role("searchbox", name="Search").fill("family3")
    page.keyboard.press("Enter")
    expect(page.locator(".sag-written")).to_have_text([RIGHT[3], "Oxygen."])
    settle(page)
    page.locator("[class*=st-key-compare] button:visible").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Compare")
    # The answers' ids are random, and decide which ones are marked and what the rest is proposed.
    given = float(grades[3]["Grade"]) - 2  # without the marks for “Oxygen.”
    row = page.locator(".sag-row", has_text=re.compile(f"(Proposal|Mark): {given:g}"))
    expect(row).to_contain_text("moves")


def test_a_class_is_graded_from_a_moodle_export_unseen_by_another_visitor(
    browser, workspace, tmp_path
):
    published, _ = add(workspace, "published", **planted_files(30, 6))
    trained(published, "ready", grader="regexp-rule")
    publish_dataset(published)
    with server({"SAG_MODE": "demo"}) as address:
        teacher = visit(browser, address)
        stranger, received = browser.new_page(), []
        stranger.on(
            "websocket",
            lambda socket: socket.on("framereceived", lambda frame: received.append(frame)),
        )
        stranger.goto(f"{address}/grade?dataset=secret")
        grade_a_class(teacher, tmp_path)
        teacher.set_viewport_size({"width": 1400, "height": 1300})

        stranger.goto(teacher.url)
        expect(stranger).to_have_url(re.compile("dataset=published"))
        settle(stranger)
        open_page(teacher, "Data")
        with teacher.expect_download() as export:
            teacher.locator("[class*=st-key-download_template]").first.locator("button").click()
        assert stranger.request.get(export.value.url).status == 404
        assert browser.new_page().request.get(export.value.url).status == 403
        assert teacher.request.get(export.value.url).ok
        open_page(stranger, "Data")
        expect(stranger.get_by_role("button", name="Delete")).to_have_count(0)
        upload(stranger, tmp_path, marks_csv="answer_id,annotator,quote\na1,visitor two,The\n")
        press(stranger, "Save")
        stranger.goto(f"{address}/compare?answer=a1")
        expect(stranger.locator(".sag-label b").last).to_have_text("visitor two")
        assert b"published" in b"".join(received) and b"swells" not in b"".join(received)
        assert len(load_annotations(published)) == 60

        key = key_of(teacher)
        assert key not in teacher.url and key != key_of(stranger)
        press(stranger, "Delete everything of mine")
        press(stranger, "Delete for good")
        stranger.goto(f"{address}/compare?answer=a1")
        expect(stranger.locator(".sag-label b").last).to_have_text("p2")
        own = find_visitor(workspace.home, key)
        assert [dataset.name for dataset in list_datasets(own)] == ["published", "secret"]
        assert len(load_annotations(list_datasets(own)[0])) == 60

        press(stranger, "Your workspace")
        stranger.get_by_label("Open another workspace by its key").fill(key)
        press(stranger, "Open it")
        expect(stranger).to_have_url(re.compile("dataset=secret"))
