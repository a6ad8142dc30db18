"""A learning curve's results: Tables 1 and 2 and Figure 4 of Wang et al."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.graders.base import WHOLE_ANSWER
from sag_core.metrics.agreement import qwk, qwk_draws
from sag_core.metrics.estimate import RESAMPLES, Estimate, clustered_mean
from sag_core.store.curves import Curve, ItemResult, PointResult, load_points


@dataclass(frozen=True)
class CurveCell:
    recipe: str
    size: int
    qwk: Estimate
    """The mean over analytic items, or questions where there are none, and over seeds."""
    justification_f1: Estimate
    by_question: dict[str, Estimate]

    def as_json(self) -> dict[str, object]:
        return {
            "recipe": self.recipe,
            "size": self.size,
            "n": self.qwk.n,
            **self.qwk.as_json("qwk"),
            **self.justification_f1.as_json("justification_f1"),
            "questions": [
                {"question_id": name, **estimate.as_json("qwk")}
                for name, estimate in self.by_question.items()
            ],
        }


@dataclass(frozen=True)
class CurveSummary:
    cells: list[CurveCell]
    finished: int
    planned: int
    is_model_labelled: bool


def _items(result: PointResult) -> list[tuple[str, ItemResult]]:
    analytic = [(item, found) for item, found in result.items.items() if item != WHOLE_ANSWER]
    return analytic or list(result.items.items())


def qwk_over_seeds(results: Sequence[PointResult]) -> tuple[Estimate, np.ndarray]:
    """The mean QWK and its bootstrap draws, which resample both test answers and seeds.

    The resamples depend only on the question and the seeds, so two cells' draws are paired.
    """
    values, by_seed = [], defaultdict(list)
    questions = sorted({result.question_id for result in results})
    for result in results:
        for _, item in _items(result):
            if (value := qwk(item.true, item.predicted)) is not None:
                values.append(value)
                resampling = questions.index(result.question_id)
                by_seed[result.seed].append(qwk_draws(item.true, item.predicted, resampling))
    if not values:
        return Estimate.undefined("every score is the same"), np.full(RESAMPLES, np.nan)
    with warnings.catch_warnings(action="ignore"):  # a resample may leave every QWK undefined
        seeds = np.array([np.nanmean(by_seed[seed], axis=0) for seed in sorted(by_seed)])
        drawn = np.random.default_rng(0).integers(len(seeds), size=seeds.shape)
        draws = np.nanmean(np.take_along_axis(seeds, drawn, axis=0), axis=0)
    return Estimate.from_draws(float(np.mean(values)), draws, len(values)), draws


def _justification_f1(results: Sequence[PointResult]) -> Estimate:
    found = [
        (item.justification.f1, result.seed, (result.question_id, name))
        for result in results
        for name, item in _items(result)
        if item.justification and item.justification.marked
    ]
    seeds, items = [seed for _, seed, _ in found], [item for _, _, item in found]
    return clustered_mean([f1 for f1, _, _ in found], seeds, items, if_empty="no highlights")


def results_by_cell(curve: Curve) -> dict[tuple[str, int], list[PointResult]]:
    cells = defaultdict(list)
    for results in load_points(curve).values():
        for result in results:
            cells[result.recipe, result.size].append(result)
    order = sorted(cells, key=lambda cell: (curve.design.recipes.index(cell[0]), cell[1]))
    return {cell: sorted(cells[cell], key=lambda r: (r.seed, r.question_id)) for cell in order}


def summarize_curve(curve: Curve) -> CurveSummary:
    cells = results_by_cell(curve)
    return CurveSummary(
        [
            CurveCell(
                recipe,
                size,
                qwk_over_seeds(results)[0],
                _justification_f1(results),
                {
                    name: qwk_over_seeds([r for r in results if r.question_id == name])[0]
                    for name in dict.fromkeys(result.question_id for result in results)
                },
            )
            for (recipe, size), results in cells.items()
        ],
        len(load_points(curve)),
        len(curve.fingerprints),
        any(result.is_model_labelled for results in cells.values() for result in results),
    )
