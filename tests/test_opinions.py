"""Proposals that start from a run: the marks correct it, and decide how far it is trusted."""

import numpy as np
import pandas as pd
import pytest
from conftest import KEYWORD
from llm_runs import server  # noqa: F401
from stand_in_llm import completion, data_of, error
from test_marking import MODEL_ANSWER, TRUTH, errors, finals, mark_next
from test_pages import click, opened
from test_plugins import do_jobs

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.opinions.trust import Opinions, weigh
from sag_core.classroom.run_reasons import with_run_reasons
from sag_core.errors import SagError
from sag_core.records import Finding, Prediction, Question, Rubric, RubricRow, Scale
from sag_core.store.results.runs import delete_run


@pytest.fixture
def data(workspace, server):  # noqa: F811
    answers = pd.DataFrame({"answer_id": range(len(TRUTH)), "text": list(TRUTH)})
    names = ["q1", "q2"]
    questions = pd.DataFrame({"question_id": names, "reference": MODEL_ANSWER, "max_score": 2})
    both = pd.concat([answers.assign(question_id=name) for name in names])
    return sag_core.load(both, questions, name="quiz")


def test_marks_correct_a_harsh_run_in_every_question_and_its_own_scores_are_kept(data):
    harsh = data.attach("harsh", function=lambda texts: [TRUTH[text] / 2 for text in texts])
    data.attach("newer", function=lambda texts: [0] * len(texts))
    first, second = data.marking("q1", grader="harsh"), data.marking("q2", grader=harsh)
    assert errors(first) == errors(second) == 15
    mark_next(first, 9)
    for answer_id in (1, 9, 17):
        second.mark(answer_id, list(TRUTH.values())[answer_id])
    assert errors(first) == errors(second) == 0
    with pytest.raises(SagError, match="Nothing shows yet"):
        second.accept()  # a run that is so often off saves no checks

    first.accept()
    accepted = finals(data)
    with pytest.raises(SagError, match="15 accepted scores from another grader"):
        data.marking("q1", grader="newer")
    delete_run(harsh.stored)
    marked = Gradebook(data.stored).review("q1").shown
    for _, answer_id in marked:
        first.mark(answer_id, None)
    assert all(now in (then, -1) for now, then in zip(finals(data), accepted, strict=True))
    first.reopen()
    assert errors(first) == 15, "with no marks, they are the run's scores again"


def test_disagreements_come_first_and_a_good_record_means_fewer_checks(data):
    slip = f"Water enters the leaf by {KEYWORD}."
    data.attach("good", function=lambda texts: [TRUTH[t] * (t != slip) for t in texts])
    first, second = data.marking("q1", grader="good"), data.marking("q2", grader="good")
    queue = first.queue()
    ranked = queue[queue.why != "random"]
    assert ranked.why.iloc[0] == "graders disagree"
    assert ranked.why.tolist() == sorted(ranked.why)
    assert queue.why[queue.text == slip].item() in ("graders disagree", "random")
    with pytest.raises(SagError, match="Mark the next 5 answers"):
        second.accept()
    mark_next(first, 9)
    with pytest.raises(SagError, match="Mark the next 3 answers"):
        second.accept()
    with pytest.raises(SagError, match=r"no grader “god” for question q1. .*“good”, “reference”"):
        data.marking("q1", grader="god")
    assert "graders disagree" not in set(data.marking("q1", grader="reference").queue().why)


@pytest.mark.parametrize("is_right", [True, False])
def test_marks_of_other_questions_decide_which_of_two_graders_is_believed(is_right):
    truth = np.arange(20) % 2
    noise = np.arange(20) // 2 % 2
    by_run, by_reference = (truth, noise) if is_right else (noise, truth)

    def question(marks):
        chances = np.eye(2)[by_reference] * 0.7 + 0.15
        texts = [chr(0x4E00 + n) for n in range(20)]
        return Opinions(np.arange(2.0), texts, 1.0 * by_run, np.ones(20), chances, truth[:marks])

    assert (weigh([question(0)])[0].argmax(axis=1) == by_run).all()
    assert (weigh([question(0), question(20), question(20)])[0].argmax(axis=1) == truth).all()


def test_a_runs_item_points_and_quotations_decide_the_ideas():
    rows = (
        RubricRow(item="A", keyphrase="takes in water"),
        RubricRow(item="B", keyphrase="swells up"),
    )
    question = Question("q", scale=Scale((0.0, 1.0, 2.0)), rubric=Rubric(rows))
    text = "It soaks up water and so it gets swollen."
    missed = [Finding(row.item, row.keyphrase, "missing", 0.2, 1.0) for row in rows]

    def found(**opinion):
        findings = with_run_reasons(question, text, missed, Prediction(value=0, **opinion))
        assert all(finding.confidence != 1 for finding in findings)
        return {f.item: [text[s.start : s.end] for s in f.spans] for f in findings if f.earned}

    quotes = ("gets swollen", "soaks up water", "not in the answer")
    assert found(score=2, quotes=quotes) == {"A": ["soaks up water"], "B": ["gets swollen"]}
    assert found(score=1, item_scores={"B": 1}, quotes=quotes[:1]) == {"B": ["gets swollen"]}
    assert found(score=0, quotes=quotes) == found(score=1, item_scores={"gone": 1}) == {}


def test_an_llm_is_chosen_in_one_step_and_called_once_for_each_answer(data, server):  # noqa: F811
    def reply(request):
        text = data_of(request)["answer"]
        return completion({"quotes": [text], "rationale": "So.", "score": TRUTH[text]})

    mark_next(data.marking("q1"), 2)
    page = opened("grade", {f"previewed grader {data.stored.id} q1": "new LLM"})
    page.text_input(key="train_llm_endpoint").set_value(server.url)
    page.text_input(key="train_llm_model").set_value("m")
    click(page, "Continue")
    assert not server.requests
    assert any("go to “m”" in shown.value for shown in page.markdown)
    server.reply = lambda request: error(401)
    click(page, "Make 48 calls")
    assert do_jobs(data.stored)

    server.reply, server.requests[:] = reply, []
    click(opened("grade"), "Try again")
    assert not do_jobs(data.stored)
    assert 0 < len(server.requests) <= 48
    assert errors(data.marking("q1")) == errors(data.marking("q2")) == 0
    page = opened("grade")
    assert any("Proposals start from “quiz llm 1”" in shown.value for shown in page.caption)
    assert not any(button.label.startswith("Make ") for button in page.button)
