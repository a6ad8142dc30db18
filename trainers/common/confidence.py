"""Calibrate a grader's confidence on answers that it did not train on."""

from collections.abc import Sequence

import numpy as np

from sag_core.graders.confidence import Calibration, log_odds
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Prediction

_PRIOR_STRENGTH = 2.0
"""The penalty on changing the confidence, so that a few answers cannot move it far."""


def fit_calibration(predictions: Sequence[Prediction], answers: Sequence[Answer]) -> Calibration:
    """Return Platt's scaling, fitted to whether each prediction was right."""
    from scipy.optimize import minimize

    outcomes = [
        (log_odds(prediction.confidence or 0.0), prediction.score == answer.score)
        for prediction, answer in zip(predictions, answers, strict=True)
        if answer.text.strip()
    ]
    if not outcomes:
        return Calibration()
    odds, is_right = np.array(outcomes).T
    # Platt's targets: however many were right, the next may not be.
    right, wrong = is_right.sum(), len(is_right) - is_right.sum()
    targets = np.where(is_right, (right + 1) / (right + 2), 1 / (wrong + 2))

    def loss(line: Floats) -> float:
        scaled = line[0] * odds + line[1]
        cross_entropy = (np.logaddexp(0, scaled) - targets * scaled).sum()
        return float(cross_entropy + _PRIOR_STRENGTH / 2 * ((line[0] - 1) ** 2 + line[1] ** 2))

    slope, shift = minimize(loss, [1.0, 0.0], bounds=[(0.05, None), (None, None)]).x
    return Calibration(float(slope), float(shift))
