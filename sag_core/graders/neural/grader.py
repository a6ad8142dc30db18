"""A trained network as a grader: scores, confidence and the justification of each item."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from sag_core.graders.base import WHOLE_ANSWER, Ability, blank_prediction
from sag_core.graders.confidence import Calibration, level_probabilities
from sag_core.graders.neural.network import Encoded, Network
from sag_core.records import Answer, Prediction, Question, Scale
from sag_core.store.database.codec import read_record, write_record

_HEAD_FILE = "head.json"


@dataclass(frozen=True)
class Head:
    """What a network's outputs mean."""

    items: dict[str, Scale] = field(default_factory=dict)
    """The analytic items, one output each."""
    predicts_total: bool = True
    """Whether a last output is the total. If not, the total is the sum of the items."""
    classes: int = 0
    """The number of levels, where the outputs are a classifier's logits."""
    pools_by_attention: bool = False
    reads_question: bool = False
    stretch: float = 1.0
    shift: float = 0.0
    """With `stretch`, a line fitted on dev that the total's output is passed through."""
    spread: float = 0.25
    """The root mean squared error on dev, as a share of the scale."""
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def outputs(self) -> list[str]:
        return [*self.items, *([WHOLE_ANSWER] if self.predicts_total else [])]

    def total(self, scores: Tensor, scale: Scale) -> Tensor:
        """Return [answers]: the unrounded score, in score points."""
        if self.classes:
            return scores.softmax(-1) @ scores.new_tensor(scale.levels)
        if self.predicts_total:
            return scale.lowest + (self.shift + self.stretch * scores[:, -1]) * scale.width
        lowest = sum(item.lowest for item in self.items.values())
        return lowest + scores @ scores.new_tensor([item.width for item in self.items.values()])

    def save(self, folder: Path) -> None:
        write_record(folder / _HEAD_FILE, self)

    @classmethod
    def load(cls, folder: Path) -> "Head":
        return read_record(folder / _HEAD_FILE, cls)


def scale_of(question: Question) -> Scale:
    """Return the question's scale, which a neural grader's questions always have."""
    assert question.scale, "a neural run holds only questions with a scale"
    return question.scale


class HasNetwork(Protocol):
    """What a grader with the ability `gradients` or `self-attention` offers as well."""

    @property
    def network(self) -> Network: ...

    def total(self, scores: Tensor, question: Question) -> Tensor:
        """Return [answers]: the unrounded score in score points, from the network's outputs."""
        ...


class NeuralGrader:
    """A network and its `Head`, as a grader that has gradients."""

    def __init__(self, network: Network, head: Head, abilities: frozenset[Ability]) -> None:
        self.network = network
        self.head = head
        able: set[Ability] = {"gradients"}
        if head.pools_by_attention:
            able.add("justification")
        self.abilities = abilities | able

    def total(self, scores: Tensor, question: Question) -> Tensor:
        return self.head.total(scores, scale_of(question))

    def _encode(self, question: Question, answers: Sequence[Answer]) -> list[Encoded]:
        return [self.network.encode(question, answer) for answer in answers]

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction]:
        return self.predict_encoded(self._encode(question, answers), [question] * len(answers))

    def predict_encoded(
        self, batch: Sequence[Encoded], questions: Sequence[Question]
    ) -> list[Prediction]:
        @torch.no_grad()
        def read(group: list[int]) -> list[Prediction]:
            scores = self.network([batch[index] for index in group]).scores.cpu()
            return [
                self._prediction(answer_scores, scale_of(questions[index]), batch[index])
                for index, answer_scores in zip(group, scores, strict=True)
            ]

        return self.network.in_passes(batch, read)

    def justify(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[dict[str, tuple[float, ...]]]:
        batch = self._encode(question, answers)

        @torch.no_grad()
        def read(group: list[int]) -> list[dict[str, tuple[float, ...]]]:
            members = [batch[index] for index in group]
            return [
                {
                    item: encoded.passage.sum_pieces(encoded.pieces, attention)
                    for item, attention in zip(self.head.outputs, by_item, strict=True)
                }
                for encoded, by_item in zip(
                    members, self.network(members).attention.tolist(), strict=True
                )
            ]

        return self.network.in_passes(batch, read)

    def _prediction(self, scores: Tensor, scale: Scale, encoded: Encoded) -> Prediction:
        head = self.head
        if not encoded.passage.words:  # a network's guess about no text is worth nothing
            return blank_prediction(scale, head.items)
        value = float(head.total(scores.unsqueeze(0), scale))
        item_scores = {
            name: item.nearest(item.lowest + share * item.width)
            for (name, item), share in zip(head.items.items(), scores.tolist(), strict=False)
        }
        if head.classes:
            probabilities = tuple(scores.softmax(-1).tolist())
            score = scale.levels[int(scores.argmax())]
        else:
            probabilities = level_probabilities(value, head.spread * scale.width, scale)
            score = scale.nearest(value if head.predicts_total else sum(item_scores.values()))
        level = scale.levels.index(score)
        probabilities = head.calibration.applied(probabilities, level)
        return Prediction(score, value, probabilities[level], probabilities, item_scores)
