"""The chance that a predicted score is right."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

from sag_core.records import Scale

_NEVER_CERTAIN = 1e-4


def level_probabilities(value: float, spread: float, scale: Scale) -> tuple[float, ...]:
    """Return the share of a normal error around `value` that rounds to each level."""
    error = NormalDist(value, max(spread, 1e-3))
    cuts = [error.cdf((low + high) / 2) for low, high in pairwise(scale.levels)]
    return tuple(high - low for low, high in pairwise([0.0, *cuts, 1.0]))


def log_odds(probability: float) -> float:
    """Return the logit of a probability, which is first kept away from 0 and 1."""
    bounded = min(max(probability, _NEVER_CERTAIN), 1 - _NEVER_CERTAIN)
    return math.log(bounded / (1 - bounded))


@dataclass(frozen=True)
class Calibration:
    """Platt's scaling: a line through the log odds that a grader gives its own score."""

    slope: float = 1.0
    shift: float = 0.0

    def applied(self, chances: tuple[float, ...], chosen: int) -> tuple[float, ...]:
        """Return the chances, with the chosen level's calibrated and the rest in proportion."""
        if len(chances) == 1:
            return chances
        right = (1 + math.tanh((self.slope * log_odds(chances[chosen]) + self.shift) / 2)) / 2
        others = [
            0.0 if level == chosen else chance + 1e-12 for level, chance in enumerate(chances)
        ]
        share = (1 - right) / sum(others)
        return tuple(
            right if level == chosen else other * share for level, other in enumerate(others)
        )
