"""A grader's word weights: computed once, by the model that graded the answer, and stored."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sag_core.errors import NoScoreError
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import GraderMethod
from sag_core.progress import Progress
from sag_core.records import NoScore, NoScoreCount
from sag_core.store.codec import from_json, to_json
from sag_core.store.runs import Run
from sag_core.store.weights import load_weights, predictions_with_weights, save_weights
from sag_core.training.grading import load_grader
from sag_core.wording import plural

_SECONDS_BETWEEN_SAVES = 0.3
"""A write to the database takes longer than `quick` needs for an answer."""


def as_trained(run: Run, case: Case) -> Case:
    """The case with the prompt, reference and rubric that the model was trained with."""
    return replace(case, question=run.record.questions[case.answer.question_id])


def load(run: Run, method: GraderMethod, cases: Sequence[Case]) -> list[Explanation | None]:
    """The stored explanation of each case, or None where there is none."""
    ids = [case.graded.id if case.graded else 0 for case in cases]
    found = load_weights(run, method.key, ids)
    return [from_json(Explanation, found[key]) if key in found else None for key in ids]


def uncomputed(run: Run, method: GraderMethod, cases: Sequence[Case]) -> list[Case]:
    """The test answers among `cases` that have no stored weights from this method."""
    known = predictions_with_weights(run, method.key)
    return [case for case in cases if case.graded and case.graded.id not in known]


def compute(run: Run, method: GraderMethod, cases: Sequence[Case], progress: Progress) -> None:
    """Compute and store the missing weights.

    It stores a few answers at a time, in the order given, so that a page can show the first at
    once. If the grader fails for some answers, it stores the others and then raises NoScoreError.
    """
    missing = uncomputed(run, method, cases)
    by_model: dict[int, dict[int, Case]] = defaultdict(dict)
    for case in missing:
        if case.graded:
            by_model[case.graded.model][case.graded.id] = as_trained(run, case)
    done, saved_at = 0, -math.inf
    unsaved: dict[int, object] = {}
    failures: list[NoScore] = []
    try:
        for model, own in by_model.items():
            ids = list(own)
            for start in range(0, len(ids), method.at_once):
                chunk = ids[start : start + method.at_once]
                label = f"{method.title}, {done} of {len(missing)} answers"
                part = progress.part(done / len(missing), (done + len(chunk)) / len(missing), label)
                part.step(0, "")
                try:
                    found = method.compute(load_grader(run, model), [own[i] for i in chunk], part)
                except NoScoreError as error:
                    failures += [NoScore(error.reason)] * len(chunk)
                else:
                    unsaved |= zip(chunk, map(to_json, found), strict=True)
                done += len(chunk)
                if run.record.call_cost or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                    saving, unsaved, saved_at = unsaved, {}, time.monotonic()
                    save_weights(run, method.key, saving)
    finally:
        if unsaved:
            save_weights(run, method.key, unsaved)
    if failures:
        reason = NoScoreCount.among(failures).reason
        raise NoScoreError(
            f"{method.title} has no weights for {len(failures):,} of "
            f"{plural(len(missing), 'answer')}, as the grader gave no score with words deleted. "
            f"{reason} Any others are stored, and trying again does only these.",
            reason,
        )
