"""Only a split that the user stated keeps answers out of an attached grader's figures."""

import pandas as pd
import pytest

import sag_core as sag
from sag_core.analysis.held_out import scored_test_answers
from sag_core.settings import TrainSettings
from sag_core.training.plan import plan_training

COUNT = 300


def answers(question_id="q1", **columns):
    ids = range(COUNT)
    texts, scores = [f"answer {n}" for n in ids], [n % 3 for n in ids]
    rows = {"question_id": question_id, "answer_id": ids, "text": texts, "score": scores}
    return pd.DataFrame(rows | columns)


def attached(data, frame, how="outputs"):
    if how == "function":
        run = data.attach("r", function=lambda texts: [int(t.split()[1]) % 3 for t in texts])
    else:
        outputs = frame[["question_id", "answer_id"]].assign(predicted=frame.score)
        run = data.attach("r", predictions=outputs)
    return len(scored_test_answers(run.stored))


@pytest.mark.parametrize("how", ["outputs", "function"])
def test_a_drawn_split_leaves_no_answer_out(workspace, how):
    data = sag.load(frame := answers(), name="d")
    assert data.counts().test[0] == COUNT // 10
    assert attached(data, frame, how) == COUNT


def test_a_stated_split_holds_beside_a_drawn_one(workspace):
    frame = pd.concat([answers(), answers("q2", split=["test"] * 40 + ["train"] * 260)])
    assert attached(sag.load(frame, name="d"), frame) == COUNT + 40


def test_a_split_that_is_stated_later_replaces_the_drawn_one(workspace):
    sag.load(answers(), name="d")
    tests = answers(split="test")[:20].assign(answer_id=range(COUNT, COUNT + 20))
    data = sag.load(tests, name="d")
    assert attached(data, pd.concat([answers(), tests])) == 20


def test_an_export_that_comes_back_keeps_its_split_drawn(workspace):
    data = sag.load(frame := answers(), name="d")
    assert sag.load(data.answers(), name="d").changes == []
    assert attached(data, frame) == COUNT


@pytest.mark.parametrize(("examples", "tested"), [(0, COUNT), (4, COUNT // 10)])
def test_an_llm_keeps_the_drawn_split_only_if_it_learns_from_it(workspace, examples, tested):
    options = {"endpoint": "http://localhost:1/v1", "model": "m", "confidence": False}
    settings = TrainSettings("llm", own_options={**options, "examples": examples})
    plan = plan_training(sag.load(answers(), name="d").stored, settings)
    assert sum(len(model.test) for model in plan.models) == tested
