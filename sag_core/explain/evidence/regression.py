"""The statistics behind learning: many logistic regressions at once, and a test for a pattern."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sag_core.explain.evidence.features import Table
from sag_core.metrics.estimate import Floats

_STEPS = 16


def sigmoid(log_odds: NDArray[np.floating]) -> Floats:
    """Return the chances that have these log-odds."""
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def fit_logistic(table: Table, labels: Table, weights: Table, offsets: Table) -> Table:
    """Return coefficients [features, regressions], each with a standard normal prior.

    `labels`, `weights` and `offsets` are [rows, regressions]. A row's weight is from 0 to 1, and
    its offset is its log-odds before learning. scikit-learn takes no offsets, and would start anew
    for each regression. Here all take Newton steps under one bound on the curvature (Böhning and
    Lindsay 1988), which depends on no label.
    """
    from scipy.linalg import cho_factor, cho_solve  # slow to import, and often not needed

    if 2 * len(table) < table.shape[1]:  # the solution lies in the span of the rows
        basis, reduced = np.linalg.qr(table.T)
        return np.asarray(basis @ fit_logistic(reduced.T, labels, weights, offsets))
    curvature = cho_factor(table.T @ table / 4 + np.eye(table.shape[1], dtype=np.float32))
    coefficients = np.zeros((table.shape[1], labels.shape[1]), np.float32)
    for _ in range(_STEPS):
        errors = weights * (labels - sigmoid(offsets + table @ coefficients).astype(np.float32))
        coefficients += cho_solve(curvature, table.T @ errors - coefficients, check_finite=False)
    return coefficients


def pattern_scores(
    tables: Sequence[Table], labels: Sequence[Table], subsets: NDArray[np.bool_]
) -> list[float]:
    """Return a z-score for each subset of answers: do they agree on the kind of word to mark?

    Each answer gives a direction, from its unmarked words to its marked ones. Under random marks
    the directions are unrelated, and the score is near 0. `subsets` is [answers, subsets].
    """
    marks = [y - y.mean() for y in labels]
    # Random spans cover an answer's middle more often than its ends, which is no pattern.
    middles = [-np.abs(np.linspace(-1, 1, len(y))) for y in labels]
    middles = [middle - middle.mean() for middle in middles]
    to_marks = np.array([y @ table for y, table in zip(marks, tables, strict=True)])
    to_middle = np.array([m @ table for m, table in zip(middles, tables, strict=True)], np.float32)
    sums = np.array([(m @ y, m @ m) for m, y in zip(middles, marks, strict=True)])
    has_contrast = np.array([np.ptp(y) > 0 for y in labels])
    scores = []
    for subset in subsets.T & has_contrast:
        along, spread = sums[subset].sum(0).tolist()
        directions = to_marks[subset] - along / (spread or 1) * to_middle[subset]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-9)
        count, size = directions.shape
        # The sums over pairs of answers, of their cosines and of the squares, without the pairs.
        products = directions @ directions.T if count < size else directions.T @ directions
        cosines = np.square(directions.sum(0)).sum() - count
        squares = np.square(products).sum() - count
        scores.append(float(cosines / np.sqrt(2 * max(squares, 1e-3))))
    return scores
