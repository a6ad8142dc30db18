"""Integrated Gradients, with steps added only where the path needs them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.probe import Probe, with_probe
from sag_core.graders import Grader

if TYPE_CHECKING:
    from torch import Tensor

_STEPS_A_STRETCH = 6
MOST_STEPS = 192
_RELATIVE_TOLERANCE = 0.05
_ABSOLUTE_TOLERANCE = 0.01


class _Stretch(NamedTuple):
    """A part of one answer's path from the baseline, at 0, to the answer, at 1."""

    owner: int
    start: float
    end: float

    def halves(self) -> list["_Stretch"]:
        middle = (self.start + self.end) / 2
        return [self._replace(end=middle), self._replace(start=middle)]


def is_complete(error: float, change: float) -> bool:
    """Whether attributions add up to the change in the score, within 5% or 0.01 of a point."""
    return abs(error) <= max(_RELATIVE_TOLERANCE * abs(change), _ABSOLUTE_TOLERANCE)


def integrated_gradients(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """How far each word moves the score, in score points, on the way from an answer with its
    words masked to the real one (Sundararajan et al. 2017). The weights add up to that
    whole change; an answer where they fall short is flagged."""
    return with_probe(grader, cases, _integrate)


def _integrate(probe: Probe) -> list[Explanation]:
    """The score tends to jump in one short part of a path. So each round halves the worst stretch
    of every answer that is not yet complete, and all of these go through the network together."""
    owners = range(len(probe.cases))
    scores: dict[tuple[int, float], float] = {}
    paths: list[dict[_Stretch, Tensor]] = [{} for _ in owners]
    errors: dict[_Stretch, float] = {}
    pending = [half for owner in owners for half in _Stretch(owner, 0.0, 1.0).halves()]
    while pending:
        ends = {(s.owner, share) for s in pending for share in (s.start, s.end)} - scores.keys()
        scores |= _scores(probe, sorted(ends))
        for stretch, found in zip(pending, _attributions(probe, pending), strict=True):
            paths[stretch.owner][stretch] = found
            rise = scores[stretch.owner, stretch.end] - scores[stretch.owner, stretch.start]
            # Errors are added by size, so that two which happen to cancel do not pass for none.
            errors[stretch] = abs(float(found.sum()) - rise)
        pending = []
        for owner, path in enumerate(paths):
            change, error = (
                scores[owner, 1.0] - scores[owner, 0.0],
                sum(map(errors.__getitem__, path)),
            )
            if len(path) * _STEPS_A_STRETCH < MOST_STEPS and not is_complete(error, change):
                worst = max(path, key=errors.__getitem__)
                del path[worst]
                pending += worst.halves()
    return [
        _explanation(probe, owner, list(path.values()), scores[owner, 0.0], scores[owner, 1.0])
        for owner, path in enumerate(paths)
    ]


def _scores(probe: Probe, points: Sequence[tuple[int, float]]) -> dict[tuple[int, float], float]:
    import torch

    @torch.no_grad()
    def read(group: list[int]) -> list[float]:
        owners, shares = zip(*(points[index] for index in group), strict=True)
        return probe.score(probe.point(owners, shares), owners).tolist()

    found = probe.network.in_passes([probe.batch[owner] for owner, _ in points], read)
    return dict(zip(points, found, strict=True))


def _attributions(probe: Probe, stretches: Sequence[_Stretch]) -> list["Tensor"]:
    """[pieces] for each stretch."""
    from captum.attr import IntegratedGradients

    network = probe.network

    def read(group: list[int]) -> list["Tensor"]:
        owners, starts, ends = zip(*(stretches[index] for index in group), strict=True)
        tokens = sum(probe.batch[owner].size for owner in owners)
        found = IntegratedGradients(probe.score).attribute(
            probe.point(owners, ends),
            probe.point(owners, starts),
            additional_forward_args=(list(owners),),
            n_steps=_STEPS_A_STRETCH,
            internal_batch_size=len(group)
            * max(1, network.budget.tokens(network.device) // tokens),
        )
        by_piece = found.sum(-1).cpu()
        return [row[: len(probe.batch[o].pieces)] for row, o in zip(by_piece, owners, strict=True)]

    return network.in_passes([probe.batch[stretch.owner] for stretch in stretches], read)


def _explanation(
    probe: Probe, owner: int, path: list["Tensor"], baseline_score: float, score: float
) -> Explanation:
    found, change = probe.explanation(owner, sum(path[1:], path[0])), score - baseline_score
    error, steps = sum(found.weights) - change, len(path) * _STEPS_A_STRETCH
    detail = {
        "baseline_score": baseline_score,
        "score": score,
        "completeness_error": error,
        "steps": steps,
    }
    warning = f"Not complete: off by {error:+.3f} points after {steps} steps."
    return replace(found, detail=detail, warning="" if is_complete(error, change) else warning)
