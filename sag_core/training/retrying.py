"""Asking a run's expensive grader again for the test answers that it gave no score."""

from collections import defaultdict
from collections.abc import Sequence

from sag_core.errors import NoScoreError, ReadOnlyError, SagError
from sag_core.graders.external.llm.grader import GIVES_ORDERS
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, NoScoreCount
from sag_core.store.datasets import load_answers
from sag_core.store.results.retries import save_retried
from sag_core.store.results.runs import (
    Graded,
    Run,
    Unscored,
    load_graded,
    load_unscored,
    tested_answer,
    training_keys,
)
from sag_core.training.grading import check_callable, load_grader
from sag_core.training.pipeline import CALLS_BETWEEN_REPORTS, commonest_scores, unscored_notes


def retriable_answers(run: Run) -> list[Unscored]:
    """Return the test answers without a score, if asking the run's grader again may bring one."""
    if run.is_read_only or not run.record.call_cost:
        return []
    return [one for one in load_unscored(run) if one.prediction != GIVES_ORDERS]


def retry_run(run: Run, progress: Progress = SILENT) -> NoScoreCount:
    """Make one call for each test answer without a score, and store the results with the run.

    Returns how many of them still have none. Raises NoScoreError if that is all of them.
    """
    if run.is_read_only:
        raise ReadOnlyError(run.name)
    if not run.record.call_cost:
        raise SagError(f"The grader of “{run.name}” makes no calls, so it has none to retry.")
    unscored = retriable_answers(run)
    check_callable(run, len(unscored))
    majority = _commonest_training_scores(run)
    results: list[Graded | Unscored] = []
    for model, answers in _batches(unscored):
        progress.step(len(results) / len(unscored), "scoring the test answers")
        question_id = answers[0].question_id
        predictions = load_grader(run, model).predict(run.record.questions[question_id], answers)
        results += [
            tested_answer(answer, prediction, model, majority.get(question_id))
            for answer, prediction in zip(answers, predictions, strict=True)
        ]
    if results:
        save_retried(run, results, unscored_notes)
    left = NoScoreCount.among(result.prediction for result in results)
    if left.is_all:
        raise NoScoreError(f"Asking again brought no score. {left.reason}", left.reason)
    return left


def _batches(unscored: Sequence[Unscored]) -> list[tuple[int, list[Answer]]]:
    """Return the answers in batches of one question, each with the model that tests it."""
    groups = defaultdict(list)
    for one in unscored:
        groups[one.model, one.answer.question_id].append(one.answer)
    return [
        (model, answers[start : start + CALLS_BETWEEN_REPORTS])
        for (model, _), answers in groups.items()
        for start in range(0, len(answers), CALLS_BETWEEN_REPORTS)
    ]


def _commonest_training_scores(run: Run) -> dict[str, float | None]:
    """Return each question's guess to beat: as stored, or else from today's training scores."""
    seen = training_keys(run)
    today = commonest_scores(answer for answer in load_answers(run.dataset) if answer.key in seen)
    return {**today, **{one.answer.question_id: one.majority for one in load_graded(run)}}
