"""A learning curve's results: Tables 1 and 2 and Figure 4 of Wang et al."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from sag_core.common.grouping import grouped
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.metrics.agreement import qwk, qwk_draws
from sag_core.metrics.estimate import RESAMPLES, Estimate, Floats, bootstrap
from sag_core.store.database.codec import to_json
from sag_core.store.results.curves import (
    Curve,
    ItemResult,
    PointResult,
    data_digest,
    jobs_of,
    load_points,
)
from sag_core.training.curve import is_running

Scored = Sequence[tuple[PointResult, ItemResult]]
"""Totals or analytic items, each with the result that it is part of."""


@dataclass(frozen=True)
class CurveCell:
    """One recipe at one size. An estimate's `n` is the number of values in its mean."""

    recipe: str
    size: int
    qwk: Estimate
    """Of the total score: the mean over questions and seeds."""
    item_qwk: Estimate
    """The mean over analytic items and seeds."""
    justification_f1: Estimate
    by_question: dict[str, Estimate]
    unscored: int = 0
    """The test answers that its models gave no score, which the figures leave out."""

    def as_json(self) -> dict[str, object]:
        return {
            "recipe": self.recipe,
            "size": self.size,
            "n": self.qwk.n,
            "unscored": self.unscored,
            **self.qwk.as_json("qwk"),
            **self.item_qwk.as_json("item_qwk"),
            **self.justification_f1.as_json("justification_f1"),
            "questions": [
                {"question_id": name, **estimate.as_json("qwk")}
                for name, estimate in self.by_question.items()
            ],
        }


@dataclass(frozen=True)
class CurveSummary:
    """A curve's figures so far, and how many of its planned models are finished."""

    cells: list[CurveCell]
    finished: int
    planned: int
    is_model_labelled: bool
    curve: Curve
    stopped: str = ""
    """See `why_stopped`."""
    is_out_of_date: bool = False
    """Whether the data that it was measured on have changed since."""

    def as_json(self) -> dict[str, object]:
        """Return the figures and the design, as `sag curve --json` prints them."""
        return {
            "cells": [cell.as_json() for cell in self.cells],
            "model_labelled": self.is_model_labelled,
            "design": to_json(self.curve.design),
            "finished": self.finished,
            "planned": self.planned,
        }


def why_stopped(curve: Curve) -> str:
    """Return how an unfinished experiment ended, or "" while it is being trained or waits."""
    jobs = jobs_of(curve)
    if is_running(curve) or any(job.is_active for job in jobs):
        return ""
    endings = {"cancelled": "was cancelled", "failed": "failed"}
    return endings.get(jobs[-1].state, "was stopped") if jobs else "was stopped"


def qwk_over_seeds(results: Sequence[PointResult]) -> tuple[Estimate, Floats]:
    """Return the mean QWK of the total score, and its bootstrap draws.

    The resamples depend only on the questions and the seeds, so two cells' draws are paired.
    """
    return _mean_qwk([(result, result.items[WHOLE_ANSWER]) for result in results if result.items])


def _analytic_items(results: Sequence[PointResult]) -> Scored:
    return [
        (result, item)
        for result in results
        for name, item in result.items.items()
        if name != WHOLE_ANSWER
    ]


def _item_qwk(results: Sequence[PointResult]) -> Estimate:
    items = _analytic_items(results)
    return _mean_qwk(items)[0] if items else Estimate.undefined("no item scores")


def _mean_qwk(scored: Scored) -> tuple[Estimate, Floats]:
    return _resampled_mean(
        scored,
        lambda item: qwk(item.true, item.predicted),
        lambda item, seed: qwk_draws(item.true, item.predicted, seed),
        if_empty="every score is the same" if scored else "no graded test answers",
    )


def _justification_f1(results: Sequence[PointResult]) -> Estimate:
    """Return the mean F1 over seeds and analytic items, or whole answers if there are none."""
    scored = [
        (result, item)
        for result in results
        for name, item in result.items.items()
        if name != WHOLE_ANSWER or len(result.items) == 1
    ]
    return _resampled_mean(scored, _f1, _f1_draws, if_empty="no highlights")[0]


def _f1(item: ItemResult) -> float | None:
    return item.justification.f1 if item.justification and item.justification.marked else None


def _f1_draws(item: ItemResult, seed: int) -> Floats:
    shared = np.array([overlap.shared for overlap in item.justification_by_answer])
    sizes = np.array(
        [overlap.selected + overlap.marked for overlap in item.justification_by_answer]
    )
    with np.errstate(invalid="ignore"):
        return bootstrap(
            len(shared), lambda drawn: 2 * shared[drawn].sum(-1) / sizes[drawn].sum(-1), seed
        )


def _resampled_mean(
    scored: Scored,
    value_of: Callable[[ItemResult], float | None],
    draws_of: Callable[[ItemResult, int], Floats],
    *,
    if_empty: str,
) -> tuple[Estimate, Floats]:
    """Return the mean of the defined values, and its draws, which resample test answers and seeds.

    `draws_of` is given one random seed for each question, so that its items and models are
    resampled over the same answers.
    """
    values, by_seed, answers = [], defaultdict(list), 0
    questions = sorted({result.question_id for result, _ in scored})
    for result, item in scored:
        if (value := value_of(item)) is not None:
            values.append(value)
            by_seed[result.seed].append(draws_of(item, questions.index(result.question_id)))
            answers += len(item.true)
    if not values:
        return Estimate.undefined(if_empty), np.full(RESAMPLES, np.nan)
    mean = float(np.mean(values))
    with warnings.catch_warnings(action="ignore"):  # a resample may leave every value undefined
        seeds = np.array([np.nanmean(by_seed[seed], axis=0) for seed in sorted(by_seed)])
        drawn = np.random.default_rng(0).integers(len(seeds), size=seeds.shape)
        draws = np.nanmean(np.take_along_axis(seeds, drawn, axis=0), axis=0)
        if len(questions) > 1:  # see `mean_qwk` on the bias over many small questions
            draws = np.minimum(draws + mean - np.nanmean(draws), 1.0)
    return replace(Estimate.from_draws(mean, draws, answers), n=len(values)), draws


def results_by_cell(curve: Curve) -> dict[tuple[str, int], list[PointResult]]:
    """Return the finished results by (recipe, size), in the order of the design."""
    results = chain.from_iterable(load_points(curve).values())
    cells = grouped(results, lambda result: (result.recipe, result.size))
    order = sorted(cells, key=lambda cell: (curve.design.recipes.index(cell[0]), cell[1]))
    return {cell: sorted(cells[cell], key=lambda r: (r.seed, r.question_id)) for cell in order}


def summarize_curve(curve: Curve) -> CurveSummary:
    """Return the figures of each recipe at each size, from the models that are finished."""
    cells = results_by_cell(curve)
    summaries = [_summarize_cell(*cell, results) for cell, results in cells.items()]
    is_model_labelled = any(r.is_model_labelled for results in cells.values() for r in results)
    finished, planned = len(load_points(curve)), len(curve.fingerprints)
    stopped = why_stopped(curve) if finished < planned else ""
    today = data_digest(curve.dataset, curve.design.question_ids)
    is_out_of_date = bool(curve.origin and curve.origin.data_digest != today)
    return CurveSummary(
        summaries, finished, planned, is_model_labelled, curve, stopped, is_out_of_date
    )


def _summarize_cell(recipe: str, size: int, results: Sequence[PointResult]) -> CurveCell:
    of_question = grouped(results, lambda result: result.question_id)
    by_question = {name: qwk_over_seeds(found)[0] for name, found in of_question.items()}
    total, f1 = qwk_over_seeds(results)[0], _justification_f1(results)
    unscored = sum(result.no_scores.count for result in results)
    return CurveCell(recipe, size, total, _item_qwk(results), f1, by_question, unscored)
