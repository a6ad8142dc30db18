"""Fine-tune the upper layers of a small encoder under a detector."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sag_core.graders.neural.bert import bert_grader
from sag_core.graders.neural.devices import to_device
from sag_core.graders.neural.grader import Head, scale_of
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.graders.neural.tuned import TunedMember, TunedNetwork
from sag_core.metrics.estimate import Floats
from sag_core.progress import Progress
from sag_core.records import Answer, Question
from sag_core.text.spelling import Speller
from sag_core.training.trainer import TrainingData
from trainers.common.blending import training_targets
from trainers.common.detectors import RATE_TIMES_WIDTH
from trainers.common.freezing import prepare_for_regression
from trainers.common.targets import AttentionTargets
from trainers.common.training_loop import Schedule, fit_network

EPOCHS = 3
FROZEN_SHARE = 0.25
_BATCH_SIZE = 8
_RATE_TIMES_SQUARED_WIDTH = 37
"""2.5e-4 for a small encoder, and 6e-5 for one as wide as bert-base."""
_HIGHEST_RATE = 1e-3
_ANSWERS_TO_STANDARDISE = 48
_LEAST_COVARIANCE = 0.8
"""Of a tuned encoder's values with the scores, as a share of the frozen one's."""


def fit_tuned(
    name: str,
    layers: int,
    question: Question,
    answers: Sequence[Answer],
    speller: Speller,
    seed: int,
    checkpoint_file: Path,
    progress: Progress,
) -> TunedMember:
    """Fine-tune the encoder on all of the answers."""
    scale, targets = scale_of(question), training_targets(answers)
    train = [
        replace(answer, text=speller.corrected(answer.text), score=target)
        for answer, target in zip(answers, targets.tolist(), strict=True)
    ]
    torch.manual_seed(seed)
    encoder, tokenizer = load_pretrained(name, layers)
    prepare_for_regression(encoder, FROZEN_SHARE)
    network = to_device(TunedNetwork(encoder, tokenizer, Head()))
    sample = [network.encode(question, answer) for answer in train[:_ANSWERS_TO_STANDARDISE]]
    states = torch.cat(network.eval().read_states(sample))
    with torch.no_grad():
        network.of_states.copy_(torch.stack([states.mean(0), states.std(0) + 1e-3]).nan_to_num(1.0))
        network.of_scores.copy_(
            torch.tensor([targets.mean() - scale.lowest, targets.std()]) / scale.width
        )
        network.detector.usual_length.fill_(max(1.0, len(states) / len(sample)))
    width = encoder.config.hidden_size
    schedule = Schedule(
        EPOCHS,
        _BATCH_SIZE,
        min(_HIGHEST_RATE, _RATE_TIMES_SQUARED_WIDTH / width**2),
        "last",
        seed,
        decays=True,
        weight_decay=0.01,
        head_rate=RATE_TIMES_WIDTH / width,
        beta2=0.98,
    )
    grader = bert_grader(network)
    training_data = TrainingData({question.question_id: question}, train, [])
    fit_network(grader, training_data, AttentionTargets(), schedule, progress, checkpoint_file)
    return TunedMember(network, speller)


def has_learnt(by_tuned: Floats, by_frozen: Floats, targets: Floats) -> bool:
    """Return whether a tuned encoder follows its training scores as a frozen one does out of fold.

    No answer is left to test it on. But training fails by giving all answers nearly the same value,
    as it can under very noisy scores. The squared error hardly shows that, and the covariance does.
    """
    tuned, frozen = (np.cov(values, targets)[0, 1] for values in (by_tuned, by_frozen))
    return bool(tuned > _LEAST_COVARIANCE * max(frozen, 0))
