"""A run's scores by every measure, over all test answers and for each group of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from sag_core.analysis.held_out import scored_test_answers
from sag_core.analysis.raters import load_ratings
from sag_core.analysis.scores import ScoreReport, by_question, known_pairs
from sag_core.common.grouping import grouped
from sag_core.errors import SagError
from sag_core.metrics import scoring
from sag_core.metrics.agreement import exact_agreement, qwk_along_rows
from sag_core.metrics.estimate import Estimate, Floats, mean_estimate, measure_estimate
from sag_core.store.results.runs import Graded, Run, load_graded
from sag_core.training.unseen import unseen_questions

_MOST_GROUPS = 30
NO_GROUP = "(empty)"


@dataclass(frozen=True)
class Quality:
    """The agreement of one set of scores with the true ones, by every measure.

    `smd` is the standardised mean difference, and `prmse` the proportional reduction in mean
    squared error.
    """

    qwk: Estimate
    exact: Estimate
    adjacent: Estimate
    macro_f1: Estimate
    weighted_f1: Estimate
    pearson: Estimate
    smd: Estimate
    prmse: Estimate
    calibration_error: Estimate

    def as_json(self) -> dict[str, object]:
        record: dict[str, object] = {"n": self.exact.n}
        for measure in fields(self):
            record |= getattr(self, measure.name).as_json(measure.name)
        return record


@dataclass(frozen=True)
class ConfidenceBin:
    """Answers of similar confidence: its mean, and the share that were scored right."""

    confidence: float
    right: Estimate


def _quality(
    run: Run,
    graded: Sequence[Graded],
    given: Callable[[Graded], float | None],
    spread: float | None = None,
) -> Quality:
    def column(value: Callable[[Graded], float | None]) -> Floats:
        return np.array([value(one) for one in graded], dtype=float)

    def within_one_level(one: Graded) -> bool | None:
        scale, score = run.record.questions[one.answer.question_id].scale, given(one)
        if not scale or score is None:
            return None
        low, high = sorted((score, one.answer.score or 0.0))
        return sum(low < level <= high for level in scale.levels) <= 1

    true, scores = column(lambda g: g.answer.score), column(given)
    is_adjacent = column(within_one_level)
    confidence = column(lambda g: g.prediction.confidence if given is _predicted else None)
    ratings = load_ratings(run.dataset, [] if given is _second else [g.answer for g in graded])
    rated = np.flatnonzero(ratings.is_rated * np.isfinite(scores) if ratings.names else ())
    same = "there are no scores, or all are the same"
    return Quality(
        measure_estimate(qwk_along_rows, [true, scores], same),
        exact_agreement(*known_pairs((g.answer.score, given(g)) for g in graded)),
        measure_estimate(scoring.share, [is_adjacent], "no scores"),
        measure_estimate(scoring.macro_f1, [true, scores], "no scores"),
        measure_estimate(scoring.weighted_f1, [true, scores], "no scores"),
        measure_estimate(scoring.pearson, [true, scores], same),
        measure_estimate(partial(scoring.smd, spread=spread), [true, scores], same),
        measure_estimate(
            partial(scoring.prmse, ratings.scores[:, rated]),
            [scores[rated]],
            "PRMSE needs two other raters who agree",
        ),
        measure_estimate(
            scoring.calibration_error, [confidence, (true == scores) * 1.0], "no confidence"
        ),
    )


def _predicted(graded: Graded) -> float:
    return graded.prediction.score


def _second(graded: Graded) -> float | None:
    """Return the second rater's score, unless the true one may be made from those of several."""
    return None if graded.answer.rater_scores else graded.answer.score2


def overall_quality(run: Run, question_ids: Collection[str] = ()) -> dict[str, Quality]:
    """Return every measure for the grader, the second rater and the commonest score, by name."""
    graded = scored_test_answers(run, question_ids)
    scorers = {
        "Grader": _predicted,
        "Second rater": _second,
        "Commonest score": lambda g: g.majority,
    }
    return {name: _quality(run, graded, given) for name, given in scorers.items()}


def grader_quality(run: Run) -> Quality:
    """Return every measure of the grader alone, over all test answers."""
    return _quality(run, scored_test_answers(run), _predicted)


def seen_and_unseen(run: Run, question_ids: Collection[str] = ()) -> dict[str, Quality]:
    """Return every measure for the questions that a shared grader trained on, and for the others.

    The keys are `seen` and `unseen`. It is empty if no unseen question has a scored test answer.
    """
    if not (unseen := unseen_questions(run)):
        return {}
    groups: dict[str, list[Graded]] = {"seen": [], "unseen": []}
    for one in scored_test_answers(run, question_ids):
        groups["unseen" if one.answer.question_id in unseen else "seen"].append(one)
    if not groups["unseen"]:
        return {}
    return {name: _quality(run, group, _predicted) for name, group in groups.items() if group}


def evaluation_record(run: Run, report: ScoreReport) -> dict[str, Any]:
    """Return the report as JSON, with every measure of `Quality` for each question and pooled.

    The library and the command both give this, so that a new measure reaches both.
    """
    scored = by_question(one for one in load_graded(run) if one.answer.score is not None)
    unseen = unseen_questions(run)
    pooled, by_novelty = grader_quality(run), seen_and_unseen(run)
    questions = []
    for question in report.questions:
        name, first = question.question_id, question.as_json()
        measures = _quality(run, scored[name], _predicted).as_json()
        others = {key: value for key, value in measures.items() if key not in first}
        questions.append({**first, "unseen": name in unseen, **others})
    return {
        **report.as_json(),
        "questions": questions,
        **pooled.macro_f1.as_json("macro_f1"),
        **pooled.weighted_f1.as_json("weighted_f1"),
        "pooled": pooled.as_json(),
        **{f"{name}_questions": figures.as_json() for name, figures in by_novelty.items()},
    }


def group_columns(run: Run) -> list[str]:
    """Return the answers' own columns that divide them into a few groups."""
    values: dict[str, set[str]] = {}
    tested = scored_test_answers(run)
    for graded in tested:
        for name, cell in graded.answer.extra.items():
            values.setdefault(name, set()).add(cell.strip())
    most = min(_MOST_GROUPS, len(tested) - 1)
    return [name for name, groups in values.items() if 1 < len(groups) <= most]


def check_group_column(run: Run, column: str) -> None:
    """Raise SagError unless the column is one of `group_columns`."""
    if column not in (known := group_columns(run)):
        raise SagError(
            f"“{column}” is no column with 2 to {_MOST_GROUPS} groups. "
            f"There are: {', '.join(known) or 'none'}."
        )


def quality_by_group(
    run: Run, column: str, question_ids: Collection[str] = ()
) -> dict[str, Quality]:
    """Return every measure of the grader for each value of one of `group_columns`."""
    check_group_column(run, column)
    graded = scored_test_answers(run, question_ids)
    groups = grouped(graded, lambda one: one.answer.extra.get(column, "").strip() or NO_GROUP)
    true = [one.answer.score or 0.0 for one in graded]
    spread = float(np.std(true, ddof=1)) if len(true) > 1 else 0.0
    return {name: _quality(run, groups[name], _predicted, spread) for name in sorted(groups)}


def confidence_bins(run: Run, question_ids: Collection[str] = ()) -> list[ConfidenceBin]:
    """Return the points of the calibration chart. Empty if the grader gives no confidence."""
    rows = [
        (g.prediction.confidence, g.prediction.score == g.answer.score)
        for g in scored_test_answers(run, question_ids)
        if g.prediction.confidence is not None
    ]
    confidence, is_right = np.array(rows).reshape(-1, 2).T
    bins = scoring.confidence_bins(confidence)
    return [
        ConfidenceBin(
            float(confidence[bins == number].mean()), mean_estimate(is_right[bins == number])
        )
        for number in np.unique(bins)
    ]
