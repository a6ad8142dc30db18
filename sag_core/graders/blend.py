"""The `quick` and `ensemble` graders: members' values, added up and cut into ordered scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol, cast, runtime_checkable

import numpy as np

from sag_core.graders.base import Ability, blank_prediction
from sag_core.graders.confidence import Calibration, level_probabilities
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Prediction, Question, Scale
from sag_core.text import passage_of

_AT_ONCE = 512


class Member(Protocol):
    """One of the models whose values a blend adds up."""

    def values(self, question: Question, answers: Sequence[Answer]) -> Floats:
        """Return an unrounded score for each answer."""
        ...


@runtime_checkable
class InPlaceMember(Protocol):
    """A member that can update its value when words are deleted, without reading a whole copy."""

    def values_without(
        self, question: Question, answer: Answer, removals: Sequence[frozenset[int]]
    ) -> Floats:
        """Return the answer's value with each set of word positions deleted."""
        ...


@dataclass(frozen=True)
class Blend:
    """How members' values are weighted, summed and cut into a scale's levels."""

    weights: dict[str, float]
    """Each member's weight, by its name."""
    intercept: float
    cuts: tuple[float, ...] = ()
    """Where the sum passes from each level to the next."""
    stretch: float = 1.0
    """Score points for each unit of the sum, beyond the outer cuts."""
    spread: float = 1.0
    calibration: Calibration = field(default_factory=Calibration)

    def total(self, by_member: Mapping[str, Floats]) -> Floats:
        """Return the weighted sum of the members' values."""
        return np.asarray(
            self.intercept + sum(w * by_member[name] for name, w in self.weights.items())
        )

    def unrounded(self, totals: Floats, scale: Scale) -> Floats:
        """Return the sums in score points, so that each cut lies midway between two levels."""
        if not self.cuts:
            return np.full(len(totals), scale.lowest)
        inside = totals.clip(self.cuts[0], self.cuts[-1])
        midpoints = [(low + high) / 2 for low, high in pairwise(scale.levels)]
        return np.asarray(
            np.interp(inside, self.cuts, midpoints) + self.stretch * (totals - inside)
        )

    def predictions(self, totals: Floats, scale: Scale) -> list[Prediction]:
        predictions = []
        for value in self.unrounded(totals, scale).tolist():
            level = scale.levels.index(score := scale.nearest(value))
            chances = self.calibration.applied(
                level_probabilities(value, self.spread, scale), level
            )
            predictions.append(Prediction(score, value, chances[level], chances))
        return predictions


@dataclass(frozen=True)
class BlendGrader:
    """A grader that is a `Blend` of its members."""

    blend: Blend
    members: Mapping[str, Member]

    @property
    def abilities(self) -> frozenset[Ability]:
        is_in_place = all(isinstance(member, InPlaceMember) for member in self.members.values())
        return frozenset({"in-place-deletion"} if self.members and is_in_place else ())

    def values_without(
        self, question: Question, answer: Answer, removals: Sequence[frozenset[int]]
    ) -> list[float]:
        scale, words = question.scale, passage_of(answer, question.language).words
        assert scale
        by_member = {
            name: cast(InPlaceMember, member).values_without(question, answer, removals)
            for name, member in self.members.items()
        }
        values = self.blend.unrounded(self.blend.total(by_member), scale)
        values[[len(removed) == len(words) for removed in removals]] = scale.lowest  # a blank
        return list(values.tolist())

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction]:
        scale = question.scale
        assert scale
        nonblank = [answer for answer in answers if answer.text.strip()]
        found: list[Prediction] = []
        for start in range(0, len(nonblank), _AT_ONCE):
            part = nonblank[start : start + _AT_ONCE]
            by_member = {
                name: member.values(question, part) for name, member in self.members.items()
            }
            found += self.blend.predictions(self.blend.total(by_member), scale)
        blank = blank_prediction(scale, {})
        remaining = iter(found)
        return [next(remaining) if answer.text.strip() else blank for answer in answers]
