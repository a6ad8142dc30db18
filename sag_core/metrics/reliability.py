"""Krippendorff's alpha: the agreement among any number of people, on marks or on scores."""

from collections.abc import Sequence

import numpy as np

from sag_core.metrics.estimate import Estimate, Floats, resampled_means

Unit = tuple[int, int]
"""One word: (annotators who marked it, annotators who read it)."""


def krippendorff_alpha(answers: Sequence[Sequence[Unit]]) -> Estimate:
    """Return nominal alpha over words. It is undefined if all words, or none, are marked."""
    sums = [
        np.sum([(m * (r - m) / (r - 1), r, m, m) for m, r in units if r > 1], axis=0)
        for units in answers
        if any(r > 1 for _, r in units)
    ]
    if not sums:
        return Estimate.undefined("no answer has two annotators")
    return _alpha(np.array(sums).T, "every word has the same mark")


def alpha_of_scores(scores: Floats) -> Estimate:
    """Return interval alpha of scores that are given as [rater, answer], with NaN for none."""
    scores = scores[:, np.isfinite(scores).sum(0) > 1]
    if not scores.size:
        return Estimate.undefined("no answer has two raters")
    scores = scores - np.nanmin(scores)  # small squares lose less to rounding
    count, total, squares = (np.nansum(x, axis=0) for x in (scores >= 0, scores, scores**2))
    disagreement = (count * squares - total**2) / (count - 1)
    return _alpha(np.array([disagreement, count, total, squares]), "every score is the same")


def _alpha(by_answer: Floats, if_undefined: str) -> Estimate:
    """Return alpha with squared differences (Krippendorff 2011). Its interval resamples answers.

    A unit with m values, whose sum is s and whose squares sum to q, disagrees by
    d = (m q − s²) / (m − 1). With D, M, S and Q as the totals, alpha is 1 − (M − 1) D / (M Q − S²).
    For marks of 0 and 1, that is nominal alpha too. `by_answer` has each answer's d, m, s and q.
    """

    def alpha(disagreement: Floats, count: Floats, total: Floats, squares: Floats) -> Floats:
        spread = count * squares - total**2
        spread = np.where(spread > 1e-12 * count * squares, spread, np.nan)
        return np.asarray(1 - (count - 1) * disagreement / spread)

    answers = by_answer.shape[1]
    if np.isnan(value := float(alpha(*by_answer.sum(1)))):
        return Estimate.undefined(if_undefined, answers)
    [means] = resampled_means(by_answer)
    return Estimate.from_draws(value, alpha(*means * answers), answers)
