"""Whether training in bfloat16 on a CPU keeps the dev error of float32.

    python benchmarks/bfloat16.py $SAG_DATA/asap-sas/answers-corrected.csv [--question 5]

A CPU without the instructions emulates them: products of bfloat16 matrices are added up in float32
and then rounded.
"""

import argparse
import csv
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from sag_core.config import read_config
from sag_core.graders.neural.bert import bert_grader
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.devices import has_bfloat16
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.progress import SILENT, Epoch
from sag_core.records import Answer, Question, Scale
from sag_core.training.trainer import TrainingData
from trainers.common.freezing import prepare_for_regression
from trainers.common.targets import AttentionTargets
from trainers.common.training_loop import Schedule, fit_network

TRAINING_ANSWERS = 320
_PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default)


class EmulatedProducts(TorchDispatchMode):
    """Without the instructions, torch's own bfloat16 products are far too slow to train with."""

    def __torch_dispatch__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in _PRODUCTS and args[0].dtype == torch.bfloat16:
            return func(*(matrix.float() for matrix in args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


def last_epoch(training_data: TrainingData, seed: int, in_bfloat16: bool) -> Epoch:
    torch.manual_seed(seed)
    encoder, tokenizer = load_pretrained(read_config().default_encoder("en"))
    prepare_for_regression(encoder, 0.5)
    grader = bert_grader(BertNetwork(encoder, tokenizer, Head()))
    schedule = Schedule(3, 8, 1.5e-4, "last", seed, decays=True, weight_decay=0.01, head_rate=1e-3)
    is_emulated = in_bfloat16 and not has_bfloat16(torch.device("cpu"))
    with (
        patch("sag_core.graders.neural.devices.has_bfloat16", return_value=in_bfloat16),
        EmulatedProducts() if is_emulated else nullcontext(),  # type: ignore[no-untyped-call]
        tempfile.TemporaryDirectory() as folder,
    ):
        return fit_network(
            grader, training_data, AttentionTargets(), schedule, SILENT, Path(folder, "0")
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--question", default="5")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    with options.answers.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["question_id"] == options.question]
    train, dev = (
        [Answer("q", r["answer_id"], r["text"], float(r["score"])) for r in rows if r["split"] == s]
        for s in ("train", "dev")
    )
    scale = Scale(tuple(sorted({float(row["score"]) for row in rows})))
    training_data = TrainingData({"q": Question("q", scale=scale)}, train[:TRAINING_ANSWERS], dev)
    for seed in range(options.seeds):
        for name in ("float32", "bfloat16"):
            epoch = last_epoch(training_data, seed, name == "bfloat16")
            print(
                f"seed {seed}, {name}: dev error {epoch.dev_error:.4f}, QWK {epoch.dev_qwk:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
