"""Time our figures and our reading of answers beside other libraries that do the same work.

`speed.py` runs this. Each row says how many times as long the peer takes.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import scipy.stats
import torch
import transformers
from reference_sets import load_answers
from sklearn import metrics

from sag_core.graders.reference import read_answers
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.networks import EntailmentNetwork, Network
from sag_core.metrics import scoring
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.metrics.estimate import RESAMPLES, measure_estimate

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH = 16
MEASURES: list[tuple[Callable[..., Any], Callable[..., Any]]] = [
    (qwk_along_rows, partial(metrics.cohen_kappa_score, weights="quadratic")),
    (scoring.macro_f1, partial(metrics.f1_score, average="macro")),
]
"""Each of ours, with scikit-learn's."""


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def print_row(what: str, ours: float, theirs: float) -> None:
    print(f"| {what} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


def time_figures(count: int) -> None:
    """Time QWK and macro F1 with their intervals, and check that both sides agree."""
    draw = np.random.default_rng(0)
    true = draw.integers(4, size=count)
    scores = true, np.where(draw.random(count) < 0.6, true, draw.integers(4, size=count))
    start = time.process_time()
    ours = [measure_estimate(measure, scores, "") for measure, _ in MEASURES]
    middle = time.process_time()
    options = {"paired": True, "vectorized": False, "method": "percentile", "rng": 0}
    theirs = [
        scipy.stats.bootstrap(scores, measure, n_resamples=RESAMPLES, **options)
        for _, measure in MEASURES
    ]
    print_row(f"figures on {count:,} answers", middle - start, time.process_time() - middle)
    for estimate, result in zip(ours, theirs, strict=True):
        interval = np.array([estimate.low, estimate.high])
        assert np.allclose(interval, result.confidence_interval, atol=0.02)


@torch.no_grad()
def plain_loop(model: Any, tokenizer: Any, inputs: Sequence[tuple[str, ...]]) -> None:
    for start in range(0, len(inputs), BATCH):
        columns = map(list, zip(*inputs[start : start + BATCH], strict=True))
        model(**tokenizer(*columns, padding=True, truncation=True, return_tensors="pt"))


def time_reading(name: str, count: int) -> None:
    """Time all of our reading against a loop that only runs the two networks on the same texts."""
    question, answers = load_answers(name)[0]
    first, *texts = [answer.text for answer in answers[: count + 1]]
    read_answers(question, [first])  # which loads the models
    with mock.patch.object(Network, "batches", autospec=True, side_effect=Network.batches) as spy:
        ours = seconds_of(read_answers, question, texts)
    theirs, models = 0.0, models_for(question)
    for network, inputs in (call.args for call in spy.call_args_list):
        model_name = models.entailment if type(network) is EntailmentNetwork else models.encoder
        loader = getattr(transformers, network.auto_class)
        model = loader.from_pretrained(model_name, dtype=torch.float32).eval()
        plain_loop(model, network.tokenizer, inputs[:1])
        theirs += seconds_of(plain_loop, model, network.tokenizer, inputs)
    print_row(f"reading {len(texts)} answers of `{name}`", ours, theirs)


def report() -> None:
    """Print a table of our times and the peers', and then a language model's."""
    transformers.logging.disable_progress_bar()
    print("\n| peers | here | peer | times |\n| --- | --- | --- | --- |")
    for count in (200, 2000):
        time_figures(count)
    for name in ("scientsbank-unseen-questions", "saf-unseen-questions"):
        time_reading(name, 30)
    script = Path(__file__).with_name("language_model_speed.py")
    subprocess.run(
        [sys.executable, script, f"--model={LANGUAGE_MODEL}", "--answers=12"], check=True
    )
