"""Captum's gradient methods, over the input vectors of the answer's pieces.

Nothing is hooked into the model, so one user's attribution cannot change another's prediction.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, cast

from sag_core.explain.explanation import Case, Explanation
from sag_core.graders import Grader
from sag_core.sampling import seeded

if TYPE_CHECKING:
    from torch import Tensor

    from sag_core.graders.network import Encoded
    from sag_core.graders.neural import NeuralGrader

_STEPS_A_STRETCH = 6
MOST_STEPS = 192
_RELATIVE_TOLERANCE = 0.05
_ABSOLUTE_TOLERANCE = 0.01
_SHAP_SAMPLES = 16
_SHAP_NOISE = 0.1
"""As a share of the standard deviation of the answer's input vectors."""
_SEEDED_SAMPLING = threading.Lock()
"""GradientShap draws from the whole process's generators, so its callers take turns."""


@dataclass(frozen=True)
class _Probe:
    """The unrounded score as a function of the answer's vectors, [copies, pieces, width].

    The question, the special tokens and the attention mask stay as they are.
    """

    encoded: "Encoded"
    vectors: "Tensor"
    baseline: "Tensor"
    score: Callable[["Tensor"], "Tensor"]
    copies_a_pass: int

    def explanation(self, attributions: "Tensor") -> Explanation:
        by_piece = attributions[0].sum(-1).tolist()
        return Explanation(
            self.encoded.passage.sum_pieces(self.encoded.pieces, by_piece), signed=True
        )


def is_complete(error: float, change: float) -> bool:
    """Whether attributions add up to the change in the score, within 5% or 0.01 of a point."""
    return abs(error) <= max(_RELATIVE_TOLERANCE * abs(change), _ABSOLUTE_TOLERANCE)


def integrated_gradients(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """How far each word moves the score, in score points, on the way from an answer with its
    words masked to the real one (Sundararajan et al. 2017). The weights add up to that
    whole change; an answer where they fall short is flagged."""
    return _each(grader, cases, lambda probe, _: _integrate(probe))


class _Stretch(NamedTuple):
    """A part of the path from the baseline, at 0, to the answer, at 1."""

    start: float
    end: float
    attributions: "Tensor"
    error: float


def _integrate(probe: _Probe) -> Explanation:
    """The score tends to jump in one short part of the path, so steps are added only there."""
    import torch
    from captum.attr import IntegratedGradients

    def point(share: float) -> "Tensor":
        return torch.lerp(probe.baseline, probe.vectors, share)

    @cache
    def score_at(share: float) -> float:
        with torch.no_grad():
            return float(probe.score(point(share)))

    def halves(start: float, end: float) -> Iterator[_Stretch]:
        for low, high in pairwise((start, (start + end) / 2, end)):
            found = IntegratedGradients(probe.score).attribute(
                point(high),
                point(low),
                n_steps=_STEPS_A_STRETCH,
                internal_batch_size=probe.copies_a_pass,
            )
            yield _Stretch(low, high, found, float(found.sum()) - (score_at(high) - score_at(low)))

    change, path = score_at(1.0) - score_at(0.0), list(halves(0.0, 1.0))
    # Errors are added by size, so that two which happen to cancel do not pass for none.
    while len(path) * _STEPS_A_STRETCH < MOST_STEPS and not is_complete(
        sum(abs(s.error) for s in path), change
    ):
        path.sort(key=lambda stretch: abs(stretch.error))
        worst = path.pop()
        path += halves(worst.start, worst.end)
    found = probe.explanation(torch.stack([stretch.attributions for stretch in path]).sum(0))
    error, steps = sum(found.weights) - change, len(path) * _STEPS_A_STRETCH
    detail = {
        "baseline_score": score_at(0.0),
        "score": score_at(1.0),
        "completeness_error": error,
        "steps": steps,
    }
    warning = f"Not complete: off by {error:+.3f} points after {steps} steps."
    return replace(found, detail=detail, warning="" if is_complete(error, change) else warning)


def input_x_gradient(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """Each word's input vector times the score's gradient there. It takes one backward pass, and
    is cruder than Integrated Gradients. In a transformer, normalisation and attention weights are
    held constant (Ali et al. 2022); otherwise its sign is noise."""
    from captum.attr import InputXGradient

    from sag_core.explain.conservative import ConservativeGradients

    def explain(probe: _Probe, _: Case) -> Explanation:
        vectors = probe.vectors.clone().requires_grad_()
        with ConservativeGradients():
            return probe.explanation(InputXGradient(probe.score).attribute(vectors))

    return _each(grader, cases, explain)


def gradient_shap(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """An estimate of each word's Shapley value from gradients at random, slightly noisy points
    between the masked answer and the real one (Lundberg and Lee 2017)."""
    import numpy as np
    import torch
    from captum.attr import GradientShap

    def explain(probe: _Probe, case: Case) -> Explanation:
        noise = _SHAP_NOISE * float(probe.vectors.std())
        passes = -(-_SHAP_SAMPLES // probe.copies_a_pass)
        seed = seeded("shap", case.answer.text).getrandbits(32)
        with _SEEDED_SAMPLING:
            np.random.seed(seed)
            torch.manual_seed(seed)
            estimates = [
                GradientShap(probe.score).attribute(
                    probe.vectors,
                    probe.baseline,
                    n_samples=-(-_SHAP_SAMPLES // passes),
                    stdevs=noise,
                )
                for _ in range(passes)
            ]
        return probe.explanation(torch.stack(estimates).mean(0))

    return _each(grader, cases, explain)


def _each(
    grader: Grader, cases: Sequence[Case], explain: Callable[[_Probe, Case], Explanation]
) -> list[Explanation]:
    explanations = []
    for case in cases:
        probe = _probe(cast("NeuralGrader", grader), case)
        is_blank = not probe.encoded.pieces or not case.passage.words
        nothing = Explanation((0.0,) * len(case.passage.words), signed=True)
        explanations.append(nothing if is_blank else explain(probe, case))
    return explanations


def _probe(grader: "NeuralGrader", case: Case) -> _Probe:
    from sag_core.graders.network import copies_a_pass
    from sag_core.graders.neural import scale_of

    network = grader.network
    encoded = network.encode(case.question, case.answer)

    def score(vectors: "Tensor") -> "Tensor":
        output = network([encoded] * len(vectors), vectors)
        return grader.head.total(output.scores, scale_of(case.question))

    vectors, baseline = network.vectors(encoded).detach(), network.baseline(encoded).detach()
    return _Probe(encoded, vectors[None], baseline[None], score, copies_a_pass(encoded))
