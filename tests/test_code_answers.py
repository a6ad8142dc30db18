"""Answers that are code or formulas are compared exactly, or left to a person."""

import pytest

from sag_core.records import Question
from sag_core.text.code import is_answered_in_code, is_code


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
