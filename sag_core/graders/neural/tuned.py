"""A detector whose encoder is fine-tuned with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sag_core.graders.neural.bert import bert_grader
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.detectors import Detector
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.network import Encoded, Output
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Question
from sag_core.text.spelling import Speller


class TunedNetwork(BertNetwork):
    """An encoder with a `Detector` as its head."""

    def __init__(self, encoder: Any, tokenizer: Any, head: Head) -> None:
        super().__init__(encoder, tokenizer, head)
        width = encoder.config.hidden_size
        self.detector = Detector(width)
        # What the states and the scores are standardised by: their means, then their deviations.
        self.of_states = nn.Buffer(torch.ones(2, width))
        self.of_scores = nn.Buffer(torch.ones(2))

    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        states, mask = self.piece_states(batch, vectors)
        found = self.detector.units((states - self.of_states[0]) / self.of_states[1]).relu()
        values = self.detector.pooled(found * mask.unsqueeze(-1))
        return Output((self.of_scores[0] + self.of_scores[1] * values).unsqueeze(1), None)


@dataclass(frozen=True)
class TunedMember:
    """A fine-tuned encoder as a member of a blend. It reads text with corrected spelling."""

    network: TunedNetwork
    speller: Speller

    def values(self, question: Question, answers: Sequence[Answer]) -> Floats:
        corrected = [Answer("", "", self.speller.corrected(answer.text)) for answer in answers]
        predictions = bert_grader(self.network).predict(question, corrected)
        return np.array([prediction.value for prediction in predictions])
