"""The two-sided t-tests of Zeng et al.'s Table 2. Each gives p, or None where it is undefined."""

import warnings
from collections.abc import Sequence

import numpy as np

_NO_SPREAD = 1e-12
"""Values that differ by less than this differ only by rounding."""


def paired_t_test(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Return the paired t-test's p; None with under two pairs, or if all differ equally."""
    from scipy.stats import ttest_rel  # SciPy's statistics take a second to import

    if len(first) < 2 or np.ptp(np.subtract(first, second)) < _NO_SPREAD:
        return None
    return float(ttest_rel(first, second).pvalue)


def unpaired_t_test(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Return Student's t-test's p; None if a sample has under two values, or both are constant."""
    from scipy.stats import ttest_ind

    if min(len(first), len(second)) < 2 or max(np.ptp(first), np.ptp(second)) < _NO_SPREAD:
        return None
    # SciPy warns of one constant sample, which the pooled variance allows.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(ttest_ind(first, second).pvalue)
