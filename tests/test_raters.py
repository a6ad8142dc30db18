"""Any number of raters: their columns, their median, and their agreement."""

import pandas as pd
import pytest

import sag_core as sag
from sag_core.errors import SagError
from sag_core.store.datasets import load_answers


def answers(**columns):
    count = len(next(iter(columns.values())))
    named = {name.replace("rater_", "rater:"): cells for name, cells in columns.items()}
    ids = list(range(count))
    return pd.DataFrame({"answer_id": ids, "text": [f"answer {n}" for n in ids], **named})


def scores(data):
    return [answer.score for answer in load_answers(data.stored)]


def test_the_score_is_the_raters_median_on_the_scale_unless_it_is_given(workspace):
    table = answers(
        score=[None, None, None, 0, None],
        rater_A=[0, 0, 1, 2, None],
        rater_B=[2, 2, 2, 2, None],
        rater_C=[2, None, None, 2, None],
    )
    data = sag.load(name="d", answers=table)
    assert scores(data) == [2, 1, 1, 0, None]
    assert data.answers()["rater:C"].tolist()[:1] == [2]
    assert load_answers(data.stored)[1].rater_scores == {"A": 0, "B": 2}


def test_a_later_rater_moves_a_median_but_no_given_score(workspace):
    sag.load(name="d", answers=answers(score=[None, 0], rater_A=[0, 0], rater_B=[1, 1]))
    data = sag.load(name="d", answers=answers(rater_C=[1, 1]), update=True)
    assert scores(data) == [1, 0]


def test_a_raters_score_must_be_on_the_scale(workspace):
    questions = pd.DataFrame({"question_id": ["q1"], "max_score": [2]})
    with pytest.raises(SagError, match="rater:B is 3, which is not on the scale"):
        sag.load(name="d", answers=answers(rater_A=[0], rater_B=[3]), questions=questions)
