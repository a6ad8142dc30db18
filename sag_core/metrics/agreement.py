"""Agreement between two sets of scores."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sag_core.metrics.estimate import (
    Estimate,
    Floats,
    Means,
    mean_estimate,
    resampled_means,
    row_means,
)

_FISHER_CLIP = 0.999


def qwk_along_rows(first: ArrayLike, second: ArrayLike, means: Means = row_means) -> Floats:
    """Return quadratic weighted kappa (Cohen 1968) along the last axis; NaN where undefined.

    With weights (a − b)² on the score values, kappa is 2 cov / (var₁ + var₂ + (mean₁ − mean₂)²),
    so a level that nobody used cannot shift it. It is undefined when every score is the same.
    scikit-learn's `cohen_kappa_score` weights by rank instead, and refuses fractional scores.
    """
    return qwk_after_checking(first, second, 0.0, means)


def qwk_after_checking(
    human: ArrayLike, machine: ArrayLike, checked: ArrayLike, means: Means = row_means
) -> Floats:
    """Return the QWK once a person has corrected each score with the probability `checked`.

    Means, variances and the squared error are each taken in expectation, so no draw is needed. It
    is undefined when every score is the same.
    """
    origin = np.asarray(human, dtype=float)[..., :1]  # small squares lose less to rounding
    true, given, kept = human - origin, machine - origin, 1 - np.asarray(checked)
    mean_true, mean_given, squares, observed = means(
        true,
        true + kept * (given - true),
        2 * true**2 + kept * (given**2 - true**2),
        kept * (true - given) ** 2,
    )
    by_chance = squares - 2 * mean_true * mean_given
    kappa = 1 - observed / np.where(by_chance > 1e-12 * squares, by_chance, np.nan)
    return np.asarray(kappa.round(13) + 0.0)


def qwk(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Return quadratic weighted kappa; None if there are no scores or all are the same.

    `qwk_along_rows` gives the formula.
    """
    value = float(qwk_along_rows(first, second)) if len(first) else np.nan
    return None if np.isnan(value) else value


def qwk_draws(first: Sequence[float], second: Sequence[float], seed: int = 0) -> Floats:
    """Return QWK of each bootstrap resample of the answers. One seed gives the same resamples."""
    return qwk_along_rows(first, second, partial(resampled_means, seed=seed))


def qwk_estimate(
    first: Sequence[float], second: Sequence[float], *, if_empty: str = "no graded answers"
) -> Estimate:
    """Return QWK with its 95% bootstrap interval.

    `if_empty` is the reason given if there are no scores.
    """
    if (value := qwk(first, second)) is None:
        return Estimate.undefined("every score is the same" if first else if_empty, len(first))
    return Estimate.from_draws(value, qwk_draws(first, second), len(first))


def exact_agreement(true: Sequence[float], given: Sequence[float]) -> Estimate:
    """Return the share of answers that were given their true score; undefined if there are none."""
    return mean_estimate(np.equal(true, given), if_empty="no graded answers")


def mean_of_kappas(kappas: ArrayLike, draws: ArrayLike) -> tuple[float, Floats]:
    """Return the mean of several questions' kappas, and that mean for each bootstrap resample.

    `draws` has shape (questions, resamples). A resample's mean leaves out its undefined kappas.
    """
    resampled, mean = np.asarray(draws), float(np.mean(np.asarray(kappas)))
    if len(resampled) == 1:
        return mean, resampled[0]
    with np.errstate(invalid="ignore"):
        means = np.nansum(resampled, axis=0) / np.isfinite(resampled).sum(axis=0)
    # Resampling a few answers lowers each kappa, and over many questions that bias would
    # outweigh the spread, so the draws are centred on the mean.
    return mean, means + (mean - np.nanmean(means))


def mean_qwk(
    groups: Sequence[tuple[Sequence[float], Sequence[float]]], *, fisher: bool = False
) -> Estimate:
    """Return the mean over the groups whose QWK is defined, resampling answers within each.

    `fisher` averages z = arctanh(QWK), as the ASAP competition did. A perfect QWK has an infinite
    z, and the competition's clip at ±0.999 would let that one group decide the mean, so the
    Fisher-z mean is then undefined. The clip applies only to resamples.
    """
    defined = [(group, value) for group in groups if (value := qwk(*group)) is not None]
    if not defined:
        return Estimate.undefined("no question has a defined QWK")
    count = sum(len(group[0]) for group, _ in defined)
    kappas = np.array([value for _, value in defined])
    is_transformed = fisher and np.ptp(kappas) > 0  # equal kappas are their own mean
    if is_transformed and np.abs(kappas).max() > _FISHER_CLIP:
        return Estimate.undefined("a question's QWK of ±1 would swamp the Fisher-z mean", count)
    draws = np.array([qwk_draws(*group, seed) for seed, (group, _) in enumerate(defined)])
    if not is_transformed:
        mean, means = mean_of_kappas(kappas, draws)
        return Estimate.from_draws(mean, means.clip(-1, 1), count)
    z, z_draws = mean_of_kappas(
        np.arctanh(kappas), np.arctanh(draws.clip(-_FISHER_CLIP, _FISHER_CLIP))
    )
    return Estimate.from_draws(np.tanh(z), np.tanh(z_draws), count)


def confusion(
    true: Sequence[float], predicted: Sequence[float], levels: Sequence[float]
) -> list[list[int]]:
    """Return the confusion matrix, with a row a true level and a column a predicted one."""
    counts = Counter(zip(true, predicted, strict=True))
    return [[counts[row, column] for column in levels] for row in levels]
