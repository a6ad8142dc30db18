"""Attach a Hugging Face classifier, regressor or language model that was trained elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.graders.external.hugging_face_cross_encoder import read_cross_encoder
from sag_core.graders.external.hugging_face_setup import (
    READINGS,
    ModelSetup,
    make_setup,
    read_outputs,
)
from sag_core.graders.external.hugging_face_source import ModelSource, read_source
from sag_core.graders.external.language_model.template import check_prompt
from sag_core.graders.external.llm.prompt import DEFAULT_PROMPT
from sag_core.graders.neural.pretrained import encoder_shape
from sag_core.options import Option
from sag_core.progress import Progress
from sag_core.records import Answer, Question
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData, encoder_name
from sag_core.wording import number

if TYPE_CHECKING:
    from sag_core.graders.external.hugging_face import AttachedModel
    from sag_core.graders.external.language_model.examination import Examination

_SECONDS_TO_COPY = 15
_FOR_CLASSIFIERS = ("reads", "labels", "output_range", "sigmoid")


class AttachedModelTrainer(Trainer):
    """Your own Hugging Face classifier, regressor or language model. The run keeps a copy of it."""

    needs_scores = False
    options = frozenset(
        {
            Option(
                "model",
                str,
                "The folder or the Hugging Face name of a classifier, a regressor, a CrossEncoder, "
                "a language model or a PEFT adapter.",
            ),
            Option(
                "base",
                str,
                "The folder or the name of the model that an adapter changes; by default, the one "
                "beside it or the one that it names.",
            ),
            Option(
                "prompt",
                str,
                "A language model's instructions, in which {question}, {references}, {rubric} and "
                "{scale} are filled in. With {answer} too, nothing else is added to them.",
                is_long=True,
            ),
            Option(
                "reads",
                str,
                "The text or the pair of texts that a classifier or regressor was trained on; by "
                "default answer, and reference+answer for a CrossEncoder.",
                choices=READINGS,
            ),
            Option(
                "labels",
                str,
                "The score of each of a classifier's labels, as in LABEL_0=0,LABEL_1=2. Labels "
                "that are numbers or the question's own score words need none.",
            ),
            Option(
                "output_range",
                str,
                "A regressor's outputs for the lowest and the highest score, as in 0,1. By "
                "default its output is the score.",
            ),
            Option("sigmoid", bool, "Pass a regressor's output through a sigmoid.", default=False),
            Option(
                "max_length",
                int,
                "The most tokens that the model reads. A classifier's longer input is cut, and a "
                "language model gives it no score.",
                is_positive=True,
            ),
        }
    )

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        source = _source(settings)
        return (
            None if source.is_language_model else _setup(source, settings).why_ungradable(question)
        )

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        source = _source(settings)
        options = {**settings.own_options, "model": source.name, "base": source.base}
        if source.is_language_model:
            options["prompt"] = _prompt(source, settings)
            unused = [*_FOR_CLASSIFIERS]
        else:
            outputs = read_outputs(source)
            options["reads"] = _setup(source, settings).reads
            options["sigmoid"] |= outputs.is_cross_encoder and outputs.is_logit
            options["max_length"] = options["max_length"] or outputs.max_length
            unused = ["prompt"]
        unused += [] if source.base else ["base"]
        used = {name: value for name, value in options.items() if name not in unused}
        return replace(settings, own_options=used)

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        source = _source(settings)
        shape = encoder_shape(source.base or source.name)
        halves = 2 if source.config.get("is_encoder_decoder") else 1
        weights = halves * shape.layers * shape.layer_weights + shape.table_weights
        precision = source.config.get("dtype") or source.config.get("torch_dtype")
        is_half = precision in ("bfloat16", "float16") and not source.base
        return Cost(_SECONDS_TO_COPY, (2 if is_half else 4) * weights)

    def prompt_for(
        self, settings: TrainSettings, training_data: TrainingData, dataset: Dataset, answer: Answer
    ) -> str:
        from sag_core.graders.external.language_model.grader import prompt_text

        if not (source := _source(settings)).is_language_model:
            raise SagError(f"{source.name} is a classifier or regressor, and reads no prompt.")
        question = training_data.questions[answer.question_id]
        return prompt_text(source, _prompt(source, settings), question, answer.text)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        from sag_core.graders.external.hugging_face import copy_model
        from sag_core.graders.external.language_model.grader import copy_language_model

        source, wanted = _source(settings), settings.own_options["max_length"]
        progress.step(0, f"loading {source.name}")
        notes = [f"The adapter was merged into its base, {source.base}."] if source.base else []
        if source.is_language_model:
            prompt, questions = _prompt(source, settings), list(training_data.questions.values())
            record = copy_language_model(source, prompt, wanted, questions, folders.own)
            notes += [
                "Its score is the one that it is likeliest to reply with. The confidence is that "
                "reply's probability among the scale's scores, and is not calibrated.",
                f"The model reads {record.max_length:,} tokens at most, with the prompt. A longer "
                "answer gets no score.",
            ]
            return _fit(record.examination, record.max_length, notes)
        setup = _setup(source, settings)
        found = copy_model(source, setup, wanted, folders.own)
        if "+" in setup.reads:
            notes.append(
                f"It reads a pair of texts: the {setup.reads.replace('+', ', then the ')}."
            )
        cut = "the longer text of a pair" if "+" in setup.reads else "an answer"
        notes += [
            _describe_outputs(setup),
            f"The model reads {found.max_length:,} tokens at most. Beyond that, {cut} is cut.",
        ]
        return _fit(found, found.max_length, notes)

    def load(self, folders: ModelFolders) -> Grader:
        from sag_core.graders.external.hugging_face import load_attached
        from sag_core.graders.external.language_model.grader import RECORD_FILE, load_language_model

        if (folders.own / RECORD_FILE).exists():
            return load_language_model(folders.own)
        return load_attached(folders.own)


def _source(settings: TrainSettings) -> ModelSource:
    name, base = ((settings.own_options.get(key) or "").strip() for key in ("model", "base"))
    if not name:
        raise SagError("Give the model's folder, or its name on Hugging Face.")
    return read_source(encoder_name(name), encoder_name(base) if base else None)


def _prompt(source: ModelSource, settings: TrainSettings) -> str:
    """Return a language model's prompt. Raises SagError for the options of a classifier."""
    options = settings.own_options
    read_cross_encoder(source, 1)  # it refuses a language model that was saved as one
    if given := [name for name in _FOR_CLASSIFIERS if options.get(name)]:
        raise SagError(
            f"{source.name} is a language model, and takes no “{given[0].replace('_', ' ')}” "
            "setting. It reads a prompt, and replies with a score of the scale."
        )
    prompt: str = DEFAULT_PROMPT if options.get("prompt") is None else options["prompt"]
    check_prompt(prompt)
    return prompt


def _setup(source: ModelSource, settings: TrainSettings) -> ModelSetup:
    """Return a classifier's or regressor's setup. Raises SagError if it was given a prompt."""
    options = settings.own_options
    if options.get("prompt") is not None:
        raise SagError(
            f"{source.name} is a classifier or regressor, and takes no prompt. A prompt is for a "
            "language model with no classifier head."
        )
    return make_setup(read_outputs(source), *(options[name] for name in _FOR_CLASSIFIERS))


def _fit(found: "AttachedModel | Examination", max_length: int, notes: list[str]) -> Fit:
    """Return the notes, with what trying the model showed."""
    from sag_core.graders.neural.devices import device_notes

    chosen: dict[str, int | float | str] = {"max length": max_length}
    if found.layers:
        chosen |= {"layers": found.layers, "heads": found.heads}
    else:
        notes.append("This kind of model gives no attention between all of an input's tokens.")
    if not found.has_gradients:
        notes.append("This kind of model gives no gradients for its input vectors.")
    return Fit(chosen, (*notes, *device_notes()))


def _describe_outputs(setup: ModelSetup) -> str:
    if setup.labels:
        pairs = zip(setup.labels, setup.meanings, strict=True)
        return f"Its labels stand for these scores: {', '.join(map(' = '.join, pairs))}."
    output = "The sigmoid of its output" if setup.sigmoid else "Its output"
    if not setup.output_range:
        return (
            f"{output} is taken as the score. If it learnt 0 to 1, give that output range; if it "
            "is a logit, ask for the sigmoid."
        )
    lowest, highest = map(number, setup.output_range)
    return f"{output} is {lowest} for the lowest score and {highest} for the highest."


TRAINER = AttachedModelTrainer()
