"""Agreement between two sets of scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sag_core.metrics.estimate import Estimate, Floats, bootstrap

_FISHER_CLIP = 0.999


def qwk_along_rows(first: ArrayLike, second: ArrayLike) -> Floats:
    """Quadratic weighted kappa (Cohen 1968) along the last axis; NaN where undefined.

    With weights (a − b)² on the score values, kappa is 2 cov / (var₁ + var₂ + (mean₁ − mean₂)²),
    so a level that nobody used cannot shift it. It is undefined when every score is the same.
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    by_chance = a.var(-1) + b.var(-1) + (a.mean(-1) - b.mean(-1)) ** 2
    observed = ((a - b) ** 2).mean(-1)
    kappa = 1 - observed / np.where(by_chance > 1e-18, by_chance, np.nan)
    return np.asarray(kappa.round(14) + 0.0)


def qwk(first: Sequence[float], second: Sequence[float]) -> float | None:
    value = float(qwk_along_rows(first, second)) if len(first) else np.nan
    return None if np.isnan(value) else value


def qwk_draws(first: Sequence[float], second: Sequence[float], seed: int = 0) -> Floats:
    """QWK of each bootstrap resample of the answers. One seed gives the same resamples."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    return bootstrap(len(a), lambda drawn: qwk_along_rows(a[drawn], b[drawn]), seed)


def qwk_estimate(
    first: Sequence[float], second: Sequence[float], *, if_empty: str = "no graded answers"
) -> Estimate:
    if (value := qwk(first, second)) is None:
        return Estimate.undefined("every score is the same" if first else if_empty, len(first))
    return Estimate.from_draws(value, qwk_draws(first, second), len(first))


def mean_qwk(
    groups: Sequence[tuple[Sequence[float], Sequence[float]]], *, fisher: bool = False
) -> Estimate:
    """The mean over the groups whose QWK is defined; answers are resampled within each group.

    `fisher` averages arctanh(QWK), clipped at ±0.999, as the ASAP competition did.
    """
    defined = [(group, value) for group in groups if (value := qwk(*group)) is not None]
    if not defined:
        return Estimate.undefined("no question has a defined QWK")

    def average(kappas: Floats) -> Floats:
        if fisher:
            kappas = np.arctanh(kappas.clip(-_FISHER_CLIP, _FISHER_CLIP))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(kappas, axis=0) / np.isfinite(kappas).sum(axis=0))

    mean = average(np.array([value for _, value in defined]))
    draws = average(np.array([qwk_draws(*group, seed) for seed, (group, _) in enumerate(defined)]))
    if len(defined) > 1:
        # Resampling a few answers lowers each kappa, and over many groups that bias would
        # outweigh the spread, so the draws are centred on the mean.
        draws += mean - np.nanmean(draws)
    back = np.tanh if fisher else np.asarray
    count = sum(len(group[0]) for group, _ in defined)
    return Estimate.from_draws(float(back(mean)), back(draws).clip(-1, 1), count)


def confusion(
    true: Sequence[float], predicted: Sequence[float], levels: Sequence[float]
) -> list[list[int]]:
    """Counts, with a row for each true level and a column for each predicted one."""
    position = {level: index for index, level in enumerate(levels)}
    counts = [[0] * len(levels) for _ in levels]
    for row, column in zip(true, predicted, strict=True):
        counts[position[row]][position[column]] += 1
    return counts
