"""A grader's word weights: computed once, by the model that graded the answer, and stored.

A run may hold weights from an earlier version of a method. They are read until the first of the
present version is stored, and never after that, so no figure has both.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from sag_core.errors import NoScoreError
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import GraderMethod
from sag_core.progress import Progress
from sag_core.records import NoScore, NoScoreCount
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.results.runs import Run
from sag_core.store.results.weights import (
    has_weights,
    load_weights,
    predictions_with_weights,
    save_weights,
)
from sag_core.training.grading import load_grader
from sag_core.wording import plural

_SECONDS_BETWEEN_SAVES = 0.3
"""A write to the database takes longer than `quick` needs for an answer."""


def as_trained(run: Run, case: Case) -> Case:
    """Return the case with the prompt, reference and rubric that the model was trained with."""
    return Case(run.record.questions[case.answer.question_id], case.answer, case.graded)


def stored_version(run: Run, method: GraderMethod) -> GraderMethod:
    """Return the newest version of the method that the run has weights from, or else `method`."""
    versions = [replace(method, version=number) for number in range(method.version, 0, -1)]
    if len(versions) == 1:
        return method
    return next((version for version in versions if has_weights(run, version.key)), method)


def load(run: Run, method: GraderMethod, cases: Sequence[Case]) -> list[Explanation | None]:
    """Return each case's stored explanation by this version of the method, or else None."""
    ids = [case.graded.id if case.graded else 0 for case in cases]
    found = load_weights(run, method.key, ids)
    return [from_json(Explanation, found[key]) if key in found else None for key in ids]


def uncomputed(run: Run, method: GraderMethod, cases: Sequence[Case]) -> list[Case]:
    """Return the test answers among `cases` that have no weights by this version of the method."""
    known = predictions_with_weights(run, method.key)
    return [case for case in cases if case.graded and case.graded.id not in known]


def compute(run: Run, method: GraderMethod, cases: Sequence[Case], progress: Progress) -> None:
    """Compute and store the weights of these test answers.

    It stores a few answers at a time, in the order given, so that a page can show the first at
    once. If the grader fails for some answers, it stores the others and then raises NoScoreError.
    """
    waiting = deque(_chunks(cases, 1 if run.record.call_cost else method.at_once))
    done, saved_at = 0, -math.inf
    unsaved: dict[int, object] = {}
    failures: list[NoScore] = []
    try:
        while waiting:
            model, chunk = waiting.popleft()
            label = f"{method.title}, {done} of {len(cases)} answers"
            part = progress.part(done / len(cases), (done + len(chunk)) / len(cases), label)
            part.step(0, "")
            trained = [as_trained(run, case) for case in chunk.values()]
            try:
                found = method.compute(load_grader(run, model), trained, part)
            except NoScoreError as error:
                if len(chunk) > 1:  # to find out which of them it was
                    waiting.extendleft(reversed(_chunks(list(chunk.values()), 1)))
                    continue
                failures.append(NoScore(error.reason))
            else:
                unsaved |= zip(chunk, map(to_json, found), strict=True)
            done += len(chunk)
            if unsaved and (
                run.record.call_cost or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES
            ):
                saving, unsaved, saved_at = unsaved, {}, time.monotonic()
                save_weights(run, method.key, saving)
    finally:
        if unsaved:
            save_weights(run, method.key, unsaved)
    if failures:
        reason = NoScoreCount.among(failures).reason
        raise NoScoreError(
            f"{method.title} has no weights for {len(failures):,} of "
            f"{plural(len(cases), 'answer')}, as the grader gave no score with words deleted. "
            f"{reason} Any others are stored, and trying again does only these.",
            reason,
        )


def _chunks(cases: Sequence[Case], size: int) -> list[tuple[int, dict[int, Case]]]:
    """Return (a model's number, up to `size` of its answers by their prediction's id) for all."""
    by_model: dict[int, dict[int, Case]] = defaultdict(dict)
    for case in cases:
        if case.graded:
            by_model[case.graded.model][case.graded.id] = case
    listed = {model: list(answers.items()) for model, answers in by_model.items()}
    return [
        (model, dict(answers[start : start + size]))
        for model, answers in listed.items()
        for start in range(0, len(answers), size)
    ]
