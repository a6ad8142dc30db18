"""Fine-tune a Hugging Face encoder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.graders.neural.pretrained import encoder_shape, load_pretrained
from sag_core.progress import Progress
from sag_core.records import Language, Question
from sag_core.settings import TrainSettings
from sag_core.text import rules_of
from sag_core.training.speed import expected_pieces, flops
from sag_core.training.trainer import Cost, Fit, Lesson, Trainer, encoder_name
from trainers.common.targets import analytic_items, attention_targets, supervision_obstacle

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
    """The first language that is not English, if any, since its encoder also reads English."""
    return next((q.language for q in questions if not rules_of(q.language).is_english), "en")


class BertTrainer(Trainer):
    """Fine-tunes a pretrained encoder. Every explanation method fits it."""

    options = frozenset(
        {"encoder", "layers", "shared", "preset", "epochs", "learning_rate"}
        | {"supervision", "matcher", "threshold", "attention_weight"}
    )

    def obstacle(self, settings: TrainSettings, question: Question) -> str | None:
        return supervision_obstacle(settings, question)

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

    def cost(self, settings: TrainSettings, lessons: Sequence[Lesson]) -> Cost:
        shape = encoder_shape(str(settings.encoder))
        width, table = shape.width, shape.table_weights
        body = (settings.layers or shape.layers) * shape.layer_weights
        seconds, own_weights, frozen_weights = float(_SECONDS_TO_START), 0.0, 0.0
        for lesson in lessons:
            trained = 0.5 if _is_small(settings, lesson) else 1.0
            passes = _epochs(settings, lesson) * len(_rates(settings, lesson, width))
            # A weight takes 2 operations a piece going forwards, and 4 more if it is trained.
            work = passes * _pieces(settings, lesson) * body * (2 + 4 * trained)
            seconds += work / flops() + _SECONDS_TO_STORE
            frozen_weights = 0 if settings.preset == "paper" else table + body * (1 - trained)
            own_weights += table + body - frozen_weights
        if Path(str(settings.encoder)).is_dir():
            return Cost(seconds, 4 * (own_weights + frozen_weights))
        return Cost(seconds, 2 * own_weights)  # only the changes to a download are stored

    def fit(
        self, settings: TrainSettings, lesson: Lesson, folders: ModelFolders, progress: Progress
    ) -> Fit:
        import torch

        from sag_core.graders.neural.bert import bert_grader, save_bert
        from sag_core.graders.neural.bert_network import BertNetwork
        from sag_core.graders.neural.devices import device_notes, to_device
        from trainers.common.calibration import calibrated_head
        from trainers.common.training_loop import fit_network

        progress.step(0, f"loading {settings.encoder}")
        head = _head(settings, lesson)
        targets = attention_targets(settings, lesson, head.outputs)
        rates = _rates(settings, lesson, encoder_shape(str(settings.encoder)).width)
        best, chosen = None, {}
        for index, rate in enumerate(rates):
            torch.manual_seed(settings.seed)
            encoder, tokenizer = load_pretrained(str(settings.encoder), settings.layers)
            if settings.preset != "paper":
                prepare_for_regression(encoder, 0.5 if _is_small(settings, lesson) else 0.0)
            network = to_device(BertNetwork(encoder, tokenizer, head))
            schedule = _schedule(settings, lesson, rate)
            part = progress.nth(index, len(rates), f"rate {rate:g}" if len(rates) > 1 else "")
            grader = bert_grader(network)
            epoch = fit_network(
                grader, lesson, targets, schedule, part, folders.scratch / f"{index}"
            )
            if best is None or schedule.dev_quality(epoch) > schedule.dev_quality(best):
                best = epoch
                save_bert(
                    network,
                    calibrated_head(grader, lesson, stretch=settings.preset != "paper"),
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


def _is_small(settings: TrainSettings, lesson: Lesson) -> bool:
    """Whether the set is small enough to train only the upper layers, in small batches."""
    return settings.preset != "paper" and len(lesson.train) < _SMALL_SET


def _learns_fast(settings: TrainSettings, lesson: Lesson) -> bool:
    """Whether to raise the learning rates: only for a small set with analytic items.

    Its steps are too few to tell items apart at the usual rates. With only a total to learn from,
    higher rates would fit its noise.
    """
    return _is_small(settings, lesson) and bool(analytic_items(lesson)[0])


def prepare_for_regression(encoder: Any, frozen_share: float) -> None:
    """Freeze the embeddings and this share of the lowest layers, and switch off dropout."""
    from torch import nn

    # Training would move only the vectors of the words that it sees, away from their synonyms.
    getattr(encoder, "embeddings", encoder.get_input_embeddings()).requires_grad_(False)
    depth = encoder.config.num_hidden_layers
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            module[: int(depth * frozen_share)].requires_grad_(False)
        # Dropout shifts a regression's outputs between training and grading.
        if isinstance(module, nn.Dropout):
            module.p = 0.0


def _head(settings: TrainSettings, lesson: Lesson) -> "Head":
    from sag_core.graders.neural.grader import Head, scale_of

    if settings.preset == "paper":
        return Head(classes=len(scale_of(*lesson.questions.values()).levels))
    items, adds_up = analytic_items(lesson)
    return Head(
        items,
        predicts_total=not adds_up,
        pools_by_attention=bool(items) or settings.supervision != "none",
        reads_question=settings.shared,
    )


def _rates(settings: TrainSettings, lesson: Lesson, width: int) -> tuple[float, ...]:
    if settings.learning_rate:
        return (settings.learning_rate,)
    if settings.preset == "paper":
        return _PAPER_RATES
    # Wider encoders diverge at the rate that suits MiniLM.
    rate = 1.5e-4 if width <= 512 else 5e-5 if width <= 768 else 2e-5
    return (round(3 * rate, 9) if _learns_fast(settings, lesson) else rate,)


def _batch_size(settings: TrainSettings, lesson: Lesson) -> int:
    return 8 if _is_small(settings, lesson) else 16


def _epochs(settings: TrainSettings, lesson: Lesson) -> int:
    if settings.preset == "paper":
        return settings.epochs or _PAPER_EPOCHS
    steps = math.ceil(len(lesson.train) / _batch_size(settings, lesson))
    return settings.epochs or max(
        2 if len(lesson.train) >= _LARGE_SET else 3, math.ceil(_FEWEST_STEPS / steps)
    )


def _schedule(settings: TrainSettings, lesson: Lesson, rate: float) -> "Schedule":
    from trainers.common.training_loop import Schedule

    epochs, batch_size = _epochs(settings, lesson), _batch_size(settings, lesson)
    if settings.preset == "paper":
        return Schedule(epochs, batch_size, rate, "best-qwk", settings.seed)
    return Schedule(
        epochs,
        batch_size,
        rate,
        "lowest-error" if len(lesson.dev) >= _ENOUGH_DEV_TO_CHOOSE else "last",
        settings.seed,
        decays=True,
        weight_decay=0.01,
        head_rate=5e-3 if _learns_fast(settings, lesson) else 1e-3,
        attention_weight=settings.attention_weight or _ATTENTION_WEIGHT,
    )


def _pieces(settings: TrainSettings, lesson: Lesson) -> float:
    """An epoch's work, in pieces trained on. Reading a dev piece costs a third of that."""
    total = 0.0
    for answers, share in ((lesson.train, 1.0), (lesson.dev, 1 / 3)):
        for answer in answers:
            question = lesson.questions[answer.question_id]
            context = question.prompt[-140:] + question.reference[:550] if settings.shared else ""
            total += share * expected_pieces(context + answer.text, question.language)
    return total


TRAINER = BertTrainer()
