"""The Grade page in a browser: typing and clicking with no Enter, and marking by keyboard."""

import csv
import io
import re

import pandas as pd
import pytest
from browsing import (
    choose,
    click_at_once,
    enter,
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
from conftest import add, current, environment
from playwright.sync_api import expect
from test_marking import MODEL_ANSWER, TRUTH, mark_next
from test_next_term import NEXT_TERM, class_of
from test_ticks import RUBRIC, WORDS

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.store.datasets import delete_dataset, load_annotations, load_answers, load_questions
from sag_core.store.grading.feedback import HandBackSettings, load_feedback, load_settings
from sag_core.store.workspace import open_workspace


@pytest.fixture(scope="module")
def served(tmp_path_factory, tiny_encoder):
    variables = environment(tmp_path_factory.mktemp("grading"), tiny_encoder)
    with server(variables) as address, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield open_workspace(), f"{address}/grade?dataset="


def open_tab(page, title):
    settle(page)
    page.get_by_role("tab", name=title).click()
    settle(page)


def marks(dataset):
    return sorted(answer.score for answer in load_answers(dataset) if answer.score is not None)


def test_model_answers_count_without_enter_and_outlive_a_page_switch(browser, served):
    workspace, address = served
    dataset, _ = add(workspace, "typed", a_csv="answer_id,text\n1,The salt.\n2,The leaf.\n")
    page = visit(browser, address + "typed")
    type_and_click(page, {"What you asked": "Why?"}, sidebar_link(page, "Data"))
    open_page(page, "Grade")
    type_and_click(
        page, {"Model answer": "Salt draws water in, so the cell swells.", "Out of": 4}, "Propose"
    )
    question = load_questions(current(dataset))["q1"]
    assert (question.prompt, question.scale.highest) == ("Why?", 4)

    open_tab(page, "Model answer")
    type_and_click(page, {"Another good answer": "Osmosis."}, "Split it into ideas")
    type_in_cell(page, 200, 1, "it grows")
    click_at_once(page, page.get_by_role("tab", name="Answers"))
    type_and_click(page, {"Search": "leaf"}, page.get_by_role("radio", name="Not final"))
    expect(page.locator(".sag-written")).to_have_text(["The leaf."])
    open_tab(page, "Model answer")
    type_and_click(page, {"Out of": 6}, "Save")
    question = load_questions(current(dataset))["q1"]
    assert question.references == ("Salt draws water in, so the cell swells.", "Osmosis.")
    assert question.rubric.items == ("Salt draws water in", "it grows")
    assert question.scale.highest == 6


def test_comments_reach_the_right_namesake_and_the_gradebook_is_scaled(browser, served):
    rows = "Name\tEmail\ttext\nAl Bo\ta@example.org\tx1\nAl Bo\tb@example.org\tx2\n"
    rows += "Cy Do\tc@example.org\tx3"
    answers = pd.read_csv(io.StringIO(rows), sep="\t")
    data = sag_core.load(
        answers, pd.DataFrame({"question_id": ["q1"], "max_score": 6}), name="back"
    )
    dataset = data.stored
    ids = [answer.answer_id for answer in load_answers(dataset)]
    for answer_id in ids:
        data.marking().mark(answer_id, 6)

    def comments():
        return {ids.index(key[1]): saved.comments for key, saved in load_feedback(dataset).items()}

    page = visit(browser, served[1] + "back")
    open_tab(page, "Hand back")
    type_and_click(page, {"Or the rows that you pasted": rows}, "Next")
    choose(page, "Feedback for", "Al Bo · b@example.org")
    press(page, "Edit feedback")
    type_and_click(page, {"A new comment": "For the second."}, "Next")
    assert comments() == {1: ("For the second.",)}

    press(page, "Edit feedback")
    type_and_click(page, {"Idea": "Say why."}, page.get_by_role("tab", name="Students"))
    choose(page, "Student", "b@example.org")
    expect(page.locator(".sag-written")).to_have_text(["x2"])
    open_tab(page, "Hand back")
    expect(page.get_by_text("until you save it: the feedback for Cy Do")).to_be_visible()
    expect(field(page, "Idea")).to_have_value("Say why.")
    type_and_click(page, {"Student's words": "x3", "A new comment": "Good."}, "Save feedback")
    press(page, "Comments")
    type_and_click(page, {"New wording": "Neat."}, "Reword on")
    assert comments() == {1: ("Neat.",), 2: ("Good.",)}
    page.keyboard.press("Escape")

    expect(page.get_by_role("button", name="Canvas gradebook").first).to_be_disabled()
    type_and_click(page, {"Out of, in your gradebook": 10}, "Make the gradebook files")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Canvas gradebook").first.click()
    assert [row[-1] for row in csv.reader(saved.value.path().open())] == ["back", "10.00", "10.00"]
    press(page, "Title and wording")
    typed = {"Title": "Quiz", "Out of": 20, "Heading of the credited ideas": "Yes"}
    typed |= {"Heading of the missing ideas": "No", "Word for the total": "Sum"}
    type_and_click(page, typed, "Save settings")
    assert load_settings(dataset) == HandBackSettings("Quiz", 20, "Yes", "No", "Sum")


SCALES = {
    "ten": (range(11), {"10": 10, "1\n": 1}),
    "halves": ([n / 2 for n in range(-2, 7)], {"1,5": 1.5, "-0.5": -0.5}),
    "hundred": (range(101), {"100": 100, "10\n": 10}),
}


def test_a_typed_score_is_given_whole(browser, served):
    workspace, address = served
    scales = [f"{name},{' '.join(map(str, levels))}" for name, (levels, _) in SCALES.items()]
    answers = [f"{name},{text}" for name in SCALES for text in ("one", "two", "three", "four")]
    dataset, _ = add(
        workspace,
        "scales",
        a_csv="\n".join(["question_id,text", *answers]),
        q_csv="\n".join(["question_id,levels", *scales]),
    )
    page = visit(browser, address + "scales")
    press(page, "Propose scores")
    for name, (_, typed) in SCALES.items():
        if name != "ten":
            choose(page, "Question", name)
        for count, keys in enumerate(typed, 1):
            expect(page.get_by_text("Type a score, then press Enter.")).to_be_visible()
            page.keyboard.type(keys, delay=100)
            expect(page.locator(".sag-progress")).to_contain_text(f"{count} marked")
            settle(page)
    page.keyboard.type("-7\n")
    expect(page.get_by_text("-7 is not on the scale")).to_be_visible()
    page.get_by_role("combobox", name="Give the score").click()
    page.keyboard.type("1\n", delay=300)
    expect(page.locator(".sag-progress")).to_contain_text("3 marked")
    assert marks(dataset) == [-0.5, 1, 1, 1.5, 10, 10, 100]


def test_enter_presses_the_focused_accept_and_u_takes_just_that_back(browser, served):
    # Another question id than the spring class below has, or the two would be taken for one.
    answers = class_of(TRUTH, prompt="Why?", question_id="k")
    question = pd.DataFrame({"question_id": ["k"], "reference": MODEL_ANSWER, "max_score": 2})
    data = sag_core.load(answers, question, name="keys")
    mark_next(data.marking(), 9)

    def counts():
        return len(marks(data.stored)), Gradebook(data.stored).count_accepted("k")

    page = visit(browser, served[1] + "keys")
    expect(page.get_by_role("button", name="Confirm")).to_be_visible()
    settle(page)
    page.keyboard.press("Enter")
    expect(page.locator(".sag-progress")).to_contain_text("10 marked")
    for name in (re.compile(r"Accept \d+ proposals"), "Make them final"):
        settle(page)
        page.get_by_role("button", name=name).focus()
        page.keyboard.press("Enter")
    expect(page.get_by_text("Every answer to this question has its score")).to_be_visible()
    assert counts() == (10, 14)
    settle(page)
    page.keyboard.press("u")
    expect(page.locator(".sag-progress")).to_contain_text("14 proposed")
    assert counts() == (10, 0)


def test_the_next_class_starts_where_this_one_ended(browser, served, tmp_path):
    def grade(name, truth):
        """Upload a class and mark it until Accept is offered. Return how many marks that took."""
        press(page, "Add answers")
        upload(page, tmp_path, **{f"{name}_csv": class_of(truth).to_csv(index=False)})
        if name == "autumn":
            expect(page.get_by_text("“spring” has answered 1 question")).to_be_visible()
        press(page, "Save")
        if name == "spring":
            enter(page, "Model answer", MODEL_ANSWER)
            page.get_by_text("Criteria", exact=True).click()
            field(page, "What earns marks").click()  # waits until the box has unfolded
            type_and_click(page, {"What earns marks": "How it gets in."}, "Propose scores")
        expect(page.get_by_text("you will see how far to trust")).to_be_visible()
        expect(page.locator(".st-key-guide")).to_contain_text("How it gets in.")
        count, accept = 0, page.get_by_role("button", name=re.compile(r"Accept \d+ proposals"))
        while not accept.count():
            press(page, f"Give {truth[page.locator('.text').inner_text().strip()]}")
            expect(page.locator(".sag-progress")).to_contain_text(f"{(count := count + 1)} marked")
            settle(page)
        accept.click()
        press(page, "Make them final")
        expect(page.get_by_text("Every answer to this question has its score")).to_be_visible()
        return count

    add(served[0], "before", a_csv="text,score\na,1\n")
    page = visit(browser, served[1] + "before")
    assert [grade("spring", TRUTH), grade("autumn", NEXT_TERM)] == [9, 3]
    for name, truth in (("spring", TRUTH), ("autumn", NEXT_TERM)):
        scores = sag_core.open_dataset(name).final_scores()
        assert list(scores.text) == list(truth)
        assert (scores.final_score != scores.text.map(truth)).sum() <= 2


def drag_over(page, first, last):
    for word, then in ((first, page.mouse.down), (last, page.mouse.up)):
        page.locator(".text").get_by_text(word, exact=True).hover()
        then()


def test_one_reply_says_why_a_group_of_answers_lost_marks(browser, served):
    answers = pd.DataFrame({"answer_id": ["1", "2", "3"], "text": ["Up.", "Away.", "Vapour."]})
    data = sag_core.load(answers, pd.DataFrame({"question_id": ["q1"], "max_score": 2}), name="why")
    for answer_id, score in {"1": 1, "2": 1, "3": 2}.items():
        data.marking().mark(answer_id, score)
    page = visit(browser, served[1] + "why")
    open_tab(page, "Hand back")
    type_and_click(page, {"What was missing or wrong": "Name the gas."}, "Save for the ticked")
    expect(page.get_by_text("Before you download")).to_have_count(0)
    settle(page)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Feedback pages").click()
    assert saved.value.path().read_text("utf-8").count("Name the gas.") == 2


def test_a_file_made_on_the_click_runs_no_page_until_it_is_withheld(browser, served):
    workspace, address = served
    add(workspace, "handed", a_csv="answer_id,text,score\n1,Up.,1\n2,Vapour.,2\n")
    other, _ = add(workspace, "to delete", a_csv="text\nx\n")
    page, files = visit(browser, address + "handed"), []
    page.on("download", lambda file: files.append(file))
    open_tab(page, "Hand back")
    page.evaluate(
        """window.states = [];
        new MutationObserver((changes) => states.push(...changes.map((one) => one.oldValue)))
          .observe(document.querySelector(".stApp"),
            {attributeFilter: ["data-test-script-state"], attributeOldValue: true})"""
    )

    def download():
        with page.expect_request("**/made-files/*") as asked, page.expect_download():
            press(page, "Feedback pages")
        return asked.value.url

    download()
    assert page.evaluate("states") == []
    delete_dataset(other)
    press(page, "Feedback pages")
    expect(page.get_by_role("alert").first).to_contain_text("That file was withheld")
    expect(page.get_by_text("Explain", exact=True).first).to_be_hidden()
    link = download()
    assert page.request.get(link).ok
    open_page(page, "Data")
    assert page.request.get(link).status == 404
    assert files[0].suggested_filename == "handed-feedback.html"
    assert ["Vapour." in file.path().read_text("utf-8") for file in files] == [True, True]


def test_ticks_and_their_words_reach_the_students_feedback(browser, served):
    texts = ["Water seeps through, because of the brine.", *WORDS]
    answers = pd.DataFrame({"answer_id": range(len(texts)), "text": texts})
    question = pd.DataFrame({"question_id": ["q1"], "max_score": 2})
    data = sag_core.load(answers, question, RUBRIC, name="ticks")
    data.marking().ideas()
    page = visit(browser, served[1] + "ticks")
    open_tab(page, "Answers")
    page.locator("[class*=st-key-tick-listed] button").first.click()
    how, why = (page.get_by_role("checkbox", name=item) for item in ("How", "Why"))
    expect(page.locator(".text")).to_have_text(texts[0])
    for idea in (how, why):  # the tiny encoder proposes at random
        settle(page)
        idea.set_checked(False)
    settle(page)

    page.keyboard.press("b")
    expect(page.get_by_role("button", name="Confirm 1")).to_be_visible()
    drag_over(page, "Water", "through")
    expect(page.get_by_text("Which idea do these words state?")).to_be_visible()
    page.keyboard.press("a")
    expect(page.locator(".sum")).to_have_text("2 of 2")
    page.reload()
    expect(how).to_contain_text("Water seeps through")
    expect(why).to_be_checked()
    assert not marks(data.stored)

    settle(page)
    why.click()
    expect(page.locator(".sum")).to_have_text("1 of 2")
    settle(page)
    page.keyboard.press("u")
    expect(why).to_be_checked()
    settle(page)
    page.keyboard.type("b\na")  # with no pause; the last is too early for the next answer
    expect(page.locator(".sag-progress")).to_contain_text("1 marked")
    settle(page)
    first, *others = load_answers(data.stored)
    assert first.item_scores == {"How": 1, "Why": 0} and not any(a.ticks for a in others)
    [span] = load_annotations(data.stored)[0].spans
    assert (texts[0][span.start : span.end], span.item) == ("Water seeps through", "How")

    open_tab(page, "Hand back")
    feedback = page.locator(".sag-feedback").first
    expect(feedback).to_contain_text(re.compile("osmosis.*Water seeps through.*salt", re.DOTALL))
