"""The parts that the BERT and BiLSTM graders share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sag_core.records import Answer, Question
from sag_core.text import Passage

_ATTENTION_WIDTH = 100
_ATTENTION_INIT_SD = 0.01
_TOKENS_A_PASS = 4096
# Starting another pass costs about as much as this many tokens of padding.
_PASS_COST = {"cpu": 24, "cuda": 2048}


@dataclass(frozen=True)
class Encoded:
    """One answer, ready for its network."""

    passage: Passage
    pieces: Sequence[tuple[int, int]]
    """Where each piece that the network reads lies in the answer."""
    size: int
    """The tokens that reading it takes."""
    inputs: Any


@dataclass(frozen=True)
class Output:
    scores: Tensor
    """[answers, outputs]: scores on 0–1, or a classifier's logits."""
    attention: Tensor | None
    """[answers, outputs, pieces], where the network pools by attention."""


class Network(nn.Module, ABC):
    @abstractmethod
    def encode(self, question: Question, answer: Answer) -> Encoded: ...

    @abstractmethod
    def vectors(self, encoded: Encoded) -> Tensor:
        """[pieces, width]: the input vector of each of the answer's pieces."""

    @abstractmethod
    def baseline(self, encoded: Encoded) -> Tensor:
        """[pieces, width]: what stands in for a piece that is absent."""

    @abstractmethod
    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        """`vectors`, [answers, pieces, width], replaces the answers' own input vectors."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class AttentionPooling(nn.Module):
    """Additive attention and a regression on the pooled state, as in Wang et al."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, _ATTENTION_WIDTH, bias=False)
        self.query = nn.Linear(_ATTENTION_WIDTH, 1, bias=False)
        self.regress = nn.Linear(width, 1)
        nn.init.normal_(self.project.weight, std=_ATTENTION_INIT_SD)
        nn.init.normal_(self.query.weight, std=_ATTENTION_INIT_SD)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.query(torch.tanh(self.project(states))).squeeze(-1)  # [answers, pieces]
        attention = logits.masked_fill(~mask, -1e4).softmax(-1) * mask
        pooled = (attention.unsqueeze(-1) * states).sum(1)
        return self.regress(pooled).squeeze(-1), attention


def stack_heads(heads: Sequence[tuple[Tensor, Tensor]]) -> Output:
    scores, attention = zip(*heads, strict=True)
    return Output(torch.stack(scores, 1), torch.stack(attention, 1))


def piece_mask(batch: Sequence[Encoded], device: torch.device) -> Tensor:
    """[answers, pieces], at least one piece wide so that blank answers need no special case."""
    counts = torch.tensor([len(encoded.pieces) for encoded in batch])
    return (torch.arange(max(1, int(counts.max()))) < counts.unsqueeze(1)).to(device)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def group_by_length(batch: Sequence[Encoded], device: torch.device) -> list[list[int]]:
    """Positions in `batch`, in groups that need little padding and bounded memory."""
    groups: list[list[int]] = []
    longest = padding = 0
    for index in sorted(range(len(batch)), key=lambda index: -batch[index].size):
        padding += longest - batch[index].size
        if (
            not groups
            or padding > _PASS_COST.get(device.type, _PASS_COST["cuda"])
            or (len(groups[-1]) + 1) * longest > _TOKENS_A_PASS
        ):
            groups.append([])
            longest, padding = batch[index].size, 0
        groups[-1].append(index)
    return groups


def copies_a_pass(encoded: Encoded) -> int:
    """How many copies of an answer an attribution method may send through at once."""
    return max(1, _TOKENS_A_PASS // 2 // max(1, encoded.size))
