"""Where each token of a pass lies in one flat [tokens, width] tensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import torch
from torch import Tensor


@dataclass(frozen=True)
class Block:
    """Neighbouring windows of the same padded length, so that they attend in one call."""

    windows: int
    length: int
    mask: Tensor | None = None
    """[windows, length], false on padding; None if there is none."""

    @property
    def tokens(self) -> int:
        return self.windows * self.length


@dataclass(frozen=True)
class Layout:
    """The windows of one pass, in blocks of equal length."""

    blocks: tuple[Block, ...]
    device: torch.device

    @classmethod
    def packed(cls, lengths: Sequence[int], device: torch.device) -> "Layout":
        """Return a layout with no padding. A CPU pays for each token, and little for a call."""
        return cls(tuple(Block(len(list(run)), size) for size, run in groupby(lengths)), device)

    @classmethod
    def padded(cls, lengths: Sequence[int], length: int, device: torch.device) -> "Layout":
        """Return a layout of one block, with every window padded to `length`."""
        mask = torch.arange(length) < torch.tensor(lengths).unsqueeze(1)
        return cls((Block(len(lengths), length, mask.to(device)),), device)

    @cached_property
    def padded_lengths(self) -> list[int]:
        """Each window's length with its padding."""
        return [block.length for block in self.blocks for _ in range(block.windows)]

    def flat(self, rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        """Return [tokens], from a value for each token of each window."""
        values: list[int] = []
        for row, length in zip(rows, self.padded_lengths, strict=True):
            values += [*row, *[filler] * (length - len(row))]
        # MPS would read the source after it has been freed.
        return torch.tensor(values).to(self.device, non_blocking=self.device.type == "cuda")
