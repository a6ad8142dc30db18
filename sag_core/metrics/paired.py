"""QWKs on the same bootstrap resamples, so that any two of them have a paired difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sag_core.metrics.agreement import mean_of_kappas, qwk_along_rows
from sag_core.metrics.estimate import RESAMPLES, Estimate, Floats, Means, resampled_means, row_means

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Resampled:
    """A figure on `n` answers, with its value in each resample. NaN stands for undefined."""

    value: float
    draws: Floats
    n: int

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.draws - other.draws, min(self.n, other.n))

    def estimate(
        self, if_undefined: str, comparisons: int = 1, least_error: float = 0.0
    ) -> Estimate:
        """Return the figure with an interval, such that all of `comparisons` hold at 95% together.

        That is Bonferroni's correction. Its percentiles would rest on a handful of resamples, so
        the 95% interval's longer arm is stretched as a normal distribution's would be. The
        interval is at least as wide as that of a standard error of `least_error`.
        """
        if np.isnan(self.value):
            return Estimate.undefined(if_undefined, self.n)
        plain = Estimate.from_draws(self.value, self.draws, self.n)
        if (comparisons <= 1 and not least_error) or plain.low is None or plain.high is None:
            return plain
        longer_arm = max(self.value - plain.low, plain.high - self.value)
        error = max(longer_arm / NormalDist().inv_cdf(0.975), least_error)
        arm = error * NormalDist().inv_cdf(1 - 0.025 / max(1, comparisons))
        return replace(plain, low=self.value - arm, high=self.value + arm)


def qwk_where_known(first: Floats, second: Floats, means: Means = row_means) -> Floats:
    """Return QWK along the last axis, over the answers for which neither score is NaN."""
    is_known = np.isfinite(first + second)
    if is_known.all():
        return qwk_along_rows(first, second, means)

    def means_of_known(*columns: Floats) -> list[Floats]:
        share, *sums = means(is_known, *(is_known * column for column in columns))
        return [total / np.where(share > 0, share, np.nan) for total in sums]

    first, second = (np.where(is_known, scores, 0.0) for scores in (first, second))
    return qwk_along_rows(first, second, means_of_known)


def mean_of_defined(values: ArrayLike) -> Floats:
    """Return the mean along the first axis of the values that are not NaN; NaN if there is none."""
    if len(rows := np.asarray(values)) == 1:  # as for two raters, in each of many questions
        return np.asarray(rows[0])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=0) / np.isfinite(rows).sum(axis=0))


def qwk_over_pairs(
    first: Floats, second: Floats, groups: Sequence[Positions] | None = None
) -> Resampled:
    """Return the mean QWK over pairs of scorers. Figures on as many answers share their resamples.

    Args:
        first: Scores, whose last axis is the answers. NaN is no score.
        second: The same. The two are broadcast, and each row of the result is one pair.
        groups: The positions of each question's answers, for the mean over the questions whose
            QWK is defined. By default, all answers are pooled.
    """
    pairs = np.array(np.broadcast_arrays(first, second))
    count = int(np.isfinite(pairs.sum(0)).any(axis=tuple(range(pairs.ndim - 2))).sum())
    if not count:
        return Resampled(np.nan, np.full(RESAMPLES, np.nan), 0)
    pairs = pairs.reshape(2, -1, pairs.shape[-1])
    values, draws = [], []
    for seed, group in enumerate([np.arange(pairs.shape[-1])] if groups is None else groups):
        ours, theirs = pairs[..., group]
        if len(group) and np.isfinite(kappas := qwk_where_known(ours, theirs)).any():
            resampled = qwk_where_known(ours, theirs, partial(resampled_means, seed=seed))
            values.append(mean_of_defined(kappas))
            draws.append(mean_of_defined(resampled))
    if not values:
        return Resampled(np.nan, np.full(RESAMPLES, np.nan), count)
    value, means = mean_of_kappas(values, draws)
    return Resampled(value, means.clip(-1, 1), count)
