"""How much a person gains by checking the scores that the grader is least sure of."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.analysis.quality import scored
from sag_core.analysis.scores import FEW_TEST_ANSWERS, by_question
from sag_core.metrics.estimate import Estimate, Floats, bootstrap
from sag_core.metrics.scoring import qwk_after_checking
from sag_core.store.runs import Graded, Run

_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Checked:
    share: float
    least_certain: Estimate
    at_random: Estimate
    """Each is QWK once that share of the scores is put right."""
    exact: float
    """The share of all scores that are then right, with the least certain checked."""

    def as_json(self) -> dict[str, object]:
        return {
            "checked": self.share,
            **self.least_certain.as_json("qwk"),
            **self.at_random.as_json("random_qwk"),
            "exact": self.exact,
        }


def _chances(confidence: Floats, share: float) -> Floats:
    """Each answer's chance of being checked. Equally sure ones share what is left of it."""
    ordered = np.sort(confidence)
    before, through = (np.searchsorted(ordered, confidence, side) for side in ("left", "right"))
    return np.asarray(((share * len(confidence) - before) / (through - before)).clip(0, 1))


def _resampled(columns: Floats, seed: int) -> Floats:
    return bootstrap(columns.shape[1], lambda drawn: qwk_after_checking(*columns[:, drawn]), seed)


def _mean_qwk(groups: Sequence[Floats], checked: Sequence[Floats]) -> Estimate:
    values, draws = [], []
    for seed, (group, chances) in enumerate(zip(groups, checked, strict=True)):
        columns = np.array([group[0], group[1], chances])
        if not np.isnan(value := float(qwk_after_checking(*columns))):
            values.append(value)
            resampled = _resampled(columns, seed)
            draws.append(np.where(np.isnan(resampled), value, resampled))
    if not values:
        return Estimate.undefined("every score is the same")
    return Estimate.from_draws(float(np.mean(values)), np.mean(draws, 0), sum(map(len, checked)))


def checking_curve(run: Run, question_ids: Collection[str] = ()) -> list[Checked]:
    """Mean QWK over the questions, or pooled if they have few answers. Empty with no confidence."""
    graded = [g for g in scored(run, question_ids) if g.prediction.confidence is not None]
    parts: list[list[Graded]] = list(by_question(graded).values())
    if len(graded) < FEW_TEST_ANSWERS * len(parts):
        parts = [graded]
    groups = [
        np.array([(g.answer.score, g.prediction.score, g.prediction.confidence) for g in part]).T
        for part in parts
    ]
    curve = []
    for share in _SHARES if graded else ():
        chances = [_chances(group[2], share) for group in groups]
        left_wrong = sum(
            ((g[0] != g[1]) * (1 - c)).sum() for g, c in zip(groups, chances, strict=True)
        )
        at_random = _mean_qwk(groups, [np.full(len(own), share) for own in chances])
        curve.append(
            Checked(
                share, _mean_qwk(groups, chances), at_random, float(1 - left_wrong / len(graded))
            )
        )
    return curve
