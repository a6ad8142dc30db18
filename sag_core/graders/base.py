"""The interface of a grader, its folders, and the mean of several models' predictions."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

from sag_core.records import Answer, NoScore, Prediction, Question, Scale

if TYPE_CHECKING:
    from sag_core.store.datasets import Dataset

Ability = Literal[
    "self-attention",
    "pooling-attention",
    "gradients",
    "justification",
    "quotes",
    "ideas",
    "in-place-deletion",
]
"""What a grader gives beside its score. An explanation method names the ones that it needs."""

WHOLE_ANSWER = ""
"""The item name that stands for the total score."""


@dataclass(frozen=True)
class ModelFolders:
    """Where one model's files are: its own folder, and one that its run's models share."""

    own: Path
    common: Path
    """For files that are the same in every model of a run."""
    dataset: "Dataset | None" = None
    """For an expensive grader, the data set with which it caches its replies."""

    @property
    def scratch(self) -> Path:
        """For checkpoints. It outlives a killed training, and goes when the model is done."""
        return self.own.with_name(f"{self.own.name}-scratch")

    def write_common(self, write: Callable[[Path], None]) -> None:
        """Have `write` fill the common folder, whole or not at all, unless another model has."""
        if self.common.exists():
            return
        (draft := self.own / "common").mkdir()
        write(draft)
        self.common.parent.mkdir(exist_ok=True)
        try:
            draft.rename(self.common)
        except OSError:
            if not self.common.exists():
                raise
            shutil.rmtree(draft)  # another worker was first


class Grader(Protocol):
    """A model that scores answers. A recipe's `load` returns one."""

    @property
    def abilities(self) -> frozenset[Ability]: ...

    def predict(
        self, question: Question, answers: Sequence[Answer]
    ) -> Sequence[Prediction | NoScore]:
        """Return one result for each answer, in their order."""
        ...


@runtime_checkable
class Justifier(Protocol):
    """What a grader with the ability `justification` offers as well."""

    def justify(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[dict[str, tuple[float, ...]]]:
        """Return how much each word counted towards each analytic item, for each answer."""
        ...


class DeletesInPlace(Protocol):
    """What a grader with the ability `in-place-deletion` offers as well."""

    def values_without(
        self, question: Question, answer: Answer, removals: Sequence[frozenset[int]]
    ) -> list[float]:
        """Return the answer's `value`, as from `predict`, with each set of word positions deleted.

        Deleting one word must cost no more in a long answer than in a short one.
        """
        ...


def mean_prediction(question: Question, predictions: Sequence[Prediction]) -> Prediction:
    """Return what the models of a cross-validated run say together about a new answer.

    The score is the level nearest to their mean value. With analytic items, the score and the item
    scores are one model's, so that they add up: the model that is closest to that mean.
    """
    if len(predictions) == 1 or not question.scale:
        return predictions[0]
    value = fmean(prediction.value for prediction in predictions)
    score = question.scale.nearest(value)
    nearest = min(predictions, key=lambda p: (p.score != score, abs(p.value - value)))
    if nearest.item_scores:
        score = nearest.score
    by_level = zip(*(prediction.probabilities for prediction in predictions), strict=False)
    probabilities = tuple(map(fmean, by_level))
    agreeing = [p.confidence for p in predictions if p.score == score and p.confidence is not None]
    confidence: float | None
    if probabilities:
        confidence = probabilities[question.scale.levels.index(score)]
    else:
        confidence = sum(agreeing) / len(predictions) if agreeing else None
    return replace(
        nearest, score=score, value=value, confidence=confidence, probabilities=probabilities
    )


def blank_prediction(scale: Scale, items: Mapping[str, Scale]) -> Prediction:
    """Return the prediction for an answer with no words: the lowest score, for certain."""
    certain = tuple(float(level == scale.lowest) for level in scale.levels)
    # An item's scale holds only the scores seen in training, so it may lack 0.
    item_scores = {
        name: item_scale.nearest(0) if scale.lowest else 0.0 for name, item_scale in items.items()
    }
    return Prediction(scale.lowest, scale.lowest, 1.0, certain, item_scores)
