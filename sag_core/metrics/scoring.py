"""Measures of a grader beside QWK. Each works along the last axis, and is NaN where undefined."""

import warnings

import numpy as np

from sag_core.metrics.estimate import Floats

CONFIDENCE_BINS = 10


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Return the quotient; NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 1e-12, denominator, np.nan)


def _sample_variance(values: Floats) -> Floats:
    return np.asarray(values.var(-1) * values.shape[-1] / max(1, values.shape[-1] - 1))


def pearson(human: Floats, machine: Floats) -> Floats:
    """Return Pearson's correlation r; undefined if either set of scores is constant."""
    from scipy.stats import pearsonr  # SciPy's statistics take a second to import

    if human.shape[-1] < 2:
        return np.full(human.shape[:-1], np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of constant scores
        return np.asarray(pearsonr(human, machine, axis=-1).statistic)


def smd(human: Floats, machine: Floats, spread: float | None = None) -> Floats:
    """Return the standardised mean difference: (mean machine − mean human) / SD of human.

    A group is given everyone's SD as `spread`, so that groups can be compared. It is undefined if
    the SD is 0.
    """
    deviation = np.sqrt(_sample_variance(human)) if spread is None else np.asarray(spread)
    return _divide(machine.mean(-1) - human.mean(-1), deviation)


def prmse(first: Floats, second: Floats, machine: Floats) -> Floats:
    """Return the share of true-score variance that the machine explains (Loukina et al. 2020).

    With e = mean((H1 − H2)²) / 2 and Ĥ their mean: 1 − (MSE(Ĥ, M) − e/2) / (Var Ĥ − e/2).
    It is undefined if that denominator, the true score's variance, is not positive.
    """
    error, mean = ((first - second) ** 2).mean(-1) / 2, (first + second) / 2
    return 1 - _divide(
        ((mean - machine) ** 2).mean(-1) - error / 2, _sample_variance(mean) - error / 2
    )


def macro_f1(human: Floats, machine: Floats) -> Floats:
    """Return the mean of each score's F1, over the scores that either side gave."""
    f1, _ = _f1_by_score(human, machine)
    return np.asarray(np.nanmean(f1, axis=-1))


def weighted_f1(human: Floats, machine: Floats) -> Floats:
    """Return the mean of each score's F1, weighted by how many answers truly have that score."""
    f1, true_counts = _f1_by_score(human, machine)
    return np.asarray(np.nansum(f1 * true_counts, axis=-1) / human.shape[-1])


def _f1_by_score(human: Floats, machine: Floats) -> tuple[Floats, Floats]:
    """Return each score's F1, NaN if neither side gave it, and its count among the true scores.

    scikit-learn's `f1_score` refuses fractional scores, and takes one resample at a time.
    """
    levels = np.union1d(np.unique(human), np.unique(machine))
    shape = (*human.shape[:-1], len(levels))
    starts = np.arange(0, np.prod(shape), len(levels)).reshape(*shape[:-1], 1)
    true, given = (starts + np.searchsorted(levels, scores) for scores in (human, machine))
    true_counts, given_counts, right = (
        np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape).astype(float)
        for cells in (true, given, true[true == given])
    )
    return _divide(2 * right, true_counts + given_counts), true_counts


def confidence_bins(confidence: Floats) -> Floats:
    """Return the number, from 0, of the equal-width bin that each confidence falls in."""
    return np.minimum(np.floor(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)


def calibration_error(confidence: Floats, is_right: Floats) -> Floats:
    """Return the expected calibration error: Σ bin's share × |mean confidence − share right|."""
    bins, gaps = confidence_bins(confidence), confidence - is_right
    by_bin = [np.abs((gaps * (bins == number)).mean(-1)) for number in range(CONFIDENCE_BINS)]
    return np.asarray(sum(by_bin))


def qwk_after_checking(human: Floats, machine: Floats, checked: Floats) -> Floats:
    """Return the QWK once a person has corrected each score with the probability `checked`.

    Means, variances and the squared error are each taken in expectation, so no draw is needed. It
    is undefined when every score is the same.
    """
    mean = (checked * human + (1 - checked) * machine).mean(-1)
    square = (checked * human**2 + (1 - checked) * machine**2).mean(-1)
    by_chance = human.var(-1) + square - mean**2 + (human.mean(-1) - mean) ** 2
    return 1 - _divide(((1 - checked) * (human - machine) ** 2).mean(-1), by_chance)
