"""Fit the n-gram kernel: with equal features, then with more weight on the important ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sag_core.graders.ngrams import (
    BLOCK,
    NgramRidge,
    gaussian_kernel,
    hashed_features,
    only_columns,
)
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Question
from trainers.common.out_of_fold import Positions, out_of_fold

_PENALTY = 0.25
_SHARPNESS = 0.7
"""Over the mean squared distance between two answers."""
_IMPORTANT_FEATURES = 2000


def fit_ngrams(
    question: Question, answers: Sequence[Answer], targets: Floats
) -> tuple[NgramRidge, Floats]:
    """Return the model, and each answer's value from a model that did not see its score."""
    hashed = hashed_features(question, answers)
    seen, counts = np.unique(hashed.indices, return_counts=True)
    columns = seen[counts > 1].astype(np.int64)
    features = only_columns(hashed, columns)
    # Each kind of feature gets the same total weight, however many of it an answer has.
    per_answer = np.bincount(columns // BLOCK, counts[counts > 1], 3) / len(answers)
    even = 1 / 3 / per_answer[columns // BLOCK]
    products = (features.multiply(even.astype(np.float32)).tocsr() @ features.T).toarray()
    lengths = np.sqrt([len(answer.text) for answer in answers])

    def reweighted(train: Positions) -> tuple[Floats, Floats]:
        """Return the features' weights, and all answers' inner products under them."""
        coefficients = _solve(_kernel(products)[0], train, targets)
        importance = _importance(features[train], targets[train], lengths[train], coefficients)
        top = np.argsort(-importance, kind="stable")[:_IMPORTANT_FEATURES]
        dense = features[:, top].toarray() * np.sqrt(importance[top], dtype=np.float32)
        size = float(np.square(dense).sum()) / len(answers) or 1.0
        weights = even.copy()
        weights[top] += importance[top] / size
        return weights, products + dense @ dense.T / size

    def held_out(train: Positions, test: Positions) -> Floats:
        kernel = _kernel(reweighted(train)[1])[0]
        by_kernel = kernel[np.ix_(test, train)] @ _solve(kernel, train, targets)
        return np.asarray(targets[train].mean() + by_kernel)

    everyone = np.arange(len(answers))
    weights, final_products = reweighted(everyone)
    kernel, sharpness = _kernel(final_products)
    coefficients = _solve(kernel, everyone, targets)
    model = NgramRidge(columns, weights, features, coefficients, sharpness, float(targets.mean()))
    return model, out_of_fold(targets, held_out)


def _kernel(products: Floats) -> tuple[Floats, float]:
    squares = products.diagonal()
    sharpness = _SHARPNESS / max(float(2 * (squares.mean() - products.mean())), 1e-3)
    return gaussian_kernel(products, squares, squares, sharpness), sharpness


def _solve(kernel: Floats, train: Positions, targets: Floats) -> Floats:
    from scipy.linalg import solve

    penalised = kernel[np.ix_(train, train)] + _PENALTY * np.eye(len(train), dtype=kernel.dtype)
    centred = (targets[train] - targets[train].mean()).astype(kernel.dtype)
    return np.asarray(solve(penalised, centred, assume_a="pos"), dtype=float)


def _importance(
    features: NDArray[np.float32], targets: Floats, lengths: Floats, coefficients: Floats
) -> Floats:
    """Return each feature's correlation with what length leaves open, times its ridge weight."""
    by_length = np.column_stack([np.ones(len(lengths)), lengths])
    unexplained = targets - by_length @ np.linalg.lstsq(by_length, targets)[0]
    share = np.asarray(features.mean(0)).ravel().clip(0, 1)
    correlation = np.abs(features.T @ unexplained) / np.sqrt(share * (1 - share) + 2e-3)
    return np.asarray(correlation * np.abs(features.T @ coefficients))
