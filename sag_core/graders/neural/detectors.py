"""Small networks on a frozen encoder. Each unit looks for one idea, anywhere in the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.devices import to_device
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.stored_encoder import load_encoder, save_encoder_files
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Question
from sag_core.text.spelling import Speller

_UNITS = 128
_DROPOUT = 0.2
_WEIGHTS_FILE = "weights.safetensors"


class Detector(nn.Module):
    """A regression on each unit's highest value over the pieces, and on its sum."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.units = nn.Linear(width, _UNITS)
        self.dropout = nn.Dropout(_DROPOUT)
        self.regress = nn.Linear(2 * _UNITS, 1)
        self.usual_length = nn.Buffer(torch.ones(()))

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        """Return [answers], from each answer's [pieces, width]."""
        found = (
            self.units(torch.cat(list(states)))
            .relu()
            .split([len(answer_states) for answer_states in states])
        )
        return self.pooled(pad_sequence(list(found), batch_first=True))

    def pooled(self, found: Tensor) -> Tensor:
        """Return [answers], from the units' [answers, pieces, units], which are 0 on padding."""
        pooled = torch.cat([found.amax(1), found.sum(1) / self.usual_length], 1)
        values: Tensor = self.regress(self.dropout(pooled))[:, 0]
        return values


def whole_words(network: BertNetwork) -> frozenset[str]:
    """Return the words that the encoder knows, and that are therefore not misspelt."""
    return frozenset(piece.lstrip("▁Ġ").lower() for piece in network.splitter.tokenizer.get_vocab())


class FrozenEncoder:
    """An encoder that is not trained. Its weights are rounded to float16, to halve their file."""

    def __init__(self, network: BertNetwork) -> None:
        self.network = to_device(network.half().float().requires_grad_(False).eval())
        self.words = whole_words(network)

    def states(self, question: Question, texts: Sequence[str]) -> list[Tensor]:
        """Return [pieces, width] for each text. One with no pieces gets a row of zeros."""
        batch = [self.network.encode(question, Answer("", "", text)) for text in texts]
        return [
            states if len(states) else torch.zeros(1, states.shape[1])
            for states in self.network.read_states(batch)
        ]

    def save(self, folder: Path) -> None:
        """Write the encoder, but no weights that its pinned download has."""
        encoder = self.network.encoder
        weights = _halved(encoder.state_dict())
        if save_encoder_files(encoder, self.network.splitter.tokenizer, folder):
            for name, pretrained in _halved(load_encoder(folder)[2]).items():
                if torch.equal(weights[name], pretrained):
                    del weights[name]
        save_file(weights, folder / _WEIGHTS_FILE)


def _halved(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k: v.cpu().half() if v.is_floating_point() else v.cpu() for k, v in weights.items()}


@lru_cache(maxsize=2)
def load_frozen(folder: Path) -> FrozenEncoder:
    """Return the saved encoder. It is cached, so that one copy serves all of a run's models."""
    encoder, tokenizer, pretrained = load_encoder(folder)
    encoder.load_state_dict(pretrained | load_file(folder / _WEIGHTS_FILE))
    return FrozenEncoder(BertNetwork(encoder, tokenizer, Head()))


@dataclass(frozen=True)
class DetectorMember:
    """A member of a blend: the mean of the detectors of all folds."""

    encoder: FrozenEncoder
    speller: Speller
    detectors: nn.ModuleList

    @torch.no_grad()
    def values(self, question: Question, answers: Sequence[Answer]) -> Floats:
        texts = [self.speller.corrected(answer.text) for answer in answers]
        states = self.encoder.states(question, texts)
        parts = (states[start : start + 32] for start in range(0, len(states), 32))
        means = [
            torch.stack([detector(part) for detector in self.detectors]).mean(0) for part in parts
        ]
        return np.asarray(torch.cat(means).numpy(), dtype=float)


def save_detectors(detectors: Sequence[Detector], file: Path) -> None:
    save_file(nn.ModuleList(detectors).state_dict(), file)


def load_detectors(file: Path) -> nn.ModuleList:
    """Return the detectors that `save_detectors` wrote."""
    weights = load_file(file)
    count = len({name.partition(".")[0] for name in weights})
    width = weights["0.units.weight"].shape[1]
    detectors = nn.ModuleList(Detector(width) for _ in range(count))
    detectors.load_state_dict(weights)
    return detectors.eval()
