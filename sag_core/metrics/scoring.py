"""Measures of a grader beside QWK. Each works along the last axis, and is NaN where undefined."""

import numpy as np

from sag_core.metrics.estimate import Floats

CONFIDENCE_BINS = 10


def _over(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 1e-12, denominator, np.nan)


def _variance(values: Floats) -> Floats:
    return np.asarray(values.var(-1) * values.shape[-1] / max(1, values.shape[-1] - 1))


def pearson(human: Floats, machine: Floats) -> Floats:
    covariance = (human * machine).mean(-1) - human.mean(-1) * machine.mean(-1)
    return _over(covariance, human.std(-1) * machine.std(-1))


def smd(human: Floats, machine: Floats, spread: float | None = None) -> Floats:
    """The standardised mean difference: (mean machine − mean human) / SD of human.

    A group is given everyone's SD as `spread`, so that groups can be compared.
    """
    deviation = np.sqrt(_variance(human)) if spread is None else np.asarray(spread)
    return _over(machine.mean(-1) - human.mean(-1), deviation)


def prmse(first: Floats, second: Floats, machine: Floats) -> Floats:
    """The share of the true score's variance that the machine explains (Loukina et al. 2020).

    With e = mean((H1 − H2)²) / 2 and Ĥ their mean: 1 − (MSE(Ĥ, M) − e/2) / (Var Ĥ − e/2).
    """
    error, mean = ((first - second) ** 2).mean(-1) / 2, (first + second) / 2
    return 1 - _over(((mean - machine) ** 2).mean(-1) - error / 2, _variance(mean) - error / 2)


def confidence_bins(confidence: Floats) -> Floats:
    return np.minimum(np.floor(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)


def calibration_error(confidence: Floats, is_right: Floats) -> Floats:
    """Over ten equal bins, the gap between confidence and the share right, weighted by answers."""
    bins, gaps = confidence_bins(confidence), confidence - is_right
    by_bin = [np.abs((gaps * (bins == number)).mean(-1)) for number in range(CONFIDENCE_BINS)]
    return np.asarray(sum(by_bin))


def qwk_after_checking(human: Floats, machine: Floats, checked: Floats) -> Floats:
    """QWK once a person has put right each score with the chance `checked`.

    Means, variances and the squared error are each taken in expectation, so no draw is needed.
    """
    mean = (checked * human + (1 - checked) * machine).mean(-1)
    square = (checked * human**2 + (1 - checked) * machine**2).mean(-1)
    by_chance = human.var(-1) + square - mean**2 + (human.mean(-1) - mean) ** 2
    return 1 - _over(((1 - checked) * (human - machine) ** 2).mean(-1), by_chance)
