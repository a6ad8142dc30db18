"""Answers that say the same are marked at once, in full view, and do not pass for checks."""

import sys

import pandas as pd
import pytest
from test_pages import click, opened

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.errors import SagError
from sag_core.store.datasets import load_answers
from sag_core.ui.grade.steps import Sitting

SAME = ["The cell takes 2 drops of water.", "2 drops of water, the cell takes"]
SAME += ["A cell is taking 2 water drops.", "the cell takes 2 drops of water"]
OTHER = ["The cell does not take 2 drops of water.", "The cell takes 3 drops of water."]
OTHER += ["The leaf is green.", "The cell takes."]


@pytest.fixture
def data(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it
    answers = pd.DataFrame({"answer_id": range(8), "text": SAME + OTHER})
    question = pd.DataFrame({"question_id": ["q1"], "reference": "Water enters.", "max_score": 2})
    data = sag_core.load(answers, question, name="quiz")
    data.attach("flat", function=lambda texts: [1] * len(texts))
    return data


def marks(data):
    return {a.answer_id: a.score for a in load_answers(data.stored) if a.score is not None}


def test_marks_that_are_given_along_are_no_evidence_until_given_alone(data):
    marking = data.marking()
    assert marking.paraphrases(0).text.tolist() == SAME[1:3]
    marking.mark(0, 2, also=pd.Series(range(1, 7)))
    assert marks(data) == dict.fromkeys("0123456", 2)
    review = Gradebook(data.stored).review("q1")
    assert len(review.compared) == len(review.checked) == 1
    with pytest.raises(SagError, match="Nothing shows yet"):
        marking.accept()
    marking.mark(1, 0)
    assert len(Gradebook(data.stored).review("q1").compared) == 2


def test_the_page_marks_only_what_it_shows_and_what_is_still_ticked(data):
    data.marking().paraphrases(0)
    page = opened("grade", {f"sitting {data.stored.id} q1": Sitting(current="0")})
    assert [box.label for box in page.checkbox] == [SAME[3], "Give all 2 answers this score"]
    page.toggle[0].set_value(True).run()
    assert len(page.checkbox) == 4
    page.checkbox[0].uncheck()
    page.checkbox[2].uncheck()
    click(page, "Give 2")
    assert marks(data) == {"0": 2, "1": 2}
    click(page, "Undo")
    assert not marks(data) and not any(a.is_marked_along for a in load_answers(data.stored))
