"""Predictions for training answers from models that did not see them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sag_core.metrics.estimate import Floats

Positions = NDArray[np.int64]
_FOLDS = 5


def out_of_fold(targets: Floats, held_out: Callable[[Positions, Positions], Floats]) -> Floats:
    """Return each answer's value from `held_out(train, test)`, which gives the values of `test`.

    Each fold has the same mix of scores.
    """
    folds = np.argsort(np.argsort(targets, kind="stable")) % _FOLDS
    values = np.zeros(len(targets))
    for fold in np.unique(folds):
        values[folds == fold] = held_out(
            np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        )
    return values
