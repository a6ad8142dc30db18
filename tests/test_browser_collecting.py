"""The highlighter and both studies in a browser. The participants are scripts, and no finding."""

import re
from contextlib import ExitStack
from functools import partial

from browsing import enter, free_port, open_page, press, server, settle, upload, visit
from conftest import add, trained
from playwright.sync_api import expect

from sag_core.formats.files.writing import Table
from sag_core.store.contents.drafts import Marks
from sag_core.store.datasets import load_annotations, load_answers
from sag_core.store.editing.highlighting import load_marks
from sag_core.studies.registry import list_participants, list_studies

PASSWORD = "a long test password"
ASKED = {"a few questions": 3, "score this answer": 1}
ARABIC = "DNA ليس مصدر الطَّاقة (ATP) وتنتج 36 جزيئًا بالتنفس."
DRAGS = {
    "The vapour doesn't leak; it condenses.": ("vapour", "leak", "vapour doesn't leak"),
    "😀👩‍🔬 𠮷 cold glass 🧊 melts": ("🧊", "cold", "cold glass 🧊"),
    "one\r\n\r\ntwo words\nand <b>three</b> more": ("words", "three", "words\nand <b>three"),
    "𠮷田さんは、ｶﾞｽが\r\n温まると言った。": ("ｶﾞｽ", "温まる", "ｶﾞｽが\r\n温まる"),
    ARABIC: ("الطَّاقة", "36", "الطَّاقة (ATP) وتنتج 36"),
    "细胞😀需要能量，消耗ATP。\r\n所以不是自由扩散。": ("所以", "能量", "能量，消耗ATP。\r\n所以"),
}
LANGUAGES = ["en", "en", "en", "ja", "ar", "zh-CN"]


def word(page, text):
    return page.locator("[data-word]").get_by_text(text, exact=True).first


def drag(page, first, last):
    """From inside one word to inside another, so that the span has to snap."""
    for text, action in ((first, page.mouse.down), (last, page.mouse.up)):
        box = word(page, text).bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=4)
        action()
    saved(page)


def saved(page):
    expect(page.locator(".highlighter .status")).to_have_text("Saved")


def check_right_to_left(page, stored):
    """The first word is on the right, although it is Latin, and the left arrow leads on."""
    places = [word(page, text).bounding_box()["x"] for text in ("DNA", "ليس", "ATP", "36", ".")]
    assert places == sorted(places, reverse=True)
    for key in ("x", "ArrowLeft", "ArrowLeft", "Shift+ArrowLeft", "Enter"):
        page.keyboard.press(key)
    saved(page)
    assert stored() == [("ليس مصدر", "positive", None)]


def test_a_real_mouse_marks_exactly_the_dragged_text(browser, workspace, tmp_path):
    rows = [[str(number), "1", text, "3"] for number, text in enumerate(DRAGS)]
    dataset, _ = add(
        workspace,
        a_csv=Table(["question_id", "answer_id", "text", "score"], rows).to_csv(),
        q_csv=Table(
            ["question_id", "language"], [[str(n), code] for n, code in enumerate(LANGUAGES)]
        ).to_csv(),
        r_csv="question_id,item,keyphrase\n0,Change,condenses\n",
    )

    def stored(question_id):
        [answer] = load_answers(dataset, [question_id])
        marks = load_marks(dataset, answer, "tester").latest or Marks()
        return [(answer.text[s.start : s.end], s.polarity, s.item) for s in marks.spans]

    with server({}) as address:
        page = visit(browser, address)
        for number, (first, last, marked) in reversed(list(enumerate(DRAGS.values()))):
            page.goto(f"{address}/annotate?question={number}")
            enter(page, "Your name", "tester")
            word(page, first).wait_for()
            drag(page, first, last)
            assert stored(str(number)) == [(marked, "positive", None)]
            expect(page.locator(".highlighter .text")).to_have_attribute("lang", LANGUAGES[number])
            if LANGUAGES[number] == "ar":
                check_right_to_left(page, partial(stored, str(number)))

        page.keyboard.press("2")
        drag(page, "leak", "it")
        page.keyboard.press("3")
        word(page, "condenses").click()
        saved(page)
        three = [
            ("vapour doesn't", "positive", None),
            ("leak; it", "negative", None),
            ("condenses", "positive", "Change"),
        ]
        assert stored("0") == three
        for act, expected in (
            (word(page, "vapour").click, three[1:]),
            (page.get_by_role("button", name="Clear all").click, []),
            (lambda: page.keyboard.press("Control+z"), three[1:]),
            (lambda: page.keyboard.press("u"), three),
        ):
            act()
            saved(page)
            assert stored("0") == expected

        press(page, "Done")
        assert [len(annotation.spans) for annotation in load_annotations(dataset)] == [3]

        open_page(page, "Data")
        upload(
            page,
            tmp_path,
            marks_csv="question_id,answer_id,annotator,quote,label\n"
            "1,1,kim,glass 🧊,KEY\n0,1,kim,steam,KEY\n",
        )
        expect(page.locator(".sag-word[data-tag=KEY]")).to_have_text("glass 🧊")
        expect(page.get_by_role("alert")).to_contain_text("row 3: “steam” is not in the answer")
        press(page, "Save the rest")
        assert len(load_annotations(dataset, ["1"])) == 1


def sign_in(page, password=PASSWORD):
    page.get_by_label("The team's password").fill(password)
    press(page, "Sign in")


def set_up(page, numbers):
    for label, value in {"Answers from each score level": 1, "Participants": 2, **numbers}.items():
        enter(page, label, value)
    enter(page, "Consent text", "This is a test. <b>Agree</b>?")
    press(page, "Create the study")
    links = page.locator("[class*=st-key-seat_] code")
    expect(links).to_have_count(2)
    return links.all_inner_texts()


def take_part(browser, link, restart=None):
    """Gives the headings that were shown, and all that the server sent."""
    page, received, headings = browser.new_page(viewport={"width": 1300, "height": 900}), [], []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame))
    )
    page.goto(link)
    while True:
        step = page.locator(f".st-key-step_{len(headings)}")
        expect(step.or_(page.get_by_role("heading", name="Thank you"))).to_be_visible()
        settle(page)
        headings.append(page.get_by_role("heading", level=1).inner_text())
        expect(page.get_by_test_id("stSidebar")).to_have_count(0)
        if headings[-1] == "Thank you":
            page.close()
            return headings, b"".join(received)
        if headings[-1].lower().endswith("mark the words that mattered"):
            word(page, "cells").wait_for()
            if restart and not headings[-1].startswith("Practice"):
                restart(meanwhile=lambda: word(page, "cells").click(force=True))
                restart = None
                saved(page)
                page.reload()
                expect(page.locator(".highlighter .marked")).to_have_text("cells")
            else:
                drag(page, "cells", "cells")
        choice = (
            "4"
            if headings[-1] == "A few questions"
            else "1"
            if "good" in step.inner_text().split("Your score")[0]
            else "0"
        )
        for asked in range(ASKED.get(headings[-1].removeprefix("Practice: ").lower(), 0)):
            if asked == 2 and "interested" not in step.inner_text():
                break  # the questionnaire after the task has two questions
            step.get_by_role("radio", name=choice).nth(asked).click()
            settle(page)
        step.get_by_role("button", name=re.compile("^(Next|I agree)$")).click()


def test_both_studies_from_set_up_to_results_behind_a_password(browser, workspace):
    splits = ["test"] * 3 + ["dev", "train"]
    rows = [
        [f"secret-id-{score}{n}", f"{'good' if score else 'poor'} cells no{n}", str(score), split]
        for score in (0, 1)
        for n, split in enumerate(splits)
    ]
    dataset, _ = add(
        workspace,
        "private set",
        a_csv=Table(["answer_id", "text", "score", "split"], rows).to_csv(),
        r_csv="keyphrase\ncells\n",
    )
    trained(dataset, grader="regexp-rule")
    team, port = {"SAG_MODE": "team", "SAG_PASSWORD": PASSWORD}, free_port()
    with ExitStack() as running:
        address = running.enter_context(server(team, port))

        def restart(meanwhile):
            running.close()
            meanwhile()
            running.enter_context(server(team, port))

        page = visit(browser, f"{address}/studies")
        sign_in(page, "a wrong guess")
        expect(page.get_by_role("alert")).to_have_text("That is not the password.")
        assert "private set" not in page.content()
        sign_in(page)
        links = set_up(page, {"Graders for each answer": 2, "Practice answers a question": 1})
        page.close()
        headings, received = take_part(browser, links[0], restart)
        assert headings[:6] == [
            *[
                "Before you start",
                "Read the materials",
                "A few questions",
                "Practice: score this answer",
            ],
            *["Practice: mark the words that mattered", "The task begins"],
        ]
        assert (
            b"cells" in received and b"secret-id" not in received and b"private set" not in received
        )
        take_part(browser, links[1].replace("/?", "/compare?"))
        assert [(a.score, len(a.spans)) for a in load_annotations(dataset)].count((1, 1)) == 2

        page = visit(browser, f"{address}/studies")
        sign_in(page)
        expect(page.locator(".st-key-seat_P02")).to_contain_text("finished")
        page.locator(".st-key-seat_P01").get_by_role("button", name="Manage").click()
        press(page, "Revoke the link")
        expect(visit(browser, links[0]).get_by_role("heading", level=1)).to_have_text(
            "This link does not work"
        )
        page.keyboard.press("Escape")
        page.get_by_role("tab", name="Results").click()
        expect(page.locator("tr", has_text="QWK, first rater")).to_contain_text("1.000")

        page.get_by_text("New study").click()
        page.get_by_text("Study 2: do highlights help?").click()
        settle(page)
        page.get_by_role("tab", name="Participants").click()
        set_up(page, {"Answers for each participant": 2})
        expect(page.locator(".st-key-seat_P02")).to_contain_text("not started")
        for participant in list_participants(list_studies(dataset)[0]):
            headings, received = take_part(browser, f"{address}/?participant={participant.token}")
            is_highlighted = participant.seat.group == "highlighted"
            assert (
                (b'class="sag-word' in received)
                == ("About the highlights" in headings)
                == is_highlighted
            )
        page.get_by_role("tab", name="Results").click()
        expect(page.get_by_text("Table 3: grading with and without highlights")).to_be_visible()
        expect(page.locator("tr", has_text="Helpfulness")).to_contain_text("4.000")
