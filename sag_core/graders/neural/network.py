"""The parts that all neural graders share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn

from sag_core.common.grouping import grouped
from sag_core.graders.neural.memory import PassBudget
from sag_core.records import Answer, Question
from sag_core.text import Passage

_ATTENTION_WIDTH = 100
_ATTENTION_INIT_SD = 0.01
_CPU_PASS_COST = 24
"""Starting another pass costs a CPU about as much as this many tokens of padding."""

Result = TypeVar("Result")
Pooling = Literal["first", "last", "mean"]
"""Which of a transformer's last states its score is read from."""


@dataclass(frozen=True)
class Encoded:
    """One answer, ready for its network."""

    passage: Passage
    pieces: Sequence[tuple[int, int]]
    """Where each piece that the network reads lies in the answer."""
    size: int
    """The tokens that reading it takes."""
    inputs: Any
    warning: str = ""
    """Says which words the network does not read, if there are any."""


@dataclass(frozen=True)
class Output:
    """What a network's forward pass returns."""

    scores: Tensor
    """[answers, outputs]: scores on 0–1, or a classifier's logits."""
    attention: Tensor | None
    """[answers, outputs, pieces], where the network pools by attention."""


class Network(nn.Module, ABC):
    """A network that scores answers, in passes that fit the device's memory."""

    def __init__(self) -> None:
        super().__init__()
        self.budget = PassBudget()

    @abstractmethod
    def encode(self, question: Question, answer: Answer) -> Encoded: ...

    @abstractmethod
    def vectors(self, encoded: Encoded) -> Tensor:
        """Return [pieces, width]: the input vector of each of the answer's pieces."""

    @abstractmethod
    def baseline(self, encoded: Encoded) -> Tensor:
        """Return [pieces, width]: what stands in for a piece that is absent."""

    @abstractmethod
    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        """Score the batch. `vectors`, [answers, pieces, width], replaces its input vectors."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def pads(self) -> bool:
        """Whether each answer of a pass is padded to the length of the longest."""
        return True

    def with_frozen_part_read(self, batch: Sequence[Encoded]) -> list[Encoded]:
        """Return the answers, with any work done ahead that would be the same in every epoch."""
        return list(batch)

    def passes(self, batch: Sequence[Encoded]) -> list[list[int]]:
        """Return positions in `batch`, in groups that need little padding and bounded memory."""
        most = self.budget.tokens(self.device)
        minds_padding = self.pads and self.device.type == "cpu"
        groups: list[list[int]] = []
        longest = padding = tokens = 0
        for index in sorted(range(len(batch)), key=lambda index: -batch[index].size):
            size = batch[index].size
            padding += longest - size
            tokens += longest if self.pads else size
            if not groups or tokens > most or (minds_padding and padding > _CPU_PASS_COST):
                groups.append([])
                longest, padding, tokens = size, 0, size
            groups[-1].append(index)
        return groups

    def in_passes(
        self, batch: Sequence[Encoded], read: Callable[[list[int]], Sequence[Result]]
    ) -> list[Result]:
        """Return what `read` gives for the positions of each pass, back in the order of `batch`."""
        results: dict[int, Result] = {}

        def read_the_rest() -> None:
            rest = [index for index in range(len(batch)) if index not in results]
            for group in self.passes([batch[index] for index in rest]):
                positions = [rest[index] for index in group]
                results.update(zip(positions, read(positions), strict=True))

        self.budget.attempt(read_the_rest, self.device)
        return [results[index] for index in range(len(batch))]


class Transformer(Network):
    """A network with self-attention. Each `Encoded.inputs` of it has a list of `windows`."""

    pooling: Pooling
    heads: int
    """The number of attention heads in a layer."""

    def senders(self, answer: slice, length: int) -> slice:
        """Return the tokens of a window whose attention to the answer is averaged."""
        return answer

    @abstractmethod
    def attention_maps(self, batch: Sequence[Encoded], *, last_only: bool) -> list[Tensor]:
        """Return [layers, heads, senders, receivers] for each window of the batch."""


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
    """Return the (scores, attention) of each output's head, as one `Output`."""
    scores, attention = zip(*heads, strict=True)
    return Output(torch.stack(scores, 1), torch.stack(attention, 1))


def in_groups(
    keys: Sequence[Hashable], read: Callable[[list[int]], Iterable[Result]]
) -> list[Result]:
    """Return what `read` gives for each position. It gets the positions that have one key."""
    found: dict[int, Result] = {}
    for rows in grouped(range(len(keys)), keys.__getitem__).values():
        found.update(zip(rows, read(rows), strict=True))
    return [found[row] for row in range(len(keys))]


def piece_mask(batch: Sequence[Encoded], device: torch.device) -> Tensor:
    """Return the mask [answers, pieces], at least one piece wide to suit blank answers too."""
    counts = torch.tensor([len(encoded.pieces) for encoded in batch])
    return (torch.arange(max(1, int(counts.max()))) < counts.unsqueeze(1)).to(device)
