"""A language model as a grader, and what a run stores of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from sag_core.errors import NoScoreError, SagError
from sag_core.graders.base import blank_prediction
from sag_core.graders.external.hugging_face_adapter import tokenizer_folder
from sag_core.graders.external.hugging_face_copy import (
    abilities_of,
    load_copy,
    most_positions,
    trying,
    write_copy,
)
from sag_core.graders.external.hugging_face_source import CAUSAL, ModelSource
from sag_core.graders.external.language_model.examination import Examination, examine
from sag_core.graders.external.language_model.network import (
    CausalNetwork,
    EncoderDecoderNetwork,
    LanguageNetwork,
    Shortcuts,
)
from sag_core.graders.external.language_model.prompts import PromptMaker
from sag_core.graders.neural.devices import to_device
from sag_core.graders.neural.grader import scale_of
from sag_core.graders.neural.linear import with_quick_layers
from sag_core.graders.neural.network import Encoded
from sag_core.records import Answer, NoScore, Prediction, Question
from sag_core.store.database.codec import read_record, write_record

RECORD_FILE = "language_model.json"
_USUAL_MOST_TOKENS = 4096
"""The memory for attention grows with the square of the length, so more has to be asked for."""
_ANSWERS_FOR_NOTE = 8


@dataclass(frozen=True)
class LanguageModel:
    """All that is stored of an attached language model, beside its weights and tokenizer."""

    auto_class: str
    prompt: str
    attached_on: date
    max_length: int
    examination: Examination


class LanguageModelGrader:
    """Gives each answer the score that the model is likeliest to reply with."""

    def __init__(self, network: LanguageNetwork, examination: Examination) -> None:
        self.network = network
        network.shortcuts, network.heads = examination.shortcuts, examination.heads
        self.abilities = abilities_of(examination.has_gradients, examination.layers)

    def total(self, scores: Tensor, question: Question) -> Tensor:
        """Return [answers]: the expected score, given that the reply is one of the scale's."""
        levels = scale_of(question).levels
        return scores[:, : len(levels)].softmax(-1) @ torch.tensor(levels).to(scores)

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction | NoScore]:
        return [
            self._prediction(found, question) if isinstance(found, Tensor) else found
            for found in self._read(question, answers)
        ]

    def notes_on(self, questions: Mapping[str, Question], answers: Sequence[Answer]) -> list[str]:
        """Return a sentence on how far the model would reply with a score at all."""
        sample = answers[:: max(1, len(answers) // _ANSWERS_FOR_NOTE)][:_ANSWERS_FOR_NOTE]
        shares = [
            float(found.exp().sum())
            for name, question in questions.items()
            for found in self._read(question, [a for a in sample if a.question_id == name])
            if isinstance(found, Tensor) and found.isfinite().all()
        ]
        if not shares:
            return []
        note = (
            f"On {len(shares)} of the test answers, the chance that the model's reply starts with "
            f"a score of the scale is {fmean(shares):.0%} on average."
        )
        if fmean(shares) < 0.5:
            note += " It would rather write something else, so its scores may mean little."
        return [note]

    def _read(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[Tensor | Prediction | NoScore]:
        """Return each answer's log-probabilities of scores, or its result if it is not run."""
        inputs = [self._encode(question, answer) for answer in answers]
        batch = [encoded for encoded in inputs if isinstance(encoded, Encoded)]

        @torch.no_grad()
        def read(group: list[int]) -> list[Tensor]:
            return list(self.network([batch[index] for index in group]).scores.cpu())

        found = iter(self.network.in_passes(batch, read))
        return [next(found) if isinstance(one, Encoded) else one for one in inputs]

    def _encode(self, question: Question, answer: Answer) -> Encoded | Prediction | NoScore:
        if not answer.text.strip():
            return blank_prediction(scale_of(question), {})
        try:
            return self.network.encode(question, answer)
        except NoScoreError as error:
            return NoScore(error.reason)

    def _prediction(self, scores: Tensor, question: Question) -> Prediction | NoScore:
        value = float(self.total(scores.unsqueeze(0), question))
        if not math.isfinite(value):
            return NoScore("The model's output for this answer is not a number.")
        probabilities, likeliest = tuple(scores.softmax(-1).tolist()), int(scores.argmax())
        score = scale_of(question).levels[likeliest]
        return Prediction(score, value, probabilities[likeliest], probabilities)


def copy_language_model(
    source: ModelSource,
    prompt: str,
    max_length: int | None,
    questions: Sequence[Question],
    folder: Path,
) -> LanguageModel:
    """Try the model on these questions' prompts, and write it to `folder` with its setup."""
    model, tokenizer = write_copy(source, folder)
    if not tokenizer.is_fast:
        raise SagError(
            f"The tokenizer of {source.name} does not say where its tokens lie in a text, so the "
            "answer cannot be told from the prompt."
        )
    length, today = _max_length(model, tokenizer, max_length), date.today()
    with trying(source):
        network = make_network(model, tokenizer, source.auto_class, prompt, today, length)
        for question in questions:
            _check_room(network, question)
        record = LanguageModel(
            source.auto_class, prompt, today, length, examine(network, source.name)
        )
    write_record(folder / RECORD_FILE, record)
    return record


def load_language_model(folder: Path) -> LanguageModelGrader:
    """Return the grader that `copy_language_model` wrote, on the best device."""
    record = read_record(folder / RECORD_FILE, LanguageModel)
    model, tokenizer = load_copy(record.auto_class, folder)
    model = with_quick_layers(model)
    network = make_network(
        model, tokenizer, record.auto_class, record.prompt, record.attached_on, record.max_length
    )
    return LanguageModelGrader(to_device(network), record.examination)


def prompt_text(source: ModelSource, prompt: str, question: Question, answer: str) -> str:
    """Return all the text that the model would read for this answer. Its weights are not loaded."""
    from transformers import AutoTokenizer

    with trying(source):
        name = tokenizer_folder(source) or source.base or source.name
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        maker = PromptMaker(tokenizer, prompt, date.today(), source.auto_class == CAUSAL)
        return maker.text(question, answer)


def make_network(
    model: Any, tokenizer: Any, auto_class: str, prompt: str, today: date, max_length: int
) -> LanguageNetwork:
    """Return the model as a network that takes no shortcuts yet."""
    maker = PromptMaker(tokenizer, prompt, today, is_causal=auto_class == CAUSAL)
    kind = CausalNetwork if auto_class == CAUSAL else EncoderDecoderNetwork
    return kind(model, maker, max_length, Shortcuts())


def _max_length(model: Any, tokenizer: Any, wanted: int | None) -> int:
    """Return the most tokens in a prompt: `wanted`, or else as many as are usual and allowed."""
    most = most_positions(model)
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # beyond this, a token changes with the text's length
        most = rope["original_max_position_embeddings"]
    if wanted and wanted > most:
        raise SagError(f"For this model, the max length must be at most {most:,}.")
    return wanted or int(min(most, tokenizer.model_max_length, _USUAL_MOST_TOKENS))


def _check_room(network: LanguageNetwork, question: Question) -> None:
    prompt, _ = network.maker.tokens(question, "a", shares=False)
    if (length := network.length_with_reply(prompt)) > network.max_length:
        raise SagError(
            f"The prompt of question {question.question_id} has {length:,} tokens, and the max "
            f"length is {network.max_length:,}, so no answer fits. Give a shorter prompt or a "
            "greater max length, or leave that question out."
        )
