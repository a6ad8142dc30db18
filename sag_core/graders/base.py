"""What every grader offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Literal, Protocol, runtime_checkable

from sag_core.records import Answer, Prediction, Question, Scale

Ability = Literal["self-attention", "pooling-attention", "gradients", "justification"]
"""What a grader exposes beyond its score. An explanation method names the one that it needs."""

WHOLE_ANSWER = ""
"""The item name that stands for the total score."""


@dataclass(frozen=True)
class ModelFolders:
    own: Path
    common: Path
    """For files that are the same in every model of a run."""

    @property
    def scratch(self) -> Path:
        """For checkpoints. It outlives a killed training, and goes when the model is done."""
        return self.own.with_name(f"{self.own.name}-scratch")


class Grader(Protocol):
    @property
    def abilities(self) -> frozenset[Ability]: ...

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction]: ...


@runtime_checkable
class Justifier(Protocol):
    def justify(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[dict[str, tuple[float, ...]]]:
        """For each answer and analytic item, how much each word counted towards it."""
        ...


def mean_prediction(question: Question, predictions: Sequence[Prediction]) -> Prediction:
    """What the models of a cross-validated run say together about a new answer."""
    if len(predictions) == 1 or not question.scale:
        return predictions[0]
    value = fmean(prediction.value for prediction in predictions)
    score = question.scale.nearest(value)
    by_level = zip(*(prediction.probabilities for prediction in predictions), strict=False)
    probabilities = tuple(map(fmean, by_level))
    agreeing = [p.confidence for p in predictions if p.score == score and p.confidence is not None]
    confidence: float | None
    if probabilities:
        confidence = probabilities[question.scale.levels.index(score)]
    else:
        confidence = sum(agreeing) / len(predictions) if agreeing else None
    nearest = min(predictions, key=lambda p: (p.score != score, abs(p.value - value)))
    return Prediction(score, value, confidence, probabilities, nearest.item_scores)


def level_probabilities(value: float, spread: float, scale: Scale) -> tuple[float, ...]:
    """The share of a normal error around `value` that rounds to each level."""
    error = NormalDist(value, max(spread, 1e-3))
    cuts = [error.cdf((low + high) / 2) for low, high in pairwise(scale.levels)]
    return tuple(high - low for low, high in pairwise([0.0, *cuts, 1.0]))
