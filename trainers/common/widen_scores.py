"""Widening a regression's outputs, which otherwise give too few low and high scores."""

import numpy as np

from sag_core.metrics.estimate import Floats

_FEWEST_ANSWERS = 20
_MOST_STRETCH = 2.0


def stretching_line(predicted: Floats, true: Floats) -> tuple[float, float]:
    """Return (factor, shift) that give the predictions the true scores' mean and spread."""
    if len(true) < _FEWEST_ANSWERS or not predicted.std():
        return 1.0, 0.0
    factor = float(np.clip(true.std() / predicted.std(), 1.0, _MOST_STRETCH))
    return factor, float(true.mean() - factor * predicted.mean())
