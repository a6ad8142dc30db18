"""The marking loop: proposals that follow marks, the forecast, accepting, and the page."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import KEYWORD, current, on_both
from test_pages import click, html, opened
from test_plugins import do_jobs

import sag_core
from sag_core.classroom import ordering
from sag_core.classroom.checking import Checking, checks_before_forecast, margin
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.ideas import rubric_of_ideas
from sag_core.classroom.pasting import pasted_upload
from sag_core.classroom.proposals import Proposal, as_pending, store_proposals
from sag_core.classroom.review import Review
from sag_core.errors import ConflictError, SagError
from sag_core.formats import read_files
from sag_core.progress import SILENT
from sag_core.records import Answer, Finding, Prediction, Question, Rubric, Scale, Span
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.editing.question_edits import save_model_answer
from sag_core.views.marking import answer_html

MODEL_ANSWER = f"Water enters the cell by {KEYWORD}."
PLACES = ["cell", "wall", "leaf", "root", "plant", "sugar", "salt", "light"]
# The teacher gives full marks to "diffuses" too, which the model answer does not foresee.
KINDS = {
    f"Water enters the {{}} by {KEYWORD}.": 2,
    "It diffuses into the {}.": 2,
    "The {} is green.": 0,
}
TRUTH = {kind.format(place): score for kind, score in KINDS.items() for place in PLACES}
BINARY = Question("q", scale=Scale((0.0, 1.0)))


@pytest.fixture
def data(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it
    answers = pd.DataFrame({"answer_id": range(len(TRUTH)), "text": list(TRUTH)})
    question = pd.DataFrame({"question_id": ["q1"], "reference": MODEL_ANSWER, "max_score": 2})
    return sag_core.load(answers, question, name="quiz")


def mark_next(marking, count):
    for _ in range(count):
        first = marking.queue().iloc[0]
        marking.mark(first.answer_id, TRUTH[first.text])


def finals(data):
    return data.final_scores().final_score.fillna(-1).tolist()


def errors(marking):
    queue = marking.queue()
    return (queue.proposed != queue.text.map(TRUTH)).sum()


@on_both
def test_proposals_follow_marks_and_are_final_only_once_accepted(data):
    marking = data.marking()
    assert errors(marking) >= len(PLACES) and set(finals(data)) == {-1}
    mark_next(marking, 8)
    for call in (marking.accept, marking.forecast):
        with pytest.raises(SagError, match="Mark the next 1 answer first"):
            call()
    mark_next(marking, 1)
    assert errors(marking) <= 1 and finals(data).count(-1) == len(TRUTH) - 9
    assert marking.forecast().is_advised.sum() == 1

    stale = Gradebook(data.stored)
    seen = stale.review("q1")
    marking.accept()
    accepted = finals(data)
    assert -1 not in accepted and marking.queue().empty
    with pytest.raises(ConflictError):
        stale.accept(seen)

    marked = [answer for answer in load_answers(data.stored) if answer.is_reviewed]
    for answer in marked:
        marking.mark(answer.answer_id, 1)
        accepted[int(answer.answer_id)] = 1
    question = load_questions(data.stored)["q1"]
    save_model_answer(data.stored, question, question.with_references(["It is green."]))
    sag_core.load(pd.DataFrame({"answer_id": ["late"], "text": ["Water enters."]}), name="quiz")
    assert list(marking.queue().answer_id) == ["late"] and finals(data) == [*accepted, -1]
    assert Gradebook(data.stored).outdated_parts("q1") == ["model answer"]
    marking.reopen()
    assert finals(data).count(-1) == len(TRUTH) - 8


def test_a_run_that_does_worse_on_the_marks_does_not_take_over(data):
    for answer_id, score in list(enumerate(TRUTH.values()))[::2]:
        data.marking().mark(str(answer_id), score)
    before = data.marking().queue()
    wrong = data.attach("wrong", function=lambda texts: [2 - TRUTH[text] for text in texts])
    assert data.marking().queue().equals(before)
    store_proposals(data.stored, wrong.stored, "q1", SILENT)
    book = Gradebook(data.stored)
    preview = book.preview(book.proposers("q1")["run wrong"])
    assert preview.is_worse and preview.errors[2] == 12 and preview.corrected_errors <= 4


def simulated_review(wrong, stated, marks):
    """A class whose grader says `stated` for its chance of being wrong, after `marks` turns."""
    answers = [Answer("q", str(n), f"answer {n}") for n in range(len(wrong))]
    proposals = {
        answer.key: Proposal(Prediction(1, 1, 1 - chance), is_pending=True)
        for answer, chance in zip(answers, stated, strict=True)
    }
    for turn in ordering.queue(Review(BINARY, answers, proposals))[:marks]:
        n = int(turn.group.first.answer_id)
        answers[n] = replace(answers[n], score=float(not wrong[n]), is_reviewed=True)
    return Review(BINARY, answers, proposals)


@pytest.mark.parametrize("overconfidence", [1, 1.5])
def test_the_promised_number_of_errors_holds_in_nine_classes_of_ten(overconfidence):
    rng, held, slack = np.random.default_rng(0), [], []
    for _ in range(100):
        stated = rng.uniform(0.02, 0.4, 40)
        wrong = rng.random(40) < overconfidence * stated
        review = simulated_review(wrong, stated, 9)
        queue = ordering.queue(review)
        assert not checks_before_forecast(queue)
        forecast = Checking(review, queue).advised()
        off = sum(wrong[int(turn.group.first.answer_id)] for turn in queue[forecast.checks :])
        held.append(off <= forecast.at_most)
        slack.append(forecast.at_most - off)
    assert np.mean(held) >= 0.9 and np.mean(slack) < 6


def test_only_random_checks_count_as_evidence_and_they_expose_a_grader_that_is_sure_and_wrong():
    stated = np.array([0.4] * 10 + [0.02] * 50)
    forecasts = []
    for wrong in (stated > 0.1, stated > 0):
        review = simulated_review(wrong, stated, 9)
        forecasts.append(Checking(review, ordering.queue(review)).now().expected)
    assert forecasts[1] > 2 * forecasts[0]
    review = simulated_review(stated > 0, stated, 0)
    assert [turn.why for turn in ordering.queue(review)[:9]].count("random") >= 2  # one is both
    doubtful = [replace(a, score=1.0) if n < 10 else a for n, a in enumerate(review.answers)]
    assert checks_before_forecast(ordering.queue(replace(review, answers=doubtful))) > 0


@pytest.mark.parametrize(
    ("levels", "expected"),
    [((0, 1), 1), ((0, 0.25, 0.5, 0.75, 1), 0.5), ((0, 0.5, 1, 1.5, 2), 1), (range(11), 2)],
)
def test_what_counts_as_off_suits_the_scale(levels, expected):
    assert margin(Scale(tuple(levels))) == expected


def test_cues_earn_no_unread_points_where_negation_is_not_understood():
    proposals = {("q", str(n)): Proposal(Prediction(n, n)) for n in (0, 1)}
    for language, expected in (("en", [0, 1]), ("sw", [0, None])):
        found = as_pending(proposals, replace(BINARY, language=language), by_cues=True)
        assert [proposal.proposed for proposal in found.values()] == expected


@pytest.mark.parametrize(
    ("pasted", "texts"),
    [
        ('Yes, "so"\n\n  =1+1 \ntext\n', ['Yes, "so"', "=1+1", "text"]),
        ("Name\ttext\nAnn\tIt cools.\nBo\t\n", ["It cools.", ""]),
    ],
)
def test_pasted_answers_stay_as_they_were_typed(pasted, texts):
    assert [entry.record.text for entry in read_files([pasted_upload(pasted)]).answers] == texts


def test_ideas_and_answers_stay_text():
    [row] = rubric_of_ideas([(" f(x)  | g ", 1.0), ("", 1.0)], Rubric()).rows
    assert (row.item, row.keyphrase) == ("f(x) | g", r"f\(x\) \| g")
    with pytest.raises(SagError, match="listed twice"):
        rubric_of_ideas([("a", 1.0), ("a ", 2.0)], Rubric())
    finding = Finding("", '"><i>', "found", 1, 1, (Span(0, 3),))
    shown = answer_html(BINARY, "<b> & c", [finding])
    assert "<i>" not in shown and "&lt;b&gt;</mark> &amp; c" in shown


def test_the_page_reads_in_a_job_and_keeps_a_typed_model_answer_past_a_colleagues(data):
    assert "No proposal" in html(opened("grade"))
    assert not do_jobs(data.stored)
    assert "Proposed" in html(opened("grade"))

    page = opened("grade", {"grade_section": "Model answer"})
    question = load_questions(data.stored)["q1"]
    save_model_answer(data.stored, question, question.with_references(["Theirs."]))
    page.text_area[0].set_value("The salt draws water in, so the cell swells.")
    for label, is_saved in (("Split it into ideas", False), ("Save", False), ("Save", True)):
        assert is_saved == any("Theirs" in error.value for error in page.error)
        page.session_state["grade_section"] = "Model answer"
        click(page, label)
        question = load_questions(current(data.stored))["q1"]
        assert bool(question.rubric) == is_saved
    assert question.rubric.items == ("The salt draws water in", "the cell swells.")
    assert [row.points for row in question.rubric.rows] == [1, 1]


def test_enter_gives_no_points_to_an_answer_that_needs_a_person(data):
    sag_core.load(pd.DataFrame({"answer_id": ["x"], "text": [f"{KEYWORD} " * 12]}), name="quiz")
    data.attach("fooled", function=lambda texts: [2] * len(texts))
    data.marking().queue()
    page = opened("grade")
    labels = [button.label for button in page.button]
    assert "Needs you" in html(page) and "Give 2" in labels and "Confirm 2" not in labels
