"""Measures of a grader beside QWK. Each works along the last axis, and is NaN where undefined.

Each takes its means from `means`, so that `measure_estimate` can give it an interval.
"""

import numpy as np

from sag_core.metrics.estimate import Floats, Means, row_means

CONFIDENCE_BINS = 10


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Return the quotient; NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 1e-12, denominator, np.nan)


def _variance(mean: Floats, mean_square: Floats, count: int) -> Floats:
    """Return the sample variance. It is 0 where only rounding makes it any more."""
    variance = np.where(mean_square - mean**2 > 1e-12 * mean_square, mean_square - mean**2, 0.0)
    return variance * (count / max(1, count - 1))


def _shifted(values: Floats) -> Floats:
    """Return the values less the first, which have the same variance and smaller squares."""
    return values - values[..., :1]


def share(is_so: Floats, means: Means = row_means) -> Floats:
    """Return the share of the answers for which `is_so` is 1."""
    return means(is_so)[0]


def pearson(human: Floats, machine: Floats, means: Means = row_means) -> Floats:
    """Return Pearson's correlation r; undefined if either set of scores is constant."""
    a, b, count = _shifted(human), _shifted(machine), human.shape[-1]
    mean_a, mean_b, square_a, square_b, product = means(a, b, a**2, b**2, a * b)
    covariance = (product - mean_a * mean_b) * count / max(1, count - 1)
    variances = _variance(mean_a, square_a, count) * _variance(mean_b, square_b, count)
    return np.asarray(_divide(covariance, np.sqrt(variances)).clip(-1, 1))


def smd(
    human: Floats, machine: Floats, spread: float | None = None, means: Means = row_means
) -> Floats:
    """Return the standardised mean difference: (mean machine − mean human) / SD of human.

    A group is given everyone's SD as `spread`, so that groups can be compared. It is undefined if
    the SD is 0.
    """
    difference, mean, square = means(machine - human, _shifted(human), _shifted(human) ** 2)
    deviation = np.sqrt(_variance(mean, square, human.shape[-1])) if spread is None else spread
    return _divide(difference, np.asarray(deviation))


def prmse(ratings: Floats, machine: Floats, means: Means = row_means) -> Floats:
    """Return the share of true-score variance that the machine explains (Loukina et al. 2020).

    `ratings` has a row for each rater, with NaN for no score, and each answer needs two scores.
    With two raters, e = mean((H1 − H2)²) / 2 and Ĥ their mean, it is
    1 − (MSE(Ĥ, M) − e/2) / (Var Ĥ − e/2). With more, an answer is weighted by its number of
    raters. It is undefined if the denominator, the true score's variance, is not positive.
    """
    raters, human, count = np.isfinite(ratings).sum(0), np.nanmean(ratings, 0), machine.shape[-1]
    weight, square_weight, within, machine_error, total, squares = means(
        raters,
        raters**2,
        np.nansum((ratings - human) ** 2, 0),
        raters * (human - machine) ** 2,
        raters * _shifted(human),
        raters * _shifted(human) ** 2,
    )
    rater_error = within / (weight - 1)
    between = weight * _variance(total / weight, squares / weight, count)
    variance = _divide(
        (count - 1) * (between - rater_error), count * weight - square_weight / weight
    )
    return 1 - _divide((machine_error - rater_error) / weight, variance)


def macro_f1(human: Floats, machine: Floats, means: Means = row_means) -> Floats:
    """Return the mean of each score's F1, over the scores that either side gave."""
    f1, _ = _f1_by_score(human, machine, means)
    return np.asarray(np.nanmean(f1, axis=0))


def weighted_f1(human: Floats, machine: Floats, means: Means = row_means) -> Floats:
    """Return the mean of each score's F1, weighted by how many answers truly have that score."""
    f1, true_shares = _f1_by_score(human, machine, means)
    return np.asarray(np.nansum(f1 * true_shares, axis=0))


def _f1_by_score(human: Floats, machine: Floats, means: Means) -> tuple[Floats, Floats]:
    """Return each score's F1, NaN if neither side gave it, and its share of the true scores.

    scikit-learn's `f1_score` refuses fractional scores, and takes one resample at a time.
    """
    levels = np.union1d(human, machine)
    is_true, is_given = np.equal.outer(levels, human), np.equal.outer(levels, machine)
    true, given, right = means(is_true, is_given, is_true & is_given)
    return _divide(2 * right, true + given), true


def confidence_bins(confidence: Floats) -> Floats:
    """Return the number, from 0, of the equal-width bin that each confidence falls in."""
    return np.minimum(np.floor(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)


def calibration_error(confidence: Floats, is_right: Floats, means: Means = row_means) -> Floats:
    """Return the expected calibration error: Σ bin's share × |mean confidence − share right|."""
    bins = confidence_bins(confidence)
    [gaps] = means(np.equal.outer(np.unique(bins), bins) * (confidence - is_right))
    return np.asarray(np.abs(gaps).sum(0))
