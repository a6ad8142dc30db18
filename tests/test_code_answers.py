"""Answers that are code or formulas are compared exactly, or left to a person."""

import pandas as pd
import pytest

import sag_core
from sag_core.classroom.exact_matches import DOUBTED_COPY, UNJUDGED_CODE
from sag_core.records import Question
from sag_core.text.code import exact_form, is_answered_in_code, is_code


@pytest.mark.parametrize(
    "text",
    [
        "while count != 0",
        "t = (5,)",
        ";",
        "i--",
        "*p",
        "if (x & y)",
        "int count;",
        "if not items: return None",
        "return not done",
        "ls -la",
        "import numpy as np",
        "select name from users where age > 3",
        "print('a sentence of many plain words')",
        "def double(n):\n    return 2 * n  # twice as much as it was given",
        "2x - 1",
        "E=mc²",
        "2H2 + O2 -> 2H2O",
    ],
)
def test_code_and_formulas_are_recognised(text):
    assert is_code(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "?",
        "Yes",
        "9.8 m/s^2",
        "1/2",
        "an x-ray",
        "The cell(s) divide.",
        "You get it by using len()",
        "A pH < 7 means that it is an acid.",
        "水が蒸発するので、質量=0になると考えられるからです。",
    ],
)
def test_sentences_and_numbers_are_not_code(text):
    assert not is_code(text)


def test_a_question_is_told_by_its_model_answer_or_else_by_its_answers():
    assert is_answered_in_code(Question("q", "What does print(1 < 2) show?", "True"))
    assert not is_answered_in_code(Question("q", "Is ice lighter than water?", "True"))
    assert is_answered_in_code(Question("q"), ["i++", "i--", "no idea", ""])
    assert not is_answered_in_code(Question("q", reference="It adds one."), ["i++", "i--"])


def test_only_idle_spaces_are_overlooked():
    assert exact_form("if x==1:  f( a,b ) \r\n\r\n  g()") == exact_form("if x == 1: f(a, b)\n  g()")
    apart = [
        "ls -l",
        "ls - l",
        "f('a b')",
        "f('a  b')",
        "a:\n  b\nc",
        "a:\n  b\n  c",
        "x = = 1",
        "x == 1",
    ]
    assert len(set(map(exact_form, apart))) == len(apart)


def quiz(texts, reference, prompt="Answer."):
    answers = pd.DataFrame({"answer_id": range(len(texts)), "text": texts})
    question = {"question_id": "q1", "prompt": prompt, "reference": reference, "max_score": 2}
    return sag_core.load(answers, pd.DataFrame([question]), name="quiz")


def finals(data):
    return data.final_scores().final_score.fillna(-1).tolist()


@pytest.mark.parametrize(
    ("reference", "covered", "apart"),
    [
        ("while count != 0", ["while count != 0", "while count!=0"], ["while count = 0"]),
        ("t = (5,)", ["t = (5,)"], ["t = (5)"]),
        (";", [";", " ; "], [".", "", ","]),
        ("True", ["True"], ["true", "TRUE"]),
        ("Print(name)", ["Print(name)"], ["print(name)", "Print(name);"]),
        ("It ends the line.", [";"], ["", "."]),
        ("Loop until it is nil.", ["Loop while count != 0 holds"], ["Loop while count = 0 holds"]),
        ("It evaporates.", ["It evaporates.", "it evaporates"], ["It melts."]),
    ],
)
def test_one_mark_covers_only_the_same_code(workspace, reference, covered, apart):
    data = quiz([*covered, *apart], reference)
    data.marking().mark("0", 2)
    assert finals(data) == [2] * len(covered) + [-1] * len(apart)


MODEL_ANSWER = "if x == 1 and y: print(x)"
WRONG = [f"if x {sign} 1 and y: print(x)" for sign in ("=", "!=", ">", "<", ">=", "<=")]
WRONG += ["i++", "i--", "*p", "&p", "p", "x // 2", "I do not know"]


def test_a_copy_of_the_model_answer_gets_full_marks_and_other_code_waits(workspace):
    data = quiz([MODEL_ANSWER, "if x==1 and y: print( x )", *WRONG], MODEL_ANSWER)
    marking = data.marking()
    assert marking.queue().proposed.fillna(-1).tolist() == [-1] * len(WRONG) + [2]
    assert marking.forecast().at_most.max() == 0
    for answer_id in marking.queue().answer_id[:10]:
        marking.mark(answer_id, 0)
    marking.accept()
    assert finals(data)[:2] == [2, 2] and sorted(finals(data)[2:]) == [-1] * 3 + [0] * 10


def test_late_code_gets_the_mark_of_the_same_text(workspace):
    marking = quiz(WRONG, MODEL_ANSWER).marking()
    marking.mark("0", 1)
    sag_core.load(pd.DataFrame({"answer_id": ["late"], "text": [WRONG[0]]}), name="quiz")
    assert marking.queue().dropna(subset="proposed")[["answer_id", "proposed"]].values.tolist() == [
        ["late", 1]
    ]


def test_a_sentence_with_another_operator_waits_for_a_person(workspace):
    reference = "The loop has to go on while count != 0 holds."
    queue = (
        quiz([reference.replace("!=", "="), "It goes on until zero."], reference).marking().queue()
    )
    assert queue.set_index("answer_id").proposed.isna().to_dict() == {"0": True, "1": False}


def test_no_run_decides_code_or_fails_the_model_answer(workspace):
    data = quiz([MODEL_ANSWER, WRONG[0]], MODEL_ANSWER)
    run = data.attach("harsh", function=lambda texts: [0] * len(texts))
    graded = run.grade([MODEL_ANSWER, WRONG[0]], review=True)
    assert graded.review.tolist() == [DOUBTED_COPY, UNJUDGED_CODE]
    data.marking().accept()
    assert finals(data) == [2, -1]
    assert data.train("reference").grade([MODEL_ANSWER]).predicted.tolist() == [2]
