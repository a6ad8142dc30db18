"""The training loop of the neural graders."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from sag_core.common.sampling import seeded
from sag_core.errors import SagError
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.graders.neural.devices import training_precision
from sag_core.graders.neural.grader import Head, NeuralGrader, scale_of
from sag_core.graders.neural.network import Encoded, Output
from sag_core.metrics.agreement import qwk
from sag_core.progress import Epoch, Progress
from sag_core.records import Answer, Question
from sag_core.training.trainer import TrainingData
from trainers.common.checkpoints import Checkpoint
from trainers.common.targets import AttentionTargets

_WARM_UP_SHARE = 0.1
_STEPS_BETWEEN_CHECKS = 10


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of one training."""

    epochs: int
    batch_size: int
    learning_rate: float
    keep: Literal["best-qwk", "lowest-error", "last"]
    """Which epoch's weights the model ends with, judged on dev."""
    seed: int
    decays: bool = False
    """Warm up, then fall linearly to zero, with clipped gradients."""
    weight_decay: float = 0.0
    head_rate: float | None = None
    """The learning rate of the layers that are not pretrained."""
    attention_weight: float = 1.0
    beta2: float = 0.999
    """How slowly Adam's estimate of the gradients' size moves."""

    def dev_quality(self, epoch: Epoch) -> tuple[float, float]:
        """Return a key to choose the epoch by. Higher is better; an undefined QWK is the worst."""
        if self.keep == "last":
            return epoch.number, 0.0
        if self.keep == "best-qwk" and epoch.dev_qwk is not None:
            return epoch.dev_qwk, -epoch.dev_error
        return -math.inf, -epoch.dev_error


@dataclass(frozen=True)
class _Example:
    encoded: Encoded
    target: Tensor
    """[outputs] on 0–1, NaN where unknown; or a level's position, for a classifier."""
    attend_to: Tensor | None
    """[outputs, words], 1 on the words to attend to."""
    to_words: Tensor | None
    """[pieces, words]"""


def fit_network(
    grader: NeuralGrader,
    training_data: TrainingData,
    targets: AttentionTargets,
    schedule: Schedule,
    progress: Progress,
    checkpoint_file: Path,
) -> Epoch:
    """Train in place, and leave the network with the weights of the epoch that is kept.

    If the checkpoint exists, training goes on from there as if it had never stopped.
    With no dev answers, no dev curve is reported.
    """
    network = grader.network
    examples = [
        _example(grader, training_data.questions[a.question_id], a, targets)
        for a in training_data.train
    ]
    with _precision(grader):
        read = network.with_frozen_part_read([example.encoded for example in examples])
    examples = [
        replace(example, encoded=encoded) for example, encoded in zip(examples, read, strict=True)
    ]
    evaluate = _dev_evaluator(grader, training_data)
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    steps_an_epoch = math.ceil(len(examples) / schedule.batch_size)
    steps = schedule.epochs * steps_an_epoch
    optimizer = network.budget.attempt(lambda: _optimizer(trained, schedule), network.device)
    checkpoint = Checkpoint(checkpoint_file, trained, optimizer)
    epochs, best_weights = checkpoint.restore()
    scheduler = _scheduler(optimizer, schedule, steps, done=len(epochs) * steps_an_epoch)
    draw = seeded("batches", schedule.seed)
    for number in range(1, schedule.epochs + 1):
        draw.shuffle(examples)
        if number > len(epochs):
            network.train()
            loss = torch.zeros((), device=network.device)
            for start in range(0, len(examples), schedule.batch_size):
                progress.step(scheduler.last_epoch / steps, f"epoch {number} of {schedule.epochs}")
                batch = examples[start : start + schedule.batch_size]
                loss += _take_step(grader, batch, optimizer, schedule)
                scheduler.step()
                # Reading the loss makes a GPU wait, so it is done now and then.
                if scheduler.last_epoch % _STEPS_BETWEEN_CHECKS == 0:
                    _check_finite(loss)
            _check_finite(loss)
            network.eval().zero_grad()
            epochs.append(evaluate(number))
            if schedule.keep != "last" and max(epochs, key=schedule.dev_quality) is epochs[-1]:
                best_weights = {
                    name: weight.detach().cpu().clone() for name, weight in trained.items()
                }
            checkpoint.save(epochs, best_weights, is_last=number == schedule.epochs)
        if training_data.dev:
            progress.epoch(epochs[number - 1])
    network.eval().load_state_dict(best_weights, strict=False)
    return max(epochs, key=schedule.dev_quality)


def _check_finite(loss: Tensor) -> None:
    if not loss.isfinite():
        raise SagError("Training diverged. Try a lower learning rate.")


def _optimizer(weights: dict[str, torch.nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    pretrained = [weight for name, weight in weights.items() if name.startswith("encoder.")]
    new = [weight for name, weight in weights.items() if not name.startswith("encoder.")]
    head_rate = schedule.head_rate or schedule.learning_rate
    groups: list[dict[str, Any]] = [
        {"params": pretrained, "initial_lr": schedule.learning_rate},
        {"params": new, "initial_lr": head_rate},
    ]
    optimizer = torch.optim.AdamW(
        groups, betas=(0.9, schedule.beta2), weight_decay=schedule.weight_decay, fused=True
    )
    # Adam would allocate these within its first step. If memory ran out there, some weights would
    # have moved already, and the step could not be repeated.
    for weight in weights.values():
        optimizer.state[weight] = {
            "step": weight.new_zeros(()),
            "exp_avg": torch.zeros_like(weight),
            "exp_avg_sq": torch.zeros_like(weight),
        }
    return optimizer


def _scheduler(
    optimizer: torch.optim.Optimizer, schedule: Schedule, steps: int, done: int
) -> torch.optim.lr_scheduler.LambdaLR:
    warm_up = max(1, round(steps * _WARM_UP_SHARE))

    def factor(step: int) -> float:
        falling = (steps - step) / max(1, steps - warm_up)
        return min((step + 1) / warm_up, falling) if schedule.decays else 1.0

    return torch.optim.lr_scheduler.LambdaLR(optimizer, factor, last_epoch=done - 1)


def _precision(grader: NeuralGrader) -> AbstractContextManager[object]:
    if "self-attention" not in grader.abilities:
        return nullcontext()  # cuDNN would run an LSTM in fp16, where its small gradients vanish
    network = grader.network
    return training_precision(network.device, sum(map(torch.numel, network.parameters())))


def _take_step(
    grader: NeuralGrader,
    step: Sequence[_Example],
    optimizer: torch.optim.Optimizer,
    schedule: Schedule,
) -> Tensor:
    """Train on one batch and return its loss. The result is the same in any number of passes."""
    network = grader.network

    def learn() -> Tensor:
        optimizer.zero_grad()
        total = torch.zeros((), device=network.device)
        # Long answers tend to score high, so steps of one length would be biased. Each step is a
        # random sample instead.
        for group in network.passes([example.encoded for example in step]):
            batch = [step[index] for index in group]
            with _precision(grader):
                output = network([example.encoded for example in batch])
            loss = _score_loss(output, batch, grader.head)
            loss = loss + schedule.attention_weight * _attention_loss(output, batch)
            (loss / len(step)).backward()
            total += loss.detach()
        if schedule.decays:
            weights = [weight for group in optimizer.param_groups for weight in group["params"]]
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        return total

    return network.budget.attempt(learn, network.device)


def _score_loss(output: Output, batch: Sequence[_Example], head: Head) -> Tensor:
    targets = torch.stack([example.target for example in batch]).to(output.scores.device)
    if head.classes:
        return functional.cross_entropy(output.scores.float(), targets, reduction="sum")
    return ((output.scores - targets.nan_to_num()) ** 2 * targets.isfinite()).sum()


def _attention_loss(output: Output, batch: Sequence[_Example]) -> Tensor:
    """Return the answers' sum of the mean of (η β − η α)² over words (Wang et al., section 3.3)."""
    loss = torch.zeros((), device=output.scores.device)
    for index, example in enumerate(batch):
        if output.attention is None or example.attend_to is None or example.to_words is None:
            continue
        wanted, to_words = example.attend_to.to(loss.device), example.to_words.to(loss.device)
        # [outputs, words]
        attention = output.attention[index, :, : len(to_words)].float() @ to_words
        loss = loss + (((wanted - attention) ** 2).mean(1) * wanted.any(1)).sum()
    return loss


def target_shares(head: Head, question: Question, answer: Answer) -> list[float]:
    """Return each output's true score on 0–1; NaN where the answer has none."""
    shares = []
    for output in head.outputs:
        scale = head.items.get(output) or scale_of(question)
        score = answer.score if output == WHOLE_ANSWER else answer.item_scores.get(output)
        shares.append(math.nan if score is None else (score - scale.lowest) / scale.width)
    return shares


def _example(
    grader: NeuralGrader, question: Question, answer: Answer, targets: AttentionTargets
) -> _Example:
    head, encoded = grader.head, grader.network.encode(question, answer)
    if head.classes:
        level = scale_of(question).levels.index(answer.score or 0.0)
        return _Example(encoded, torch.tensor(level), None, None)
    shares = target_shares(head, question, answer)
    cued = [targets.words.get(answer.key, {}).get(output, frozenset()) for output in head.outputs]
    if not any(cued):
        return _Example(encoded, torch.tensor(shares), None, None)
    words = range(len(encoded.passage.words))
    attend_to = torch.tensor([[float(word in marked) for word in words] for marked in cued])
    to_words = torch.zeros(len(encoded.pieces), len(words))
    for piece, word, share in encoded.passage.piece_shares(encoded.pieces):
        to_words[piece, word] = share
    return _Example(encoded, torch.tensor(shares), attend_to, to_words)


def _dev_evaluator(grader: NeuralGrader, training_data: TrainingData) -> Callable[[int], Epoch]:
    questions = [training_data.questions[answer.question_id] for answer in training_data.dev]
    batch = [grader.network.encode(q, a) for q, a in zip(questions, training_data.dev, strict=True)]
    batch = grader.network.with_frozen_part_read(batch)
    true = [answer.score or 0.0 for answer in training_data.dev]

    def evaluate(number: int) -> Epoch:
        if not batch:
            return Epoch(number, None, 0.0)
        predictions = grader.predict_encoded(batch, questions)
        errors = torch.tensor([p.value - score for p, score in zip(predictions, true, strict=True)])
        agreement = qwk(true, [prediction.score for prediction in predictions])
        return Epoch(number, agreement, float(errors.square().mean().sqrt()))

    return evaluate
