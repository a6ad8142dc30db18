"""Weigh the members, and choose the cut points and the confidence, on out-of-fold values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sag_core.graders.blend import Blend
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Scale
from trainers.common.confidence import fit_calibration
from trainers.common.cut_points import cut_points
from trainers.common.widen_scores import stretching_line

_PRIOR_STRENGTH = 10
"""In answers: how much evidence it takes to move a member's weight from an equal share."""
_KEPT_SHARE = 2 / 3
"""How much of their weight the other members keep beside a better one."""


def training_targets(answers: Sequence[Answer]) -> Floats:
    """Return each answer's score, or the mean of its two raters', which is easier to learn."""
    return np.array(
        [np.mean([s for s in (answer.score, answer.score2) if s is not None]) for answer in answers]
    )


def fit_blend(held_out: Mapping[str, Floats], answers: Sequence[Answer], scale: Scale) -> Blend:
    """Return the blend that best fits the scores, from each member's out-of-fold values."""
    scores, values = np.array([a.score for a in answers]), np.column_stack(list(held_out.values()))
    weights = _weights(values, training_targets(answers))
    intercept = float(scores.mean() - values.mean(0) @ weights)
    blend = Blend(dict(zip(held_out, weights.tolist(), strict=True)), intercept)
    totals = blend.total(held_out)
    stretch, _ = stretching_line(totals, scores)
    blend = replace(blend, cuts=cut_points(totals, scores, scale), stretch=stretch)
    errors = blend.unrounded(totals, scale).clip(scale.lowest, scale.highest) - scores
    # One large error is added, so that a few lucky ones do not read as certainty.
    spread = np.sqrt((errors @ errors + (scale.width / 2) ** 2) / (len(errors) + 1))
    blend = replace(blend, spread=float(spread))
    return replace(blend, calibration=fit_calibration(blend.predictions(totals, scale), answers))


def with_better_member(blend: Blend, stand_in: str, name: str) -> Blend:
    """Return the blend with the member `name` in place of a weaker one, and with more weight.

    This is for a member that is too slow to train on each fold. Its values must be in score points,
    as the cuts and the confidence stay those that were fitted with its stand-in.
    """
    others = {
        member: _KEPT_SHARE * weight
        for member, weight in blend.weights.items()
        if member != stand_in
    }
    return replace(blend, weights=others | {name: 1 - sum(others.values())})


def _weights(values: Floats, targets: Floats) -> Floats:
    """Return the least-squares weights, none of them negative, scaled to add up to 1."""
    from scipy.optimize import nnls

    count = values.shape[1]
    prior = np.full(count, 1 / count)
    strength = np.sqrt(_PRIOR_STRENGTH) * (targets.std() or 1.0)
    weights = nnls(
        np.vstack([values - values.mean(0), strength * np.eye(count)]),
        np.append(targets - targets.mean(), strength * prior),
    )[0]
    return weights / weights.sum() if weights.sum() else prior
