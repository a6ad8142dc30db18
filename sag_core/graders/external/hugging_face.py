"""An attached Hugging Face classifier or regressor as a grader, and what a run stores of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sag_core.errors import SagError
from sag_core.graders.base import blank_prediction
from sag_core.graders.external.hugging_face_copy import (
    NO_LIMIT,
    SAMPLE_TEXT,
    abilities_of,
    load_copy,
    most_positions,
    trying,
    write_copy,
)
from sag_core.graders.external.hugging_face_network import AttachedNetwork
from sag_core.graders.external.hugging_face_setup import ModelSetup
from sag_core.graders.external.hugging_face_source import CLASSIFIER, ModelSource
from sag_core.graders.neural.devices import to_device
from sag_core.graders.neural.grader import scale_of
from sag_core.graders.neural.linear import with_quick_layers
from sag_core.graders.neural.network import Encoded, Pooling
from sag_core.records import Answer, NoScore, Prediction, Question
from sag_core.store.database.codec import read_record, write_record
from sag_core.wording import plural

_RECORD_FILE = "attached.json"
_USUAL_LENGTH = 512
_SAMPLE = Answer("", "", SAMPLE_TEXT)


@dataclass(frozen=True)
class AttachedModel:
    """The user's setup, and what trying the model showed."""

    setup: ModelSetup
    max_length: int
    has_gradients: bool
    layers: int = 0
    """The layers whose self-attention it gives; 0 if it gives none."""
    heads: int = 0
    pooling: Pooling = "first"


class AttachedGrader:
    """Scores answers with the model's likeliest label, or with the level nearest to its number."""

    def __init__(self, network: AttachedNetwork, record: AttachedModel) -> None:
        self.network = network
        self.setup = record.setup
        network.pooling, network.heads = record.pooling, record.heads
        self.abilities = abilities_of(record.has_gradients, record.layers)

    def total(self, scores: Tensor, question: Question) -> Tensor:
        """Return [answers]: a classifier's expected score, or a regressor's score."""
        if self.setup.labels:
            return scores.softmax(-1) @ scores.new_tensor(self.setup.label_scores(question))
        output = scores[:, 0].sigmoid() if self.setup.sigmoid else scores[:, 0]
        if not self.setup.output_range:
            return output
        (lowest, highest), scale = self.setup.output_range, scale_of(question)
        return scale.lowest + (output - lowest) / (highest - lowest) * scale.width

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction | NoScore]:
        if reason := self.setup.why_ungradable(question):
            raise SagError(f"Question {question.question_id} cannot be graded: {reason}.")
        batch = [self.network.encode(question, answer) for answer in answers]
        # With a tokenizer that adds no special tokens, a blank answer is no input at all.
        readable = [encoded for encoded in batch if encoded.size]

        @torch.no_grad()
        def read(group: list[int]) -> list[Prediction | NoScore]:
            part = [readable[index] for index in group]
            rows = zip(self.network(part).scores.cpu(), part, strict=True)
            return [self._prediction(row, question, encoded.warning) for row, encoded in rows]

        found = iter(self.network.in_passes(readable, read))
        blank = blank_prediction(scale_of(question), {})
        return [next(found) if encoded.size else blank for encoded in batch]

    def notes_on(self, questions: Mapping[str, Question], answers: Sequence[Answer]) -> list[str]:
        """Return a sentence on how many of these answers lose words, if any does."""
        cut = sum(bool(self.network.encode(questions[a.question_id], a).warning) for a in answers)
        return [f"The model did not read all of {plural(cut, 'test answer')}."] if cut else []

    def _prediction(self, scores: Tensor, question: Question, caveat: str) -> Prediction | NoScore:
        value, scale = float(self.total(scores.unsqueeze(0), question)), scale_of(question)
        if not math.isfinite(value):
            return NoScore("The model's output for this answer is not a number.")
        if not self.setup.labels:
            return Prediction(scale.nearest(value), value, caveat=caveat)
        meant = self.setup.label_scores(question)
        by_level = dict.fromkeys(scale.levels, 0.0)
        for level, probability in zip(meant, scores.softmax(-1).tolist(), strict=True):
            by_level[level] += probability
        score = meant[int(scores.argmax())]
        confidence, probabilities = min(by_level[score], 1.0), tuple(by_level.values())
        return Prediction(score, value, confidence, probabilities, caveat=caveat)


def copy_model(
    source: ModelSource, setup: ModelSetup, max_length: int | None, folder: Path
) -> AttachedModel:
    """Try the model, and write it to `folder` as safetensors, with its tokenizer and setup."""
    model, tokenizer = write_copy(source, folder, setup.labels or ("LABEL_0",))
    length = _max_length(model, tokenizer, setup, max_length)
    with trying(source):
        record = _examine(AttachedNetwork(model, tokenizer, setup, length))
    write_record(folder / _RECORD_FILE, record)
    return record


def load_attached(folder: Path) -> AttachedGrader:
    """Return the grader that `copy_model` wrote, on the best device."""
    record = read_record(folder / _RECORD_FILE, AttachedModel)
    network = AttachedNetwork(*load_copy(CLASSIFIER, folder), record.setup, record.max_length)
    return AttachedGrader(to_device(with_quick_layers(network)), record)


def _max_length(model: Any, tokenizer: Any, setup: ModelSetup, wanted: int | None) -> int:
    """Return the most tokens in an input: `wanted`, or as many as tokenizer and model allow."""
    most = most_positions(model)
    if wanted is None:
        limit = int(min(most, tokenizer.model_max_length))
        return limit if limit < NO_LIMIT else _USUAL_LENGTH
    texts = len(setup.reads.split("+"))
    least = tokenizer.num_special_tokens_to_add(pair=texts == 2) + texts
    if not least <= wanted <= most:
        raise SagError(f"For this model, the max length must be from {least} to {most:,}.")
    return wanted


def _examine(network: AttachedNetwork) -> AttachedModel:
    """Find what the model can give, by running it on one answer."""
    sample = network.encode(Question("", prompt="a question", reference="a reference"), _SAMPLE)
    vectors = network.vectors(sample).unsqueeze(0).requires_grad_()
    with torch.enable_grad():
        has_gradients = network([sample], vectors).scores.requires_grad
    setup, length, config = network.setup, network.maker.max_length, network.model.config
    maps = _attention(network, sample)
    if maps is None:
        return AttachedModel(setup, length, has_gradients)
    pooling: Pooling = "first"
    if not maps.triu(1).any() or config.model_type == "xlnet":  # no token sees a later one
        pooling = "last"
    elif getattr(config, "classifier_pooling", None) == "mean":
        pooling = "mean"
    return AttachedModel(setup, length, has_gradients, len(maps), maps.shape[1], pooling)


def _attention(network: AttachedNetwork, sample: Encoded) -> Tensor | None:
    """Return [layers, heads, senders, receivers], if every layer has that for the whole input."""
    layers = network.run([sample], output_attentions=True).get("attentions") or ()
    if {layer.shape[2:] for layer in layers} != {(sample.size, sample.size)}:
        return None
    return torch.cat(layers) if len({layer.shape for layer in layers}) == 1 else None
