"""Time our training loop against plain `transformers`, with padded and with length-sorted batches.

    python benchmarks/training_speed.py $SAG_DATA/asap-sas/answers.csv [--encoder NAME] [--paper]

All train the same weights on the same answers, and take their steps in turn, so that a busy machine
slows them alike. The peers run in float32; ours uses bfloat16 where that pays. Our time
also holds tokenising and checkpoints.
"""

import argparse
import copy
import random
import tempfile
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from bert_speed import DEVICE, ON_CPU, QUESTION, now, training_answers
from torch import Tensor, nn

from sag_core.config import read_config
from sag_core.graders.neural.bert import bert_grader
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.devices import has_bfloat16
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.progress import Progress
from sag_core.records import Answer
from sag_core.training.trainer import TrainingData
from trainers.common.freezing import prepare_for_regression
from trainers.common.targets import AttentionTargets
from trainers.common.training_loop import Schedule, fit_network

BATCH = 16
RATE = 5e-5
SORTED_TOGETHER = 100
"""Batches. The peer sorts as many answers as a prompt has, and a sample of its batches is timed."""
OURS = "ours"


class PlainTraining:
    """The usual loop: `transformers`' own pass with fused attention, and fused AdamW."""

    def __init__(self, encoder: Any, tokenizer: Any, is_classifier: bool) -> None:
        self.encoder, self.tokenizer = copy.deepcopy(encoder).to(DEVICE).train(), tokenizer
        self.is_classifier = is_classifier
        self.head = nn.Linear(encoder.config.hidden_size, 4 if is_classifier else 1).to(DEVICE)
        weights = [*self.encoder.parameters(), *self.head.parameters()]
        self.weights = [weight for weight in weights if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self.weights, RATE, fused=True)

    def prepared(self, answers: Sequence[Answer]) -> Callable[[], None]:
        """One step on these answers. They are tokenised now, outside the timing."""
        texts = [answer.text for answer in answers]
        inputs = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        scores = torch.tensor([answer.score for answer in answers], device=DEVICE)
        return lambda: self._step(inputs.to(DEVICE), scores)

    def _step(self, inputs: Any, scores: Tensor) -> None:
        output = self.encoder(**inputs)
        if self.is_classifier:
            logits = self.head(nn.functional.dropout(output.pooler_output, 0.1))
            nn.functional.cross_entropy(logits, scores.long()).backward()
        else:
            mask = inputs["attention_mask"].unsqueeze(-1)
            pooled = (output.last_hidden_state * mask).sum(1) / mask.sum(1)
            nn.functional.mse_loss(self.head(pooled)[:, 0], scores / 3).backward()
            nn.utils.clip_grad_norm_(self.weights, 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()


def sorted_batches(answers: Sequence[Answer], tokenizer: Any, steps: int) -> list[list[Answer]]:
    """`steps` batches of like lengths, evenly spread from the shortest to the longest."""
    count = max(steps, SORTED_TOGETHER)
    ordered = sorted(answers[: count * BATCH], key=lambda a: len(tokenizer.tokenize(a.text)))
    starts = (BATCH * ((2 * step + 1) * count // (2 * steps)) for step in range(steps))
    return [ordered[start : start + BATCH] for start in starts]


def seconds_of_each(answers: Sequence[Answer], options: argparse.Namespace) -> dict[str, float]:
    """How long the whole training takes us and each peer."""
    encoder, tokenizer = load_pretrained(options.encoder)
    if not options.paper:
        prepare_for_regression(encoder, options.frozen)
    by_length = sorted_batches(answers, tokenizer, options.steps)
    chosen = [answer for batch in by_length for answer in batch]
    random.Random(0).shuffle(chosen)
    at_random = [chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH)]
    plain = PlainTraining(encoder, tokenizer, options.paper)
    peers = {
        "padded": cycle([plain.prepared(batch) for batch in at_random]),
        "length-sorted": cycle([plain.prepared(batch) for batch in by_length]),
    }
    network = BertNetwork(encoder, tokenizer, Head(classes=4 if options.paper else 0)).to(DEVICE)
    seconds = dict.fromkeys(peers, 0.0)

    def step_of_each_peer(*_: object) -> None:
        for peer, steps in peers.items():
            start = now()
            next(steps)()
            seconds[peer] += now() - start

    def fit(train: Sequence[Answer], epochs: int) -> None:
        schedule = Schedule(epochs, BATCH, RATE, "last", 0, decays=not options.paper)
        training_data = TrainingData({QUESTION.question_id: QUESTION}, train, chosen[:1])
        with tempfile.TemporaryDirectory() as folder:
            file, progress = Path(folder, "checkpoint"), Progress(step_of_each_peer)
            fit_network(
                bert_grader(network), training_data, AttentionTargets(), schedule, progress, file
            )

    fit(chosen[:BATCH] if ON_CPU else chosen, 1)  # to warm up
    seconds.update(dict.fromkeys(peers, 0.0))
    start = now()
    fit(chosen, options.epochs)
    return {OURS: now() - start - sum(seconds.values()), **seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--encoder", default=read_config().default_encoder("en"))
    parser.add_argument("--steps", type=int, default=16 if ON_CPU else 300)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--frozen", type=float, default=0.0, help="the share of frozen layers")
    parser.add_argument(
        "--paper", action="store_true", help="a classifier on [CLS], with dropout and embeddings"
    )
    parser.add_argument("--float32", action="store_true", help="even where there is bfloat16")
    options = parser.parse_args()
    in_bfloat16 = has_bfloat16(DEVICE) and not options.float32
    with patch("sag_core.graders.neural.devices.has_bfloat16", return_value=in_bfloat16):
        seconds = seconds_of_each(training_answers(options.answers), options)
    precision = "bfloat16 where it pays" if in_bfloat16 else "float32"
    print(f"{options.encoder}, {DEVICE}, {torch.get_num_threads()} threads, ours in {precision}")
    for name, times in seconds.items():
        ratio = "" if name == OURS else f"; ours is {times / seconds[OURS]:.2f} times as fast"
        print(
            f"{name}: {options.epochs * options.steps * BATCH / times:.1f} answers a second{ratio}"
        )


if __name__ == "__main__":
    main()
