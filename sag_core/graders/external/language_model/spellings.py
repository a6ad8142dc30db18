"""The token sequences that spell a scale's scores, and each score's probability from them."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

Tokens = tuple[int, ...]

IMPOSSIBLE = -1e9
"""Stands for the logarithm of 0, which would make gradients undefined."""
_ALMOST_CERTAIN = 1 - 1e-6


class Spellings:
    """The ways to write each score of a scale, such as "10" and " 10", as a tree of tokens.

    A *stem* is the start of a spelling, after which the model's next token has to be known. The
    first stem is the empty one: the end of the prompt.
    """

    def __init__(self, by_level: Sequence[Sequence[Tokens]]) -> None:
        self.by_level = by_level
        self._all = [tokens for spellings in by_level for tokens in spellings]
        self._steps = sorted({tokens[: n + 1] for tokens in self._all for n in range(len(tokens))})
        self.stems = sorted({step[:-1] for step in self._steps})

    @cached_property
    def branches(self) -> list[list[Tokens]]:
        """The stems, in chains from the empty one. A plain forward pass can read one chain."""
        parents = {stem[:-1] for stem in self.stems if stem}
        ends = [stem for stem in self.stems if stem not in parents]
        return [[end[:n] for n in range(len(end) + 1)] for end in ends]

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Return [answers, levels]: the log of the chance that the reply starts with each score.

        `logits` is [answers, stems, vocabulary]. A reply that goes on to spell another score counts
        for that one alone, so the chance of 10 or 1.5 is no part of the chance of 1.
        """
        places, paths, continuations, extends, levels = (
            table.to(logits.device) for table in self._tables
        )
        steps = logits.log_softmax(-1)[:, places[0], places[1]].clamp(min=IMPOSSIBLE)
        goes_on = (steps @ continuations).exp() @ extends
        by_spelling = steps @ paths + torch.log1p(-goes_on.clamp(max=_ALMOST_CERTAIN))
        return by_spelling.unsqueeze(1).masked_fill(~levels, IMPOSSIBLE).logsumexp(-1)

    @cached_property
    def _tables(self) -> tuple[Tensor, ...]:
        """The tree as five tables, each of which is described where it is made."""
        spellings, steps, known = self._all, self._steps, set(self._all)
        # The longest other spelling with which each one starts, or no tokens if there is none.
        shorter = [
            next((one[:n] for n in range(len(one) - 1, 0, -1) if one[:n] in known), ())
            for one in spellings
        ]
        # [2, steps]: the stem and the token of each step.
        places = torch.tensor([(self.stems.index(step[:-1]), step[-1]) for step in steps]).T
        # [steps, spellings]: the steps of each spelling, and those of them after the shorter one.
        paths = torch.tensor([[one[: len(step)] == step for one in spellings] for step in steps])
        is_later = torch.tensor([[len(step) > len(one) for one in shorter] for step in steps])
        # [spellings, spellings]: whether the row's spelling goes on from the column's.
        extends = torch.tensor([[start == one for one in spellings] for start in shorter])
        # [levels, spellings]: the spellings of each score.
        levels = torch.tensor([[one in level for one in spellings] for level in self.by_level])
        return places, paths.float(), (paths & is_later).float(), extends.float(), levels
