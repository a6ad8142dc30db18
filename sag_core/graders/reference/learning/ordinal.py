"""Gaussian process regression on intervals, by expectation propagation.

A mark says only that an answer's hidden quality, plus noise, lies between two cuts. Each mark is
replaced by the Gaussian observation that has about the same effect, all marks at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from sag_core.metrics.estimate import Floats

_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 40
_STEP = 0.7
_SETTLED = 2e-3
_LEAST_PRECISION = 1e-4

Terms = tuple[Floats, Floats]
"""The first derivative of each mark's log chance by the mean, and the second one negated."""


@dataclass(frozen=True)
class Sites:
    """The Gaussian observations that stand for the marks. Leading axes are separate processes."""

    residuals: Floats
    """Each observation less its prior mean."""
    variances: Floats
    inverse: Floats
    """The inverse of the observations' covariance."""

    def under(self, covariance: Floats) -> "Sites":
        """The same observations of values that have this prior covariance."""
        return replace(self, inverse=_inverse(covariance, self.variances))

    def held_out(self, shift: float = 0.0) -> tuple[Floats, Floats]:
        """Each site's posterior without its own observation: (mean less prior mean, variance).

        `shift` is added to the prior mean first.
        """
        precisions, residuals = _diagonal(self.inverse), self.residuals - shift
        variances = np.maximum(1 / precisions - self.variances, 0)
        return residuals - (self.inverse @ residuals[..., None])[..., 0] / precisions, variances


def fit_sites(covariance: Floats, lower: Floats, upper: Floats, noise: float) -> Sites:
    """Return the sites for values with prior mean 0 that, with this noise, lie in the bounds."""
    return propagate(
        covariance, lambda mean, variance: interval_terms(mean, variance + noise, lower, upper)[1:]
    )


def propagate(
    covariance: Floats, terms: Callable[[Floats, Floats], Terms], settled: float = _SETTLED
) -> Sites:
    """Return the sites for values with prior mean 0, once no mean moves by `settled` any more.

    `terms` takes each value's mean and variance without its own mark.
    """
    variance = _diagonal(covariance)
    mean, precision, weighted = np.zeros((3, *variance.shape))
    for done in range(_MOST_ROUNDS):
        slope, curvature = terms(mean, variance)
        # A mark that adds doubt would need a negative precision. It still moves the mean.
        wanted = np.maximum(curvature / (1 - variance * curvature), _LEAST_PRECISION)
        precision += _STEP * (wanted - precision)
        weighted += _STEP * (mean * wanted + slope * (1 + variance * wanted) - weighted)
        inverse = _inverse(covariance, 1 / precision)
        sites, before = Sites(weighted / precision, 1 / precision, inverse), mean
        mean, variance = sites.held_out()
        if done >= _FEWEST_ROUNDS and np.abs(mean - before).max(initial=0) < settled:
            break
    return sites


def interval_terms(
    mean: Floats, variance: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats, Floats]:
    """The log chance that a normal value is within the bounds, and its derivatives by the mean.

    The second derivative is negated, and so is never below zero.
    """
    deviation = np.sqrt(variance)
    low, high = (lower - mean) / deviation, (upper - mean) / deviation
    # Mirrored into the lower tail, where the normal distribution's digits are not lost.
    is_upper = low > -high
    near, far = np.where(is_upper, -low, high), np.where(is_upper, -high, low)
    log_chance = scipy.special.log_ndtr(near) + np.log1p(
        -np.exp(scipy.special.log_ndtr(far) - scipy.special.log_ndtr(near))
    )
    at_low, at_high = (
        np.exp(-(bound**2) / 2 - log_chance) / np.sqrt(2 * np.pi) for bound in (low, high)
    )
    slope = at_low - at_high
    tails = np.nan_to_num(high) * at_high - np.nan_to_num(low) * at_low
    return log_chance, slope / deviation, (slope**2 + tails) / variance


def _inverse(covariance: Floats, variances: Floats) -> Floats:
    noise = variances[..., None] * np.eye(variances.shape[-1])
    return np.asarray(np.linalg.inv(covariance + noise), float)


def _diagonal(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
