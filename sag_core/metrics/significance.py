"""The two-sided t-tests of Zeng et al.'s Table 2. Each gives p, or None where it is undefined."""

from collections.abc import Sequence

import numpy as np


def _two_sided(difference: float, variance: float, degrees_of_freedom: int) -> float | None:
    from scipy.special import stdtr

    if variance < 1e-24:
        return None
    return float(2 * stdtr(degrees_of_freedom, -abs(difference) / np.sqrt(variance)))


def paired_t_test(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Undefined with fewer than two pairs, or when all pairs differ by the same amount."""
    differences = np.subtract(first, second)
    if (n := len(differences)) < 2:
        return None
    return _two_sided(float(differences.mean()), float(differences.var(ddof=1)) / n, n - 1)


def unpaired_t_test(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Student's, with a pooled variance. Undefined if a sample has under two values."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if min(len(a), len(b)) < 2:
        return None
    degrees = len(a) + len(b) - 2
    pooled = (len(a) * a.var() + len(b) * b.var()) / degrees
    return _two_sided(float(a.mean() - b.mean()), pooled * (1 / len(a) + 1 / len(b)), degrees)
