"""A class that comes with its scores, or gets them by hand: correcting it and handing it back."""

import pandas as pd
import pytest
from conftest import add, on_both
from test_marking import data, mark_next  # noqa: F401
from test_pages import click, html, keep_main_module, opened  # noqa: F401

import sag_core
from sag_core.classroom import live_grader
from sag_core.classroom.gradebook import Gradebook
from sag_core.errors import SagError
from sag_core.formats import Upload, read_files
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.editing.question_edits import save_model_answer
from sag_core.store.imports import import_bundle

SCORED = pd.DataFrame({"answer_id": [1, 2], "text": ["Osmosis.", "It is wet."], "score": [2, 0]})


@on_both
def test_a_corrected_score_outlives_its_file_and_can_be_taken_back(workspace):
    quiz = sag_core.load(SCORED, name="quiz")
    with pytest.raises(SagError, match="no mark to take back"):
        quiz.marking().mark(2, None)
    for score in (2, 1):
        quiz.marking().mark(2, score)
    assert not sag_core.load(SCORED, name="quiz", update=True).changes
    assert quiz.final_scores().final_score.tolist() == [2, 1]
    quiz.marking().mark(2, None)
    assert [(a.score, a.is_reviewed) for a in load_answers(quiz.stored)] == [(2, False), (0, False)]
    quiz.marking().mark(2, 1)
    sag_core.load(SCORED.assign(score=2), name="quiz", update=True)
    assert [(a.score, a.corrected_score) for a in load_answers(quiz.stored)] == [(2, None)] * 2


def test_a_fully_scored_class_is_corrected_and_handed_back_on_the_page(workspace):
    sag_core.load(SCORED, name="quiz")
    page = opened("grade", {"grade_section": "Answers"})
    [control for control in page.button_group if control.label == "Score"][1].set_value(1.0).run()
    assert "Marked 1 · imported as 0" in html(opened("grade", {"grade_section": "Answers"}))
    buttons = opened("grade", {"grade_section": "Hand back"}).button
    assert "Feedback pages" in [button.label for button in buttons if not button.disabled]


def test_marks_by_hand_are_handed_back_with_no_model(workspace, monkeypatch, sag, tmp_path):
    question = pd.DataFrame({"question_id": ["q1"], "reference": "Osmosis.", "max_score": 2})
    sag_core.load(SCORED, question, name="quiz")
    monkeypatch.setenv("SAG_ENCODER_EN", "nobody/not-downloaded")
    monkeypatch.setattr(live_grader, "read_answers", None)
    for option in ([], ["--no-find-ideas"]):
        sag("hand-back", "quiz", "--out", out := tmp_path / f"out{len(option)}", *option)
        assert (out / "grades.xlsx").exists()


def test_accepting_is_not_offered_where_it_would_be_refused(data):  # noqa: F811
    mark_next(data.marking(), 9)
    data.marking().accept()
    question = load_questions(data.stored)["q1"]
    save_model_answer(data.stored, question, question.with_references(["It is green."]))
    sag_core.load(pd.DataFrame({"answer_id": ["late"], "text": ["It is a leaf."]}), name="quiz")
    data.marking().queue()
    page = opened("grade")
    assert "Make them final" not in [button.label for button in page.button]
    assert any("has changed since its other scores" in text.value for text in page.markdown)


def test_late_students_are_handed_back_with_those_pasted_before(workspace):
    page = opened("grade")
    for pasted in ("Al Bo\tOsmosis.\t2\nCy Do\tIt is wet.\t0", "Ed Fu\tSalt draws it in.\t1"):
        page.text_area[0].set_value(f"Name\ttext\tscore\n{pasted}").run()
        if answering := [box for box in page.selectbox if box.label == "These are answers to"]:
            answering[0].set_value("q1").run()
        click(page, "Save")
        click(page, "Add answers")
    page.session_state["grade_section"] = "Hand back"
    click(page, "Back to grading")
    students = next(box for box in page.selectbox if box.label == "Feedback for").options
    assert students == ["Al Bo", "Cy Do", "Ed Fu"]


def test_only_the_example_is_called_model_written(workspace):
    def badges(page):
        return [text.value for text in opened(page).markdown if "odel-written" in text.value]

    example = read_files([Upload("a.csv", b"text,score\na,1\nb,0\n")])
    import_bundle(workspace, "example", example, is_example=True)
    assert "Model-written" in badges("rubric")[0] and not badges("grade")
    add(workspace, "example", a_csv="answer_id,text\nown,Osmosis.\n")
    assert "Your answers, among" in badges("grade")[0]


def test_a_students_total_counts_all_questions_while_ten_are_shown(workspace, monkeypatch):
    rows = "".join(f"q{n},{who},Text {n},{n % 2}\n" for n in range(12) for who in "ab")
    scales = "".join(f"q{n},1\n" for n in range(12))
    add(
        workspace,
        a_csv=f"question_id,answer_id,text,score\n{rows}",
        q_csv=f"question_id,max_score\n{scales}",
    )
    reviewed, review = [], Gradebook.review
    monkeypatch.setattr(Gradebook, "review", lambda book, q: reviewed.append(q) or review(book, q))
    page = opened("grade", {"grade_section": "Students"})
    assert "**Total 6** of 12" in [text.value for text in page.markdown]
    assert reviewed == [f"q{n}" for n in range(10)]
    page.session_state["grade_section"] = "Students"
    next(box for box in page.selectbox if box.label == "Page").select(10).run()
    assert "Text 11" in html(page) and "Text 9" not in html(page)
