"""Train Wang et al.'s BiLSTM, one model for each analytic item."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.graders.neural.pretrained import read_encoder_config
from sag_core.progress import Progress
from sag_core.records import Answer, Question, Scale
from sag_core.settings import TrainSettings
from sag_core.training.speed import expected_pieces, flops
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData, encoder_name
from trainers.bert import main_language
from trainers.common.targets import (
    AttentionTargets,
    analytic_items,
    attention_targets,
    why_unsupervisable,
)

if TYPE_CHECKING:
    from sag_core.graders.neural.bilstm import ItemModel
    from sag_core.graders.neural.word_vectors import WordVectors

_LEARNING_RATE = 1e-3
_BATCH_SIZE = 16
_ENOUGH_DEV_TO_CHOOSE = 20
_STEPS = 100
_FEWEST_EPOCHS = 10
_PAPER_THRESHOLDS = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_ATTENTION_WEIGHT = 5.0
_WEIGHTS = 760_000
_SHARE_OF_DENSE_SPEED = 0.5
_SECONDS_TO_START = 8


class BilstmTrainer(Trainer):
    """Wang et al.'s small network, whose attention a rubric or highlights can supervise."""

    options = frozenset(
        {"encoder", "word_vectors", "preset", "epochs", "learning_rate"}
        | {"supervision", "matcher", "threshold", "attention_weight"}
    )

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        return why_unsupervisable(settings, question)

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        if not settings.word_vectors:
            default = read_config().default_encoder(main_language(questions))
            return replace(settings, encoder=encoder_name(settings.encoder or default))
        if not (file := Path(settings.word_vectors).expanduser()).is_file():
            raise SagError(f"There is no word2vec file {settings.word_vectors}.")
        return replace(settings, encoder=None, word_vectors=str(file.resolve()))

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        models = words = 0.0
        for training_data in per_model:
            items, adds_up = analytic_items(training_data)
            outputs = len(items) if adds_up else len(items) + 1
            language = main_language(list(training_data.questions.values()))
            an_epoch = sum(expected_pieces(answer.text, language) for answer in training_data.train)
            words += (
                outputs * an_epoch * _epochs(settings, training_data) * len(_candidates(settings))
            )
            models += outputs
        if settings.word_vectors:
            table = Path(settings.word_vectors).stat().st_size
        else:
            table = 400 * read_encoder_config(str(settings.encoder)).get("vocab_size", 30_000)
        seconds = 6 * _WEIGHTS * words / (flops() * _SHARE_OF_DENSE_SPEED)
        return Cost(_SECONDS_TO_START + seconds, table + 4 * _WEIGHTS * models)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        from sag_core.graders.neural.bilstm import bilstm_grader, save_bilstm
        from sag_core.graders.neural.devices import device_notes
        from sag_core.graders.neural.grader import Head
        from sag_core.graders.neural.word_vectors import derive_vectors, read_word2vec
        from trainers.common.calibration import calibrated_head

        progress.step(0, "loading word vectors")
        vectors: WordVectors
        if settings.word_vectors:
            file = Path(settings.word_vectors)
            vectors = read_word2vec(file, file.stat().st_mtime)
        else:
            vectors = derive_vectors(str(settings.encoder))
        items, adds_up = analytic_items(training_data)
        head = Head(items, predicts_total=not adds_up, pools_by_attention=True)
        candidates = [
            attention_targets(candidate, training_data, head.outputs)
            for candidate in _candidates(settings)
        ]
        models, chosen, notes = [], {}, list[str]()
        for index, item in enumerate(head.outputs):
            part = progress.nth(index, len(head.outputs), f"item {item}" if item else "")
            item_data = (
                _item_training_data(training_data, item, items[item]) if item else training_data
            )
            model, epoch, targets = _fit_item(
                settings, vectors, item_data, item, candidates, part, folders.scratch / f"{index}"
            )
            models.append(model)
            notes += targets.notes
            for name, value in {"epoch": epoch, **targets.chosen}.items():
                chosen[f"{name} ({item})" if item else name] = value
        grader = bilstm_grader(vectors, models, head)
        head = calibrated_head(grader, training_data, stretch=settings.preset != "paper")
        save_bilstm(vectors, models, head, folders)
        return Fit(chosen, (*dict.fromkeys(notes), *device_notes()))

    def load(self, folders: ModelFolders) -> Grader:
        from sag_core.graders.neural.bilstm import load_bilstm

        return load_bilstm(folders)


def _candidates(settings: TrainSettings) -> list[TrainSettings]:
    """Return the settings to try: one, or for the paper's recipe one for each threshold."""
    if settings.preset == "paper" and settings.supervision == "rubric" and not settings.threshold:
        return [replace(settings, threshold=threshold) for threshold in _PAPER_THRESHOLDS]
    return [settings]


def _epochs(settings: TrainSettings, training_data: TrainingData) -> int:
    steps = math.ceil(len(training_data.train) / _BATCH_SIZE)
    return settings.epochs or max(_FEWEST_EPOCHS, math.ceil(_STEPS / steps))


def _item_training_data(training_data: TrainingData, item: str, scale: Scale) -> TrainingData:
    """Return the training data as if the item's score were the answer's."""

    def rescored(answers: Sequence[Answer]) -> list[Answer]:
        return [replace(a, score=a.item_scores[item]) for a in answers if item in a.item_scores]

    questions = {
        name: replace(question, scale=scale) for name, question in training_data.questions.items()
    }
    train = rescored(training_data.train)
    return TrainingData(questions, train, rescored(training_data.dev) or train)


def _fit_item(
    settings: TrainSettings,
    vectors: "WordVectors",
    training_data: TrainingData,
    item: str,
    candidates: Sequence[AttentionTargets],
    progress: Progress,
    scratch: Path,
) -> tuple["ItemModel", int, AttentionTargets]:
    import torch

    from sag_core.graders.neural.bilstm import ItemModel, bilstm_grader
    from sag_core.graders.neural.grader import Head
    from trainers.common.training_loop import Schedule, fit_network

    is_paper = settings.preset == "paper"
    schedule = Schedule(
        _epochs(settings, training_data),
        _BATCH_SIZE,
        settings.learning_rate or _LEARNING_RATE,
        "best-qwk" if len(training_data.dev) >= _ENOUGH_DEV_TO_CHOOSE else "last",
        settings.seed,
        attention_weight=settings.attention_weight or (1.0 if is_paper else _ATTENTION_WEIGHT),
    )
    tried = []
    for index, targets in enumerate(candidates):
        torch.manual_seed(settings.seed)
        model = ItemModel(vectors.table.shape[1])
        grader = bilstm_grader(vectors, [model], Head(pools_by_attention=True))
        words = {key: {WHOLE_ANSWER: by_item[item]} for key, by_item in targets.words.items()}
        label = f"T {targets.chosen['threshold']}" if len(candidates) > 1 else ""
        part = progress.nth(index, len(candidates), label)
        epoch = fit_network(
            grader, training_data, AttentionTargets(words), schedule, part, scratch / f"{index}"
        )
        tried.append((schedule.dev_quality(epoch), (model, epoch.number, targets)))
    return max(tried, key=lambda pair: pair[0])[1]


TRAINER = BilstmTrainer()
