"""Train a detector for each fold, on states that the encoder computed once."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sag_core.graders.neural.detectors import Detector
from sag_core.metrics.estimate import Floats
from trainers.common.out_of_fold import Positions, out_of_fold

_EPOCHS = 5
_BATCH_SIZE = 32
_FEWEST_STEPS = 60
RATE_TIMES_WIDTH = 0.77
_WEIGHT_DECAY = 1.0


def fit_detectors(
    states: Sequence[Tensor], targets: Floats, seed: int
) -> tuple[list[Detector], Floats]:
    """Return the detectors, and each answer's value from the one that did not see it."""
    pieces = torch.cat(list(states))
    mean, deviation = pieces.mean(0), pieces.std(0).nan_to_num() + 1e-3
    standard = (
        pieces.sub_(mean).div_(deviation).split([len(answer_states) for answer_states in states])
    )
    centre, spread = float(targets.mean()), float(targets.std()) or 1.0
    wanted = torch.tensor((targets - centre) / spread, dtype=torch.float32)
    detectors = []
    torch.manual_seed(seed)

    def held_out(train: Positions, test: Positions) -> Floats:
        detector = _trained([standard[i] for i in train], wanted[train])
        with torch.no_grad():
            # Folded in, so that it reads raw states and gives score points.
            detector.units.weight.div_(deviation)
            detector.units.bias.sub_(detector.units.weight @ mean)
            detector.regress.weight.mul_(spread)
            detector.regress.bias.mul_(spread).add_(centre)
            detectors.append(detector)
            return np.array([float(detector([states[i]])) for i in test])

    return detectors, out_of_fold(targets, held_out)


def _trained(states: Sequence[Tensor], wanted: Tensor) -> Detector:
    detector = Detector(width := states[0].shape[1])
    detector.usual_length.fill_(sum(map(len, states)) / len(states))
    steps_an_epoch = math.ceil(len(states) / _BATCH_SIZE)
    epochs = max(_EPOCHS, math.ceil(_FEWEST_STEPS / steps_an_epoch))
    rate = RATE_TIMES_WIDTH / width
    optimizer = torch.optim.AdamW(
        detector.parameters(), rate, weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, epochs * steps_an_epoch, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(epochs):
        for batch in torch.randperm(len(states)).split(_BATCH_SIZE):
            optimizer.zero_grad()
            errors = detector([states[i] for i in batch.tolist()]) - wanted[batch]
            errors.square().mean().backward()
            optimizer.step()
            schedule.step()
    return detector.eval()
