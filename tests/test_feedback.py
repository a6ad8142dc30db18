"""Feedback for each answer: its draft, the teacher's edits, and the page that edits it."""

import io
import sys
from dataclasses import replace
from importlib import import_module

import pandas as pd
import pytest
from conftest import current, on_both
from streamlit.testing.v1 import AppTest

import sag_core
from sag_core.classroom.review import Review
from sag_core.errors import ConflictError, SagError
from sag_core.graders.reference import ideas_of
from sag_core.records import Finding, Span
from sag_core.store.database import schema
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.question_edits import save_rubric
from sag_core.store.grading.feedback import load_feedback, load_settings
from sag_core.store.grading.reviews import give_scores

TEXTS = ["The <b>vapour</b> cools and is a liquid.", "Water  vapour cools.", "It leaks."]
MIGRATION = "sag_core.store.migrations.versions.0006_ticks_and_stored_findings"
ALL_IDEAS = ["Source: water vapour", "cools", "Change: gas to liquid"]


@pytest.fixture
def data(workspace):
    """Three answers to a question worth 4, with the teacher's scores 3, 2 and 0."""
    answers = pd.DataFrame({"answer_id": ["1", "2", "3"], "text": TEXTS})
    rubric = pd.DataFrame(
        [
            ["Source", "(water) vapour|moisture", 1],
            ["", "cools", 1],
            ["Change", "gas to liquid", 2],
            ["Change", "liquid", 1],
        ],
        columns=["item", "keyphrase", "points"],
    )
    questions = pd.DataFrame({"question_id": ["q1"], "max_score": [4]})
    data = sag_core.load(answers, questions, rubric=rubric, name="quiz")
    seen = load_questions(data.stored)["q1"]
    save_rubric(data.stored, seen, replace(seen, matcher="levenshtein"))
    for answer_id, score in {"1": 3, "2": 2, "3": 0}.items():
        mark(data, answer_id, score)
    return data


def mark(data, answer_id, score):
    answers = [answer for answer in load_answers(data.stored) if answer.answer_id == answer_id]
    give_scores(data.stored, answers, float(score))


def feedback_of(data, answer_id):
    return data.hand_back().feedback().set_index("answer_id").loc[answer_id]


def test_feedback_has_the_teachers_wording_and_the_students_words(data, monkeypatch):
    # The tiny encoder's random embeddings find a little of every idea in every answer.
    monkeypatch.setattr("sag_core.classroom.hand_back.drafting._ABSENT_BY_WORDS", 0.4)
    first, second, third = (feedback_of(data, name) for name in "123")
    assert first.credited == {
        "Source: water vapour": "vapour",
        "cools": "cools",
        "Change: liquid": "liquid",
    }
    assert first.missing == second.missing == ["Change: gas to liquid"]
    assert second.credited == {"Source: water vapour": "Water vapour", "cools": "cools"}
    assert (third.credited, third.missing) == ({}, ALL_IDEAS)
    pages = data.hand_back().pages()
    assert "&lt;b&gt;<mark>vapour</mark>&lt;/b&gt;" in pages
    assert "<mark>Water  vapour</mark>" in pages


WARMS, TURNS = "The sun warms the water.", "The water turns into vapour."


@pytest.fixture
def unsure(workspace, monkeypatch):
    """A class in which only the word "sun" is ever found, and nothing is surely missing."""

    def findings(review, answer):
        first, second = (idea.text for idea in ideas_of(review.question))
        has_sun = answer.text.startswith("Sun")
        found = Finding(first, first, "found", 0.95, 1, (Span(0, 3),))
        return (
            found if has_sun else Finding(first, first, "missing", 0.45, 1),
            Finding(second, second, "missing", 0.45, 1),
        )

    monkeypatch.setattr(Review, "findings", findings)
    texts = [
        "It goes up.",
        "It gets into the air.",
        "Sun does it.",
        "Sun makes vapour.",
        "No idea.",
    ]
    answers = pd.DataFrame({"answer_id": list("12345"), "text": texts, "score": [1, 1, 1, 2, 0]})
    questions = pd.DataFrame({"question_id": ["q1"], "reference": [f"{WARMS} {TURNS}"]})
    return sag_core.load(answers, questions.assign(max_score=2), name="quiz")


def test_what_is_unclear_is_asked_once_for_a_group_and_true_until_then(unsure):
    back = unsure.hand_back()
    groups = back.open_groups()
    assert groups.answer_ids.map(sorted).tolist()[0] == ["1", "2"]
    assert any("unclear why" in note for note in back.notes)
    before = feedback_of(unsure, "1")
    assert (before.missing, before.model_answer) == ([], f"{WARMS} {TURNS}")
    assert feedback_of(unsure, "4")[["missing", "model_answer"]].tolist() == [[], ""]
    assert "Compare with the model answer" in back.pages()

    back.settle(groups.answer_ids[0], missing=WARMS, credited=TURNS)
    for after in (feedback_of(unsure, name) for name in "12"):
        assert (after.credited, after.missing, after.model_answer) == ({TURNS: ""}, [WARMS], "")
    assert len(back.open_groups()) == len(groups) - 1
    with pytest.raises(SagError, match="both credited and missing"):
        back.settle("3", missing=WARMS, credited=WARMS)


def test_the_command_asks_about_each_open_group(unsure, sag, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("7\n1\nName the source.\n" + "\n" * 9))
    sag("hand-back", "quiz", "--out", str(tmp_path / "out"), "--ask")
    assert feedback_of(unsure, "2")[["missing", "comments"]].tolist() == [
        [WARMS],
        ["Name the source."],
    ]
    assert "Name the source." in (tmp_path / "out/feedback.html").read_text("utf-8")


def test_the_page_saves_a_reply_for_the_ticked_answers_of_a_group(unsure, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    unsure.hand_back()
    test = AppTest.from_function(tab, default_timeout=120).run()
    press(test, "Save for the ticked answers")
    assert "Nothing was saved" in test.error[0].value
    named(test.checkbox, "It goes up").uncheck()
    test.segmented_control[0].set_value("Missing")
    press(test, "Save for the ticked answers")
    assert (feedback_of(unsure, "1").missing, feedback_of(unsure, "2").missing) == ([], [WARMS])


def test_a_changed_model_answer_takes_its_ideas_out_of_edited_feedback(unsure):
    unsure.hand_back().edit("3", missing=[TURNS, "Use full sentences."], comments="Nearly!")

    def change_to(reference):
        questions = pd.DataFrame({"question_id": ["q1"], "reference": [reference]})
        sag_core.load(questions, name="quiz", update=True)
        unsure.hand_back().edit("3", comments="Nearly!")
        return feedback_of(unsure, "3")

    changed = change_to(f"{WARMS} Wind carries it off.")
    assert (list(changed.credited), changed.missing) == ([WARMS], ["Use full sentences."])
    assert changed.comments == ["Nearly!"] and TURNS not in unsure.hand_back().pages()
    assert "no longer has their ideas" in unsure.hand_back().notes[0]
    assert change_to(f"{WARMS} {TURNS}").missing == [TURNS, "Use full sentences."]


def test_lines_that_a_release_stored_follow_the_model_answer_too(unsure):
    unsure.hand_back().edit("3", comments="Nearly!")
    lines = [{"idea": idea, "is_credited": False} for idea in ("turns into vapour.", "See me.")]
    with unsure.stored.changing() as connection:
        content = {"score": 1, "lines": lines, "comments": ["Nearly!"]}
        connection.execute(schema.feedback.update().values(content=content))
        import_module(MIGRATION).upgrade_rows(connection)
    assert feedback_of(unsure, "3").missing == ["turns into vapour.", "See me."]
    questions = pd.DataFrame({"question_id": ["q1"], "reference": ["Ice floats. It is light."]})
    sag_core.load(questions, name="quiz", update=True)
    assert feedback_of(unsure, "3")[["missing", "comments"]].tolist() == [["See me."], ["Nearly!"]]


def test_a_misconception_is_named_and_the_credit_stays(workspace):
    texts = ["Water evaporates.", "It melts.", "It melts and water evaporates."]
    data = sag_core.load(
        pd.DataFrame({"answer_id": list("123"), "text": texts, "score": [2, -1, 1]}),
        pd.DataFrame({"question_id": ["q1"], "min_score": [-1], "max_score": [2]}),
        pd.DataFrame({"keyphrase": ["water evaporates", "it melts"], "points": [2, -1]}),
    )
    both = feedback_of(data, "3")
    assert (list(both.credited), both.mistakes) == (["water evaporates"], ["it melts"])
    assert '<mark class="mistake">It melts</mark>' in data.hand_back().pages()


def test_an_arabic_page_runs_from_right_to_left(workspace):
    answers = pd.DataFrame({"Name": ["ليلى"], "text": ["يتبخر الماء في الهواء."], "score": [1]})
    questions = pd.DataFrame({"question_id": ["q1"], "language": ["ar"]})
    pages = sag_core.load(answers, questions).hand_back(answers).pages()
    assert '<html lang="ar" dir="rtl">' in pages and "المجموع" in pages


@on_both
def test_edits_are_stored_and_held_back_beside_another_score(data):
    stale, back = data.hand_back(), data.hand_back()
    back.edit("2", credited={"It is in the air": "Water vapour"}, comments="<i>Nearly!</i>")
    assert "&lt;i&gt;Nearly!" in data.hand_back().pages()
    assert feedback_of(data, "2").credited == {"It is in the air": "Water vapour"}
    with pytest.raises(ConflictError, match="edited elsewhere"):
        stale.edit("2", comments="Mine")
    with pytest.raises(SagError, match="not in the answer"):
        back.edit("2", credited={"Source": "steam"})
    mark(data, "2", 4)
    with pytest.raises(ConflictError, match="another score"):
        back.edit("2", comments="Mine")
    assert feedback_of(data, "2")[["missing", "comments"]].tolist() == [[], []]
    assert "held back" in data.hand_back().notes[0]
    mark(data, "2", 2)
    assert feedback_of(data, "2").comments == ["<i>Nearly!</i>"]


def test_undoing_an_import_does_not_lose_feedback(workspace):
    data = sag_core.load(pd.DataFrame({"answer_id": ["1"], "text": ["x"], "score": [1]}))
    data.hand_back().edit("1", comments="Good.")
    with pytest.raises(SagError, match="your feedback on 1 answer"):
        undo_import(current(data.stored))


def tab():
    import streamlit as st

    from sag_core.classroom.gradebook import Gradebook
    from sag_core.store.datasets import get_dataset
    from sag_core.store.workspace import open_workspace
    from sag_core.ui.common.frame import Context
    from sag_core.ui.hand_back import kept_class, show_hand_back

    workspace = st.session_state.workspace = open_workspace()
    st.session_state.deletions = workspace.count_deletions()
    dataset = get_dataset(workspace, "quiz")
    st.session_state.context = Context(workspace, dataset, {}, None)
    book = Gradebook(dataset)
    show_hand_back(st.session_state.context, book, kept_class(book))


def named(elements, label):
    return next(element for element in elements if element.label.startswith(label))


def press(test, label):
    named(test.button, label).click().run()
    assert not test.exception


def test_the_page_edits_reuses_and_rewords_and_keeps_input_in_a_conflict(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    mark(data, "2", 3)
    test = AppTest.from_function(tab, default_timeout=120).run()
    press(test, "Edit feedback")
    data.hand_back().edit("1", comments="A colleague's")
    test.run()
    named(test.text_area, "A new comment").set_value("Name the change.")
    named(test.checkbox, "Add the comments to the 1 other answer").check()
    press(test, "Save feedback")
    assert "edited elsewhere" in test.error[0].value
    assert named(test.text_area, "A new comment").value == "Name the change."
    assert feedback_of(data, "1").comments == ["A colleague's"]
    press(test, "Save feedback")
    named(test.text_area, "New wording").set_value("Which change?")
    press(test, "Reword on 2 answers")
    assert [own.comments for own in load_feedback(data.stored).values()] == [("Which change?",)] * 2

    press(test, "Next")
    press(test, "Edit feedback")
    statuses = [box for box in test.selectbox if box.label == "Shown as"]
    assert [box.value for box in statuses[:2]] == ["Credited", "Credited"]
    statuses[1].select("Mistake")
    press(test, "Save feedback")
    assert feedback_of(data, "2").mistakes == ["cools"]
    named(test.text_input, "Title").set_value("Water quiz")
    press(test, "Save settings")
    assert load_settings(data.stored).title == "Water quiz"


def test_pasted_rows_bring_the_names_back_and_other_rows_are_refused(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    answers = pd.DataFrame({"Name": ["Al Bo", "Cy Do"], "Reply": ["x", "y"], "score": [1, None]})
    sag_core.load(answers, columns={"text": "Reply"}, name="quiz")
    test = AppTest.from_function(tab, default_timeout=120).run()
    named(test.text_area, "Or the rows").set_value("Name\ttext\nAl Bo\tother").run()
    assert "not in the data set" in test.error[0].value
    named(test.text_area, "Or the rows").set_value(answers.to_csv(sep="\t", index=False)).run()
    assert named(test.selectbox, "Feedback for").options == ["Al Bo", "Cy Do"]
    assert "Cy Do" in test.warning[0].value
