"""Where to cut a regression's values into a scale's levels."""

import numpy as np

from sag_core.metrics.agreement import qwk
from sag_core.metrics.estimate import Floats
from sag_core.records import Scale
from trainers.common.widen_scores import stretching_line

_HALF_TRUST = 100
"""With this many answers, a cut lies midway between the even one and the fitted one."""
_FEWEST_FOR_BEST_QWK = 1000
"""With a few hundred answers, such cuts gained no QWK and gave fewer exact scores."""
_BANDWIDTH = 0.6
"""In standard deviations of the values."""
_GRID_POINTS = 200
_ROUNDS = 3


def cut_points(values: Floats, scores: Floats, scale: Scale) -> tuple[float, ...]:
    """Return the values at which each level passes to the next.

    With few answers they are nearly even. With hundreds, they give each level its true share, and
    with a thousand, the highest QWK.
    """
    levels = np.array(scale.levels)
    midpoints = (levels[:-1] + levels[1:]) / 2
    factor, shift = stretching_line(values, scores)
    even = (midpoints - shift) / factor
    shares = (scores[:, None] < midpoints).mean(0)
    if len(scores) < _FEWEST_FOR_BEST_QWK:
        fitted = np.quantile(values, shares)
    else:
        fitted = _for_best_qwk(values, scores, levels, even)
    # A level beyond all the true scores is left to the even cuts.
    cuts = np.where((shares > 0) & (shares < 1), fitted, even)
    trust = len(scores) / (len(scores) + _HALF_TRUST)
    return tuple(np.sort(trust * cuts + (1 - trust) * even).tolist())


def _for_best_qwk(values: Floats, scores: Floats, levels: Floats, cuts: Floats) -> Floats:
    """Return the cuts with the highest QWK, found from a first guess.

    QWK is 1 − squared error ÷ the squared error by chance. It is highest if each answer's expected
    score is moved away from the mean by a factor of 1 ÷ QWK, and then rounded. The expected score
    is a smooth curve here, since cuts that are searched for directly fit the noise.
    """
    midpoints = (levels[:-1] + levels[1:]) / 2
    for _ in range(_ROUNDS):  # the cuts depend on the QWK, and it on them
        agreement = qwk(scores.tolist(), levels[np.searchsorted(cuts, values)].tolist())
        if not agreement or agreement < 0:
            break
        wanted = scores.mean() + agreement * (midpoints - scores.mean())
        cuts = _values_that_expect(wanted, values, scores)
    return cuts


def _values_that_expect(wanted: Floats, values: Floats, scores: Floats) -> Floats:
    """Return the values whose expected scores are `wanted`, by a local linear regression."""
    grid = np.linspace(values.min(), values.max(), _GRID_POINTS)
    distances = (values - grid[:, None]) / (_BANDWIDTH * values.std())  # [grid, answers]
    weights = np.exp(-(distances**2) / 2) + 1e-12
    weights /= weights.sum(1, keepdims=True)
    centres = (weights * distances).sum(1)
    offsets = distances - centres[:, None]
    slopes = (weights * offsets) @ scores / (weights * offsets**2).sum(1)
    expected = np.maximum.accumulate(weights @ scores - slopes * centres)
    return np.asarray(np.interp(wanted, expected, grid))
