"""What an attached classifier or regressor reads, and what its outputs mean. It needs no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sag_core.errors import SagError
from sag_core.formats.tables.scores import label_key
from sag_core.graders.external.hugging_face_adapter import head_size
from sag_core.graders.external.hugging_face_cross_encoder import read_cross_encoder
from sag_core.graders.external.hugging_face_source import ModelSource, read_json
from sag_core.records import Question
from sag_core.wording import number, plural

READINGS = ("answer", "question+answer", "answer+question", "reference+answer", "answer+reference")
"""The answer alone, or one of the pairs of texts that a tokenizer takes."""


@dataclass(frozen=True)
class Outputs:
    """A model's outputs, as its settings files describe them."""

    labels: tuple[str, ...]
    """A classifier's labels, in the order of its outputs. Empty for a regressor."""
    is_logit: bool = False
    """Whether a regressor was trained with a sigmoid after its output."""
    is_cross_encoder: bool = False
    max_length: int | None = None
    """The tokens at which its own library cuts an input, if that is not the tokenizer's limit."""

    @property
    def usual_reading(self) -> str:
        """What it reads unless the user says otherwise. A CrossEncoder takes only pairs."""
        return "reference+answer" if self.is_cross_encoder else "answer"


@dataclass(frozen=True)
class ModelSetup:
    """How a model is put to grading."""

    reads: str = "answer"
    labels: tuple[str, ...] = ()
    """A classifier's labels, in the order of its outputs. Empty for a regressor."""
    meanings: tuple[str, ...] = ()
    """Each label's score, as a number or as one of the question's score words."""
    sigmoid: bool = False
    output_range: tuple[float, ...] = ()
    """A regressor's outputs for the lowest and the highest score. Empty if it gives the score."""

    def texts(self, question: Question, answer: str) -> list[str]:
        """Return the one or two texts that the tokenizer gets."""
        parts = {"answer": answer, "question": question.prompt, "reference": question.reference}
        return [parts[name] for name in self.reads.split("+")]

    @property
    def answer_index(self) -> int:
        """Which of `texts` is the answer."""
        return self.reads.split("+").index("answer")

    def label_scores(self, question: Question) -> list[float]:
        """Return each label's score, for a question that it can grade."""
        scores = [meant_score(meaning, question) for meaning in self.meanings]
        return [score for score in scores if score is not None]

    def why_ungradable(self, question: Question) -> str | None:
        """Return why the model cannot grade this question, or None if it can."""
        if "question" in self.reads and not question.prompt.strip():
            return "the model reads the question's text, and it has none"
        if "reference" in self.reads and not question.reference.strip():
            return "the model reads the reference answer, and it has none"
        assert question.scale
        for label, meaning in zip(self.labels, self.meanings, strict=True):
            score = meant_score(meaning, question)
            if score is None:
                example = ",".join(f"{label}=…" for label in self.labels)
                return (
                    f"the model's label “{label}” names no score on its scale, {question.scale}; "
                    f"give each label's score, as in --labels '{example}'"
                )
            if score not in question.scale.levels:
                return (
                    f"the model's label “{label}” stands for {number(score)}, which is not on its "
                    f"scale, {question.scale}; state its scale, or give that label another score"
                )
        return None


def read_outputs(source: ModelSource) -> Outputs:
    """Return the model's outputs. Raises SagError unless it gives one label or one number."""
    model, config = source.name, _adapted_config(source)
    labels, problem = _labels(model, config), config.get("problem_type")
    if found := read_cross_encoder(source, len(labels)):
        return Outputs(labels if len(labels) > 1 else (), found.has_sigmoid, True, found.max_length)
    if len(labels) == 1:
        return Outputs((), is_logit=problem == "multi_label_classification")
    if problem in ("regression", "multi_label_classification"):
        raise SagError(
            f"{model} has {len(labels)} separate outputs ({problem}), and so gives no one score. "
            "Attach a Python function that combines them."
        )
    return Outputs(labels)


def make_setup(
    outputs: Outputs, reads: str | None, labels: str | None, output_range: str | None, sigmoid: bool
) -> ModelSetup:
    """Return the setup from the user's options, such as labels "no=0,yes=2" or the range "0,1"."""
    reads = reads or outputs.usual_reading
    if outputs.labels:
        if output_range or sigmoid:
            raise SagError("The output range and the sigmoid are for a regressor, not for labels.")
        return ModelSetup(reads, outputs.labels, _meanings(outputs.labels, labels))
    if labels:
        raise SagError("This model gives a number and has no labels. Give its output range.")
    sigmoid = sigmoid or outputs.is_logit
    if not output_range:
        return ModelSetup(reads, sigmoid=sigmoid, output_range=(0.0, 1.0) if sigmoid else ())
    ends = [_number(end) for end in output_range.split(",")]
    numbers = tuple(end for end in ends if end is not None)
    if len(ends) != 2 or len(set(numbers)) != 2:
        raise SagError(
            "The output range must be two different numbers, the model's outputs for the lowest "
            f"and the highest score, as in 0,1. It is “{output_range}”."
        )
    return ModelSetup(reads, sigmoid=sigmoid, output_range=numbers)


def meant_score(meaning: str, question: Question) -> float | None:
    """Return the score that a number or one of the question's score words stands for; else None."""
    words = [label_key(word) for word in question.labels]
    if label_key(meaning) in words:
        return float(words.index(label_key(meaning)))
    return _number(meaning)


def _adapted_config(source: ModelSource) -> Mapping[str, Any]:
    """Return the config.json that describes the outputs. An adapter may bring its own head."""
    if not source.base:
        return source.config
    size = head_size(source)
    for config in (read_json(source.folder / "config.json"), source.config):
        if config and size in (None, len(_labels(source.name, config))):
            return dict(config)
    return {"num_labels": size}


def _labels(model: str, config: Mapping[str, Any]) -> tuple[str, ...]:
    try:
        if named := config.get("id2label"):
            return tuple(str(named[str(index)]) for index in range(len(named)))
        return tuple(f"LABEL_{index}" for index in range(config.get("num_labels") or 2))
    except (KeyError, TypeError) as error:
        raise SagError(f"The id2label of {model} must name the outputs 0, 1, 2 and on.") from error


def _meanings(labels: tuple[str, ...], given: str | None) -> tuple[str, ...]:
    """Return the score that the user gave each label, by name or in order, or else the label."""
    entries = [entry.strip() for entry in (given or "").split(",") if entry.strip()]
    listed = f"The model's labels are {', '.join(labels)}."
    if entries and not any("=" in entry for entry in entries):
        if len(entries) != len(labels):
            raise SagError(f"{listed} Give a score for each, not {plural(len(entries), 'score')}.")
        return tuple(entries)
    meanings: dict[str, str] = {}
    for entry in entries:
        label, _, meaning = map(str.strip, entry.rpartition("="))
        if label not in labels or not meaning:
            raise SagError(f"“{entry}” is not one of the labels, then = and its score. {listed}")
        if label in meanings:
            raise SagError(f"The label “{label}” is given a score twice.")
        meanings[label] = meaning
    return tuple(meanings.get(label, label) for label in labels)


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
