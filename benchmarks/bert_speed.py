"""Check and time training and attention extraction against the paper's plain procedure.

    python benchmarks/bert_speed.py $SAG_DATA/asap-sas/answers.csv [--random-weights]

It uses the best device there is.
"""

import argparse
import copy
import csv
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import plain_procedure
import torch
import transformers

from sag_core.explain.attention import attention
from sag_core.explain.explanation import Case
from sag_core.graders.neural.bert import bert_grader
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.devices import best_device
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.progress import Progress
from sag_core.records import Answer, Question, Scale
from sag_core.training.trainer import TrainingData
from trainers.common.targets import AttentionTargets
from trainers.common.training_loop import Schedule, fit_network

ENCODER = "google-bert/bert-base-cased"
QUESTION = Question("q1", scale=Scale((0, 1, 2, 3)))
DEVICE = best_device()
ON_CPU = DEVICE.type == "cpu"
WARM_UP_STEPS, TIMED_STEPS = (1, 12) if ON_CPU else (100, 300)
PLAIN_ANSWERS = 16 if ON_CPU else 320


def now() -> float:
    if not ON_CPU:
        torch.accelerator.synchronize()
    # One thread's processor time is its wall time on an idle machine.
    return time.process_time() if ON_CPU and torch.get_num_threads() == 1 else time.perf_counter()


def a_second(count: int, work: Callable[[], object]) -> float:
    start = now()
    work()
    return count / (now() - start)


def report(what: str, ours: float, plain: float) -> None:
    print(f"{what}: {ours:.1f} answers a second, against {plain:.2f}: {ours / plain:.1f} times")


def time_attention(network: BertNetwork, plain: Any, answers: Sequence[Answer]) -> None:
    grader, tokenizer = bert_grader(network.eval()), network.splitter.tokenizer
    cases = [Case(QUESTION, answer) for answer in answers[: TIMED_STEPS * 32]]
    sample = cases[: PLAIN_ANSWERS * 2]
    ours, wanted = attention(grader, sample), list[torch.Tensor]()
    plain_procedure.attention(plain, tokenizer, answers[0])
    plain_speed = a_second(
        len(sample),
        lambda: wanted.extend(
            plain_procedure.attention(plain, tokenizer, c.answer) for c in sample
        ),
    )
    chunks = [cases[start : start + 64] for start in range(0, len(cases), 64)]
    report(
        "attention",
        a_second(len(cases), lambda: [attention(grader, c) for c in chunks]),
        plain_speed,
    )
    gap = max(
        abs(left - right)
        for case, found, by_piece in zip(sample, ours, wanted, strict=True)
        for left, right in zip(
            found.weights,
            case.passage.sum_pieces(network.splitter.split(case.answer.text)[1], by_piece.tolist()),
            strict=True,
        )
    )
    print(f"largest difference in a word's weight: {gap:.1e}")
    assert gap < 1e-5


def time_training(network: BertNetwork, plain: Any, answers: Sequence[Answer]) -> None:
    classifier = torch.nn.Linear(plain.config.hidden_size, 4).to(DEVICE)
    optimizer = torch.optim.AdamW([*plain.parameters(), *classifier.parameters()], 5e-5)

    def train_plainly(part: Sequence[Answer]) -> None:
        plain_procedure.train(plain, network.splitter.tokenizer, classifier, optimizer, part)

    train_plainly(answers[: 1 if ON_CPU else 32])
    plain_speed = a_second(PLAIN_ANSWERS, lambda: train_plainly(answers[:PLAIN_ANSWERS]))
    times: list[float] = []

    def note_step(*_: object) -> None:
        is_edge = len(times) in (WARM_UP_STEPS, WARM_UP_STEPS + TIMED_STEPS)
        times.append(now() if is_edge else 0.0)

    training_data = TrainingData(
        {"q1": QUESTION}, answers[: (WARM_UP_STEPS + TIMED_STEPS + 1) * 16], answers[:2]
    )
    with tempfile.TemporaryDirectory() as folder:
        schedule = Schedule(1, 16, 5e-5, "last", 0)
        fit_network(
            bert_grader(network),
            training_data,
            AttentionTargets(),
            schedule,
            Progress(note_step),
            Path(folder, "0"),
        )
    report("training", TIMED_STEPS * 16 / (times[-1] - times[WARM_UP_STEPS]), plain_speed)


def training_answers(table: Path) -> list[Answer]:
    """The training answers to all prompts, shuffled."""
    with table.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    random.Random(0).shuffle(rows)
    return [Answer("q1", "", row["text"], float(row["score"])) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument(
        "--random-weights", action="store_true", help="needs only the tokenizer and config"
    )
    options = parser.parse_args()
    answers = training_answers(options.answers)
    if options.random_weights:
        tokenizer = transformers.AutoTokenizer.from_pretrained(options.encoder)
        encoder = transformers.AutoModel.from_config(
            transformers.AutoConfig.from_pretrained(options.encoder)
        )
    else:
        encoder, tokenizer = load_pretrained(options.encoder)
    plain = copy.deepcopy(encoder).to(DEVICE)
    network = BertNetwork(encoder, tokenizer, Head(classes=4)).to(DEVICE)
    sizes = [network.encode(QUESTION, answer).size for answer in answers[: TIMED_STEPS * 32]]
    print(
        f"{DEVICE}, {torch.get_num_threads()} threads, "
        f"{sum(sizes) / len(sizes):.0f} pieces an answer"
    )
    plain.set_attn_implementation("eager")  # the only one that returns weights
    time_attention(network, plain, answers)
    plain.set_attn_implementation("sdpa")
    time_training(network, plain, answers)


if __name__ == "__main__":
    main()
