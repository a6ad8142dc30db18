"""Fine-tune a Hugging Face encoder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.graders.neural.pretrained import encoder_shape, load_pretrained
from sag_core.progress import Progress
from sag_core.records import Language, Question
from sag_core.settings import TrainSettings
from sag_core.text import rules_of
from sag_core.training.speed import expected_pieces, flops
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData, encoder_name
from trainers.common.freezing import prepare_for_regression
from trainers.common.targets import analytic_items, attention_targets, why_unsupervisable

if TYPE_CHECKING:
    from sag_core.graders.neural.grader import Head
    from trainers.common.training_loop import Schedule

_PAPER_ENGLISH = "google-bert/bert-base-cased"
_PAPER_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_PAPER_RATES = (1e-5, 5e-5, 1e-4)
_PAPER_EPOCHS = 5
_FEWEST_STEPS = 35
_SMALL_SET = 400
_LARGE_SET = 4000
_ENOUGH_DEV_TO_CHOOSE = 100
_ATTENTION_WEIGHT = 10.0
_SECONDS_TO_START = 8
_SECONDS_TO_STORE = 2


def main_language(questions: Sequence[Question]) -> Language:
    """Return the first language that is not English, if any, as its encoder reads English too."""
    return next((q.language for q in questions if not rules_of(q.language).is_english), "en")


class BertTrainer(Trainer):
    """Fine-tunes a pretrained encoder. Every explanation method fits it."""

    options = frozenset(
        {"encoder", "layers", "shared", "preset", "epochs", "learning_rate"}
        | {"supervision", "matcher", "threshold", "attention_weight"}
    )

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        return why_unsupervisable(settings, question)

    def reads_question(self, settings: TrainSettings) -> bool:
        return settings.shared

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        language = main_language(questions)
        if settings.preset != "paper":
            default = read_config().default_encoder(language)
        elif settings.shared or settings.supervision != "none":
            raise SagError(
                "The paper's recipe is one unsupervised classifier for each question. "
                "Leave out the preset, or the shared model and the supervision."
            )
        else:
            default = _PAPER_ENGLISH if rules_of(language).is_english else _PAPER_MULTILINGUAL
        encoder = encoder_name(settings.encoder or default)
        layers = settings.layers and min(settings.layers, encoder_shape(encoder).layers)
        return replace(settings, encoder=encoder, layers=layers)

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        shape = encoder_shape(str(settings.encoder))
        width, table = shape.width, shape.table_weights
        body = (settings.layers or shape.layers) * shape.layer_weights
        seconds, own_weights, frozen_weights = float(_SECONDS_TO_START), 0.0, 0.0
        for training_data in per_model:
            trained = 0.5 if _is_small(settings, training_data) else 1.0
            passes = _epochs(settings, training_data) * len(_rates(settings, training_data, width))
            # A weight takes 2 operations a piece going forwards, and 4 more if it is trained.
            work = passes * _pieces(settings, training_data) * body * (2 + 4 * trained)
            seconds += work / flops() + _SECONDS_TO_STORE
            frozen_weights = 0 if settings.preset == "paper" else table + body * (1 - trained)
            own_weights += table + body - frozen_weights
        if Path(str(settings.encoder)).is_dir():
            return Cost(seconds, 4 * (own_weights + frozen_weights))
        return Cost(seconds, 2 * own_weights)  # only the changes to a download are stored

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        import torch

        from sag_core.graders.neural.bert import bert_grader, save_bert
        from sag_core.graders.neural.bert_network import BertNetwork
        from sag_core.graders.neural.devices import device_notes, to_device
        from trainers.common.calibration import calibrated_head
        from trainers.common.training_loop import fit_network

        progress.step(0, f"loading {settings.encoder}")
        head = _head(settings, training_data)
        targets = attention_targets(settings, training_data, head.outputs)
        rates = _rates(settings, training_data, encoder_shape(str(settings.encoder)).width)
        best, chosen = None, {}
        for index, rate in enumerate(rates):
            torch.manual_seed(settings.seed)
            encoder, tokenizer = load_pretrained(str(settings.encoder), settings.layers)
            if settings.preset != "paper":
                prepare_for_regression(encoder, 0.5 if _is_small(settings, training_data) else 0.0)
            network = to_device(BertNetwork(encoder, tokenizer, head))
            schedule = _schedule(settings, training_data, rate)
            part = progress.nth(index, len(rates), f"rate {rate:g}" if len(rates) > 1 else "")
            grader = bert_grader(network)
            epoch = fit_network(
                grader, training_data, targets, schedule, part, folders.scratch / f"{index}"
            )
            if best is None or schedule.dev_quality(epoch) > schedule.dev_quality(best):
                best = epoch
                save_bert(
                    network,
                    calibrated_head(grader, training_data, stretch=settings.preset != "paper"),
                    folders,
                )
                chosen = {
                    "learning rate": rate,
                    "epoch": epoch.number,
                    "layers": encoder.config.num_hidden_layers,
                    "heads": encoder.config.num_attention_heads,
                    "device": network.device.type,
                }
        return Fit({**chosen, **targets.chosen}, (*targets.notes, *device_notes()))

    def load(self, folders: ModelFolders) -> Grader:
        from sag_core.graders.neural.bert import load_bert

        return load_bert(folders)


def _is_small(settings: TrainSettings, training_data: TrainingData) -> bool:
    """Return whether the set is small enough to train only the upper layers, in small batches."""
    return settings.preset != "paper" and len(training_data.train) < _SMALL_SET


def _learns_fast(settings: TrainSettings, training_data: TrainingData) -> bool:
    """Return whether to raise the learning rates: only for a small set with analytic items.

    Its steps are too few to tell items apart at the usual rates. With only a total to learn from,
    higher rates would fit its noise.
    """
    return _is_small(settings, training_data) and bool(analytic_items(training_data)[0])


def _head(settings: TrainSettings, training_data: TrainingData) -> "Head":
    from sag_core.graders.neural.grader import Head, scale_of

    if settings.preset == "paper":
        return Head(classes=len(scale_of(*training_data.questions.values()).levels))
    items, adds_up = analytic_items(training_data)
    return Head(
        items,
        predicts_total=not adds_up,
        pools_by_attention=bool(items) or settings.supervision != "none",
        reads_question=settings.shared,
    )


def _rates(settings: TrainSettings, training_data: TrainingData, width: int) -> tuple[float, ...]:
    if settings.learning_rate:
        return (settings.learning_rate,)
    if settings.preset == "paper":
        return _PAPER_RATES
    # Wider encoders diverge at the rate that suits MiniLM.
    rate = 1.5e-4 if width <= 512 else 5e-5 if width <= 768 else 2e-5
    return (round(3 * rate, 9) if _learns_fast(settings, training_data) else rate,)


def _batch_size(settings: TrainSettings, training_data: TrainingData) -> int:
    return 8 if _is_small(settings, training_data) else 16


def _epochs(settings: TrainSettings, training_data: TrainingData) -> int:
    if settings.preset == "paper":
        return settings.epochs or _PAPER_EPOCHS
    steps = math.ceil(len(training_data.train) / _batch_size(settings, training_data))
    return settings.epochs or max(
        2 if len(training_data.train) >= _LARGE_SET else 3, math.ceil(_FEWEST_STEPS / steps)
    )


def _schedule(settings: TrainSettings, training_data: TrainingData, rate: float) -> "Schedule":
    from trainers.common.training_loop import Schedule

    epochs, batch_size = _epochs(settings, training_data), _batch_size(settings, training_data)
    if settings.preset == "paper":
        return Schedule(epochs, batch_size, rate, "best-qwk", settings.seed)
    return Schedule(
        epochs,
        batch_size,
        rate,
        "lowest-error" if len(training_data.dev) >= _ENOUGH_DEV_TO_CHOOSE else "last",
        settings.seed,
        decays=True,
        weight_decay=0.01,
        head_rate=5e-3 if _learns_fast(settings, training_data) else 1e-3,
        attention_weight=settings.attention_weight or _ATTENTION_WEIGHT,
    )


def _pieces(settings: TrainSettings, training_data: TrainingData) -> float:
    """Return an epoch's work, in pieces trained on. Reading a dev piece costs a third of that."""
    total = 0.0
    for answers, share in ((training_data.train, 1.0), (training_data.dev, 1 / 3)):
        for answer in answers:
            question = training_data.questions[answer.question_id]
            context = question.prompt[-140:] + question.reference[:550] if settings.shared else ""
            total += share * expected_pieces(context + answer.text, question.language)
    return total


TRAINER = BertTrainer()
