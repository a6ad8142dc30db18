"""Any number of graders in order of QWK, each held against the best one and against people."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Literal

import numpy as np

from sag_core.analysis.common_answers import CommonAnswers, GraderScores
from sag_core.analysis.raters import Ratings, load_ratings, positions_by_question
from sag_core.metrics.estimate import Estimate, mean_estimate
from sag_core.metrics.paired import Resampled, mean_of_defined, qwk_over_pairs, qwk_where_known

Averaging = Literal["pooled", "mean"]
"""One QWK over all answers, or the mean of the questions' QWKs."""
Outcome = Literal["above", "unclear", "below", "undefined"]
_NO_QWK = "there are no scores, or all are the same"
_FEW_ERRORS = 20
"""With fewer wrong scores, a grader's resamples vary too little, and luck would pass for a lead.

Its difference from the raters then gets at least the interval that a person's would have.
"""


def outcome_of(difference: Estimate) -> Outcome:
    """Return where a difference's interval lies against 0."""
    if difference.value is None:
        return "undefined"
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return "unclear"
    return "above" if difference.low > 0 else "below"


@dataclass(frozen=True)
class Stability:
    """How well the repeats of one grader agree with each other."""

    qwk: Estimate
    exact: Estimate
    """The chance that two repeats give an answer the same score."""
    qwk_by_repeat: list[float | None]
    """Each repeat's pooled QWK against the true scores."""

    def as_json(self) -> dict[str, object]:
        return {
            **self.qwk.as_json("qwk"),
            **self.exact.as_json("exact"),
            "qwk_by_repeat": self.qwk_by_repeat,
        }


@dataclass(frozen=True)
class Standing:
    """One grader's figures. With several repeats, each is their mean.

    `with_raters` and the two differences are pooled or means, as the leaderboard's `by` says.
    """

    grader: GraderScores
    pooled: Estimate
    mean: Estimate
    exact: Estimate
    minus_best: Estimate
    with_raters: Estimate
    """The mean QWK with each single rater."""
    minus_raters: Estimate
    """That less the raters' QWK with each other, on the same answers."""
    stability: Stability | None

    @property
    def name(self) -> str:
        return self.grader.name

    @property
    def unscored(self) -> int:
        """How many of the common answers it gave no score."""
        return int(np.isnan(self.grader.is_scored).sum())

    @property
    def calls(self) -> int | None:
        """How many calls one repeat made for these answers, if it is an expensive grader."""
        return self.grader.scores.shape[1] if self.grader.runs[0].record.call_cost else None

    @property
    def seconds(self) -> float | None:
        """How long one of its runs took, with any training; None if that is not known."""
        times = [sum(model.seconds for model in run.record.models) for run in self.grader.runs]
        return float(np.mean(times)) if all(times) else None

    def qwk(self, by: Averaging) -> Estimate:
        return self.pooled if by == "pooled" else self.mean

    def as_json(self, by: Averaging) -> dict[str, object]:
        prefix = "" if by == "pooled" else "mean_"
        return {
            "run": self.name,
            "runs": [run.name for run in self.grader.runs],
            "n": self.pooled.n,
            "unscored": self.unscored,
            **self.pooled.as_json("qwk"),
            **self.mean.as_json("mean_qwk"),
            **self.exact.as_json("exact"),
            **self.minus_best.as_json(f"{prefix}minus_best"),
            **self.with_raters.as_json(f"{prefix}qwk_with_raters"),
            **self.minus_raters.as_json(f"{prefix}minus_raters"),
            "against_best": outcome_of(self.minus_best),
            "against_raters": outcome_of(self.minus_raters),
            "stability": self.stability and self.stability.as_json(),
            "calls": self.calls,
            "seconds": self.seconds,
        }


class Leaderboard:
    """The graders of some common answers, ranked and compared by their pooled or their mean QWK.

    Every difference is paired: both sides are on the same answers, in the same resamples.
    """

    def __init__(self, common: CommonAnswers, by: Averaging = "pooled") -> None:
        self.common = common
        self.by = by
        self.questions = list(positions_by_question(common.answers).values())
        self._groups = self.questions if by == "mean" else None
        self._true = common.true_scores

    @property
    def measure(self) -> str:
        """What the graders are ranked by, such as “pooled QWK”."""
        return f"{self.by} QWK" if len(self.questions) > 1 else "QWK"

    @property
    def pairs_of_graders(self) -> int:
        """The comparisons behind naming a best grader, since any of them could have come first."""
        return comb(len(self.common.graders), 2)

    @cached_property
    def ratings(self) -> Ratings:
        return load_ratings(self.common.runs[0].dataset, self.common.answers)

    @cached_property
    def _raters(self) -> dict[Averaging, Resampled]:
        return {"pooled": self.ratings.qwk(), "mean": self.ratings.qwk(self.questions)}

    def raters_qwk(self, by: Averaging) -> Estimate:
        """Return the mean QWK over pairs of raters."""
        return self._raters[by].estimate(self.ratings.why_undefined)

    @cached_property
    def _qwks(self) -> dict[str, dict[Averaging, Resampled]]:
        """Each grader's QWKs against the true scores, by its name."""
        return {
            grader.name: {
                "pooled": qwk_over_pairs(self._true, grader.scores),
                "mean": qwk_over_pairs(self._true, grader.scores, self.questions),
            }
            for grader in self.common.graders
        }

    @cached_property
    def standings(self) -> list[Standing]:
        """Each grader's figures, the best first."""

        def rank(grader: GraderScores) -> tuple[float, str]:
            value = self._qwks[grader.name][self.by].value
            return np.inf if np.isnan(value) else -value, grader.name

        ranked = sorted(self.common.graders, key=rank)
        return [self._standing(grader, ranked[0]) for grader in ranked]

    def _standing(self, grader: GraderScores, best: GraderScores) -> Standing:
        qwks, why = self._qwks[grader.name], self.ratings.why_undefined
        hits = mean_of_defined(
            np.where(np.isnan(grader.scores), np.nan, grader.scores == self._true)
        )
        minus_best = self._qwk_beside(grader, best) - self._qwk_beside(best, grader)
        with_raters = self.ratings.qwk_with(grader.scores, self._groups)
        raters = self._raters[self.by]
        if np.isnan(grader.is_scored).any():
            raters = self.ratings.qwk(self._groups, among=grader.is_scored)
        has_few_errors = np.nansum(1 - hits) < _FEW_ERRORS
        least_error = self.ratings.error_for_a_rater(raters) if has_few_errors else 0.0
        return Standing(
            grader,
            qwks["pooled"].estimate(_NO_QWK),
            qwks["mean"].estimate(_NO_QWK),
            mean_estimate(hits[np.isfinite(hits)], if_empty=_NO_QWK),
            minus_best.estimate(_NO_QWK, self.pairs_of_graders),
            with_raters.estimate(why),
            (with_raters - raters).estimate(why, len(self.common.graders), least_error),
            self._stability(grader) if len(grader.runs) > 1 else None,
        )

    def _qwk_beside(self, grader: GraderScores, other: GraderScores) -> Resampled:
        """Return the grader's QWK on the answers that the other grader scored too."""
        if np.isfinite(other.is_scored).all():
            return self._qwks[grader.name][self.by]
        return qwk_over_pairs(self._true * other.is_scored, grader.scores, self._groups)

    def _stability(self, grader: GraderScores) -> Stability:
        repeats = Ratings.among([run.name for run in grader.runs], grader.scores)
        each = qwk_where_known(np.broadcast_to(self._true, grader.scores.shape), grader.scores)
        return Stability(
            repeats.qwk().estimate(_NO_QWK),
            repeats.exact_agreement(),
            [None if np.isnan(value) else float(value) for value in each],
        )

    def as_json(self) -> dict[str, object]:
        return {
            "by": self.by,
            "n": len(self.common.answers),
            "raters": self.ratings.as_json() | self.raters_qwk("mean").as_json("mean_qwk"),
            "graders": [standing.as_json(self.by) for standing in self.standings],
        }
