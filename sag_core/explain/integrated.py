"""Captum's Integrated Gradients, with more steps wherever the path needs them.

The path is the usual straight line from the baseline's input vectors to the answer's. Captum's
input is how far each piece has come along it, so the attribution of that input is the sum over the
piece's vector. The path is cut into stretches, whose attributions add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.vector_scorer import VectorScorer, with_scorer
from sag_core.graders import Grader
from sag_core.metrics.estimate import Floats

if TYPE_CHECKING:
    from torch import Tensor

MOST_STEPS = 300
_FIRST_STRETCHES = 3
_STEPS_A_STRETCH = 4
_RELATIVE_TOLERANCE = 0.05
_ABSOLUTE_TOLERANCE = 0.01
_CROWDED_WIDTH = 0.1
"""The steps lie closest together within this share of the path from its midway point."""


def is_complete(error: float, change: float) -> bool:
    """Return whether attributions add up to the change in the score, within 5% or 0.01 points."""
    return abs(error) <= max(_RELATIVE_TOLERANCE * abs(change), _ABSOLUTE_TOLERANCE)


def integrated_gradients(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """How far each word moves the score, in score points, on the way from an answer with its
    words masked to the real one (Sundararajan et al. 2017). The weights add up to that
    whole change; an answer where they fall short is flagged."""
    return with_scorer(grader, cases, _integrate)


class Stretch(NamedTuple):
    """A stretch is a part of a path, which runs from the baseline at 0 to the answer at 1."""

    start: float
    end: float


@dataclass
class PathIntegral:
    """A path integral holds what is known so far about one answer's path."""

    attributions: dict[Stretch, Floats] = field(default_factory=dict)
    """Each piece's attribution over each stretch."""
    scores: dict[float, float] = field(default_factory=dict)
    """The score at the ends of the stretches."""
    steps: int = 0
    """How many gradients were taken, with those of stretches that were split later."""

    def next_stretches(self) -> list[Stretch]:
        """Return the stretches to integrate next, or none when the path is done.

        After the first ones, they are the halves of those that add up worst, which are forgotten.
        """
        if not self.attributions:
            ends = np.linspace(0, 1, _FIRST_STRETCHES + 1).tolist()
            return [Stretch(*pair) for pair in pairwise(ends)]
        errors = {
            stretch: abs(by_piece.sum() - self.scores[stretch.end] + self.scores[stretch.start])
            for stretch, by_piece in self.attributions.items()
        }
        # Errors are added by size, so that two which happen to cancel do not pass for none.
        if is_complete(sum(errors.values()), self.scores[1] - self.scores[0]):
            return []
        worst = sorted(errors, key=errors.__getitem__, reverse=True)
        halves = []
        for stretch in worst[: (MOST_STEPS - self.steps) // (2 * _STEPS_A_STRETCH)]:
            if errors[stretch] >= errors[worst[0]] / 2:
                del self.attributions[stretch]
                middle = (stretch.start + stretch.end) / 2
                halves += [Stretch(stretch.start, middle), Stretch(middle, stretch.end)]
        return halves


def share_at(places: "Tensor", midway: "Tensor") -> "Tensor":
    """Return how much of the answer is mixed into the baseline at each place on the path.

    Both run from 0 to 1, but the share lingers around `midway`, where a network starts to see the
    words and its score moves most. The integral is the same at any pace, and at this one it needs
    fewer than half the steps.
    """
    first, last = (-midway / _CROWDED_WIDTH).asinh(), ((1 - midway) / _CROWDED_WIDTH).asinh()
    return midway + _CROWDED_WIDTH * (first + places * (last - first)).sinh()


def _integrate(scorer: VectorScorer) -> list[Explanation]:
    """Integrate in rounds. The stretches of all the answers go through the network together."""
    paths = [PathIntegral() for _ in scorer.cases]
    while stretches := [(i, new) for i, path in enumerate(paths) for new in path.next_stretches()]:
        for (owner, stretch), by_piece in zip(
            stretches, _attribute(scorer, stretches), strict=True
        ):
            paths[owner].attributions[stretch] = by_piece
            paths[owner].steps += _STEPS_A_STRETCH
        ends = sorted(
            {(i, end) for i, stretch in stretches for end in stretch if end not in paths[i].scores}
        )
        for (owner, end), score in zip(ends, _scores(scorer, ends), strict=True):
            paths[owner].scores[end] = score
    return [_explanation(scorer, owner, path) for owner, path in enumerate(paths)]


def _score_at(places: "Tensor", scorer: VectorScorer, owners: Sequence[int]) -> "Tensor":
    """Return each row's score with its pieces at these places on the path, [rows, pieces]."""
    owners = [*owners] * (len(places) // len(owners))  # Captum stacks a copy for each step
    shares = share_at(places, scorer.midway(owners).unsqueeze(1))
    return scorer.score(scorer.mixed(owners, shares), owners)


def _attribute(scorer: VectorScorer, stretches: Sequence[tuple[int, Stretch]]) -> list[Floats]:
    """Return Captum's attribution of each piece, for each (owner, stretch)."""
    from captum.attr import IntegratedGradients

    network, batch = scorer.network, [scorer.batch[owner] for owner, _ in stretches]

    def read(group: list[int]) -> list[Floats]:
        owners, parts = zip(*(stretches[index] for index in group), strict=True)
        rows_a_pass = network.budget.tokens(network.device) // max(batch[i].size for i in group)
        found = IntegratedGradients(_score_at).attribute(
            scorer.for_each_piece(owners, [part.end for part in parts]),
            scorer.for_each_piece(owners, [part.start for part in parts]),
            additional_forward_args=(scorer, owners),
            n_steps=_STEPS_A_STRETCH,
            method="riemann_middle",
            internal_batch_size=max(len(group), rows_a_pass),
        )
        rows = found.detach().nan_to_num(0, 0, 0).cpu().numpy()
        return [row[: len(batch[index].pieces)] for index, row in zip(group, rows, strict=True)]

    return network.in_passes(batch, read)


def _scores(scorer: VectorScorer, points: Sequence[tuple[int, float]]) -> list[float]:
    """Return the score at each (owner, place on the path)."""
    import torch

    @torch.no_grad()
    def read(group: list[int]) -> list[float]:
        owners, places = zip(*(points[index] for index in group), strict=True)
        return _score_at(scorer.for_each_piece(owners, places), scorer, owners).tolist()

    return scorer.network.in_passes([scorer.batch[owner] for owner, _ in points], read)


def _explanation(scorer: VectorScorer, owner: int, path: PathIntegral) -> Explanation:
    found = scorer.explanation(owner, np.sum(list(path.attributions.values()), 0, dtype=float))
    change = path.scores[1] - path.scores[0]
    error = sum(found.weights) - change
    detail = {
        "baseline_score": path.scores[0],
        "score": path.scores[1],
        "completeness_error": error,
        "steps": path.steps,
    }
    warning = found.warning
    if not is_complete(error, change):
        warning = f"Not complete: off by {error:+.3f} points after {path.steps} steps. {warning}"
    return replace(found, detail=detail, warning=warning.strip())
