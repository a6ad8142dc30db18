"""A permutation test between two groups of people, with each person's data kept together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sag_core.metrics.estimate import RESAMPLES, Estimate, Floats

_MAX_PERMUTATIONS = 5000

Statistic = Callable[[Floats], float]
"""A function from rows of observations to a figure; NaN where that is undefined."""


@dataclass(frozen=True)
class GroupContrast:
    """A statistic in each of two groups, their difference, and its two-sided p."""

    first: Estimate
    second: Estimate
    difference: Estimate
    """Second minus first."""
    p: float | None


def _pooled(statistic: Statistic, people: Sequence[Floats]) -> float:
    """Return the statistic of these people's rows together; NaN if they have none."""
    rows = np.concatenate(people) if people else np.empty(0)
    return statistic(rows) if len(rows) else math.nan


def _draws(statistic: Statistic, people: Sequence[Floats], seed: int) -> Floats:
    drawn = np.random.default_rng(seed).integers(len(people), size=(RESAMPLES, len(people)))
    return np.array([_pooled(statistic, [people[index] for index in row]) for row in drawn])


def group_estimate(statistic: Statistic, people: Sequence[Floats]) -> Estimate:
    """Return one group's statistic, with an interval that resamples people. `n` counts them."""
    if math.isnan(value := _pooled(statistic, people)):
        return Estimate.undefined("there are too few gradings", len(people))
    return Estimate.from_draws(value, _draws(statistic, people, 0), len(people))


def contrast_groups(
    statistic: Statistic, first: Sequence[Floats], second: Sequence[Floats]
) -> GroupContrast:
    """Compare two groups by a permutation test; undefined if the statistic is so in either.

    p is the share of the ways to regroup the people, or of a sample of them if they are many, whose
    absolute difference is at least the observed one. SciPy's `permutation_test` doubles the smaller
    tail instead, and cannot leave out regroupings whose statistic is undefined.
    """
    ours, theirs = group_estimate(statistic, first), group_estimate(statistic, second)
    people = [*first, *second]
    if ours.value is None or theirs.value is None:
        return GroupContrast(
            ours, theirs, Estimate.undefined("a group has too few gradings", len(people)), None
        )

    def difference(in_first: Sequence[int]) -> float:
        rest = [person for index, person in enumerate(people) if index not in in_first]
        return _pooled(statistic, rest) - _pooled(statistic, [people[index] for index in in_first])

    permutations: list[Sequence[int]]
    if math.comb(len(people), len(first)) <= _MAX_PERMUTATIONS:
        permutations = list(combinations(range(len(people)), len(first)))
    else:
        generator = np.random.default_rng(0)
        shuffles = (generator.permutation(len(people)).tolist() for _ in range(_MAX_PERMUTATIONS))
        permutations = [range(len(first)), *(order[: len(first)] for order in shuffles)]
    observed, by_chance = theirs.value - ours.value, np.array([difference(r) for r in permutations])
    p = float(np.mean(np.abs(by_chance[np.isfinite(by_chance)]) >= abs(observed) - 1e-12))
    if min(len(first), len(second)) < 2:
        return GroupContrast(ours, theirs, Estimate(observed, len(people)), p)
    draws = _draws(statistic, second, 1) - _draws(statistic, first, 0)
    return GroupContrast(ours, theirs, Estimate.from_draws(observed, draws, len(people)), p)
