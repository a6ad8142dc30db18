"""Feedback for each answer: its draft, the teacher's edits, and the page that edits it."""

import sys
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest
from conftest import current, on_both
from streamlit.testing.v1 import AppTest

import sag_core
from sag_core.classroom.hand_back.feedback import draft_feedback
from sag_core.classroom.hand_back.ideas import IdeaMatch
from sag_core.errors import ConflictError, SagError
from sag_core.graders.reference import Reading, ideas_of, reading_key
from sag_core.records import Finding, Question, Scale, Span
from sag_core.store.database.codec import to_json
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.question_edits import save_rubric
from sag_core.store.grading.feedback import load_feedback, load_settings
from sag_core.store.grading.readings import save_readings
from sag_core.store.grading.reviews import give_scores

TEXTS = ["The <b>vapour</b> cools and is a liquid.", "Water  vapour cools.", "It leaks."]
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


def test_feedback_has_the_teachers_wording_and_the_students_words(data):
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


def test_the_reference_graders_findings_count_until_the_model_answer_changes(workspace):
    text = "Heat from above warms it. It never turns to gas."
    answers = pd.DataFrame({"answer_id": ["1"], "text": [text], "score": [1]})
    reference = "The sun warms the water. The water turns into vapour."
    questions = pd.DataFrame({"question_id": ["q1"], "reference": [reference], "max_score": [2]})
    data = sag_core.load(answers, questions, name="quiz")
    question = load_questions(data.stored)["q1"]
    warms, turns = (idea.text for idea in ideas_of(question))
    findings = (
        Finding(warms, warms, "found", 0.9, 1, (Span(0, 24),)),
        Finding(turns, turns, "contradicted", 0.1, 1, (Span(26, 47),)),
    )
    reading = to_json(Reading(text, findings, {}))
    save_readings(data.stored, "q1", reading_key(question), {text: reading})
    own = feedback_of(data, "1")
    assert (own.credited, own.missing) == ({warms: "Heat from above warms it"}, [turns])
    sag_core.load(questions.assign(reference="Ice floats on top."), name="quiz", update=True)
    assert "has not read the answers" in data.hand_back().notes[0]
    assert feedback_of(data, "1").credited == {}


def test_an_arabic_page_runs_from_right_to_left(workspace):
    answers = pd.DataFrame({"Name": ["ليلى"], "text": ["يتبخر الماء في الهواء."], "score": [1]})
    questions = pd.DataFrame({"question_id": ["q1"], "language": ["ar"]})
    pages = sag_core.load(answers, questions).hand_back(answers).pages()
    assert '<html lang="ar" dir="rtl">' in pages and "المجموع" in pages


@pytest.mark.parametrize("strengths", [(0.9, 0.8, 0.7), (0.7, 0.8, 0.9), (1, 1, 1)])
def test_a_draft_never_contradicts_the_score(strengths):
    question, points = Question("q", scale=Scale((0, 1, 2, 3, 4))), {"a": 1, "b": 1, "c": 2}
    for found, score in product(product([True, False], repeat=3), range(5)):
        matches = [
            IdeaMatch(*own) for own in zip(points, points.values(), found, strengths, strict=True)
        ]
        draft = draft_feedback(question, matches, score)
        credited = [line.idea for line in draft.lines if line.is_credited]
        missing = [line.idea for line in draft.lines if not line.is_credited]
        assert sum(map(points.get, credited)) <= score <= 4 - sum(map(points.get, missing))
        assert set(credited) <= {match.idea for match in matches if match.is_found}
        assert not set(missing) & {match.idea for match in matches if match.is_found}
        if sum(match.points for match in matches if match.is_found) == score:
            assert len(draft.lines) == 3


def test_the_weakest_idea_is_left_out_and_a_tie_is_not_guessed():
    question = Question("q", scale=Scale((0, 1, 2)))
    for strength, kept in ((0.8, ["a"]), (1.0, [])):
        matches = [IdeaMatch("a", 1, True, 1.0), IdeaMatch("b", 1, True, strength)]
        assert [line.idea for line in draft_feedback(question, matches, 1).lines] == kept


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
    from sag_core.ui.hand_back import show_hand_back

    workspace = st.session_state.workspace = open_workspace()
    st.session_state.deletions = workspace.count_deletions()
    dataset = get_dataset(workspace, "quiz")
    st.session_state.context = Context(workspace, dataset, [], None)
    show_hand_back(st.session_state.context, Gradebook(dataset))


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

    press(test, "Next to check")  # 3 points, and ideas for only 2 were found
    press(test, "Edit feedback")
    statuses = [box for box in test.selectbox if box.label == "Shown as"]
    assert [box.value for box in statuses[:3]] == ["Credited", "Credited", "Left out"]
    statuses[2].select("Missing")
    press(test, "Save feedback")
    assert feedback_of(data, "2").missing == ["Change: gas to liquid"]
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
