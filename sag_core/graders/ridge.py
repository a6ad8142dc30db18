"""The `rubric-ridge` grader: a linear model of how closely each step of the rubric is matched."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from sag_core.graders.base import WHOLE_ANSWER, Ability, blank_prediction
from sag_core.graders.confidence import Calibration, level_probabilities
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Prediction, Question, Scale
from sag_core.rubric import Cue, find_cues, get_matcher, word_signal
from sag_core.store.database.codec import read_record, write_record
from sag_core.text import passage_of

_LOOSEST = 0.3
"""A match counts for more from this similarity up to 1. A negated one stays below it."""
_WEIGHT_OF_THE_SUM = 2.0
"""Scales up the sum of the steps, so that the ridge penalises the rubric's own points least."""
_MODEL_FILE = "ridge.json"


def _cues(question: Question, answer: Answer, matcher: str) -> list[Cue]:
    passage = passage_of(answer, question.language)
    cues = find_cues(passage, question.rubric, get_matcher(matcher, question.language), _LOOSEST)
    return [cue for cue in cues if not cue.lacks_number]


def _closeness(similarity: float) -> float:
    return max(0.0, (similarity - _LOOSEST) / (1 - _LOOSEST))


def rubric_features(question: Question, answers: Sequence[Answer], matcher: str) -> Floats:
    """Return [answers, steps + 1]: each step's points times its match's closeness, and the sum."""
    steps = list(dict.fromkeys((row.item_name, row.step) for row in question.rubric.rows))
    unit = max(abs(row.points) for row in question.rubric.rows) or 1.0
    earned = np.zeros((len(answers), len(steps)))
    for row, answer in zip(earned, answers, strict=True):
        for cue in _cues(question, answer, matcher):
            step = steps.index((cue.item, cue.row.step))
            row[step] = max(row[step], cue.row.points / unit * _closeness(cue.similarity), key=abs)
    return np.column_stack([earned, _WEIGHT_OF_THE_SUM * earned.sum(1)])


@dataclass(frozen=True)
class Line:
    """A linear model from `rubric_features` to an item's score, or to the total."""

    scale: Scale
    weights: tuple[float, ...]
    intercept: float

    def values(self, features: Floats) -> Floats:
        return np.asarray(features @ np.array(self.weights) + self.intercept)


@dataclass(frozen=True)
class RubricMember:
    """A linear model of `rubric_features`, as a member of a blend."""

    matcher: str
    weights: tuple[float, ...]
    intercept: float

    def values(self, question: Question, answers: Sequence[Answer]) -> Floats:
        features = rubric_features(question, answers, self.matcher)
        return np.asarray(features @ np.array(self.weights) + self.intercept)


@dataclass(frozen=True)
class RidgeGrader:
    """A grader with a linear model for each analytic item, and for the total."""

    matcher: str
    items: dict[str, Line]
    total: Line | None
    """None where the total is the sum of the items."""
    spread: float = 1.0
    """The root mean squared error on dev, in score points."""
    calibration: Calibration = field(default_factory=Calibration)

    abilities: ClassVar[frozenset[Ability]] = frozenset({"justification"})

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction]:
        scale = question.scale
        assert scale
        predictions = []
        for answer, row in zip(
            answers, rubric_features(question, answers, self.matcher), strict=True
        ):
            if not answer.text.strip():
                items = {item: line.scale for item, line in self.items.items()}
                predictions.append(blank_prediction(scale, items))
                continue
            values = {item: float(line.values(row)) for item, line in self.items.items()}
            value = float(self.total.values(row)) if self.total else sum(values.values())
            item_scores = {
                item: self.items[item].scale.nearest(value) for item, value in values.items()
            }
            score = scale.nearest(value if self.total else sum(item_scores.values()))
            level = scale.levels.index(score)
            chances = self.calibration.applied(
                level_probabilities(value, self.spread, scale), level
            )
            predictions.append(Prediction(score, value, chances[level], chances, item_scores))
        return predictions

    def justify(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[dict[str, tuple[float, ...]]]:
        justifications = []
        for answer in answers:
            passage = passage_of(answer, question.language)
            cues = _cues(question, answer, self.matcher)
            signals = {
                item: word_signal(
                    passage, (cue for cue in cues if item in (WHOLE_ANSWER, cue.item))
                )
                for item in (*question.rubric.items, WHOLE_ANSWER)
            }
            justifications.append(
                {i: tuple(map(_closeness, signal)) for i, signal in signals.items()}
            )
        return justifications

    def save(self, folder: Path) -> None:
        write_record(folder / _MODEL_FILE, self)

    @classmethod
    def load(cls, folder: Path) -> "RidgeGrader":
        return read_record(folder / _MODEL_FILE, cls)
