"""Agreement among any number of annotators on which words are marked."""

from collections.abc import Sequence

import numpy as np

from sag_core.metrics.estimate import Estimate, Floats, resampled_means

Unit = tuple[int, int]
"""One word: (annotators who marked it, annotators who read it)."""


def krippendorff_alpha(answers: Sequence[Sequence[Unit]]) -> Estimate:
    """Return nominal alpha (Krippendorff 2011) over words. Its interval resamples answers.

    For two values it is 1 − (n − 1) Σ [m (r − m) / (r − 1)] / (n₁ n₀), where n₁ and n₀ count the
    marks and the non-marks. It is undefined if all words, or none, are marked.
    """
    sums = np.array(
        [
            np.sum([(m * (r - m) / (r - 1), m, r - m) for m, r in units if r > 1], axis=0)
            for units in answers
            if any(r > 1 for _, r in units)
        ]
    )
    if not len(sums):
        return Estimate.undefined("no answer has two annotators")

    def alpha(totals: Floats) -> Floats:
        disagreement, marks, others = np.moveaxis(totals, -1, 0)
        with np.errstate(invalid="ignore"):
            return np.asarray(1 - (marks + others - 1) * disagreement / (marks * others))

    if np.isnan(value := float(alpha(sums.sum(0)))):
        return Estimate.undefined("every word has the same mark", len(sums))
    [means] = resampled_means(sums.T)
    draws = alpha(means.T * len(sums))
    return Estimate.from_draws(value, draws, len(sums))
