"""Captum's gradient methods that need no path: one gradient, or a sample of them."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sag_core.common.sampling import seeded
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.vector_scorer import VectorScorer, with_scorer
from sag_core.graders import Grader

if TYPE_CHECKING:
    from torch import Tensor

_SHAP_SAMPLES = 16
_SHAP_NOISE = 0.1
"""As a share of the standard deviation of the answer's input vectors."""
_SEEDED_SAMPLING = threading.Lock()
"""GradientShap draws from the whole process's generators, so its callers take turns."""


def input_x_gradient(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """Each word's input vector times the score's gradient there. It takes one backward pass, and
    is cruder than Integrated Gradients. In a transformer, normalisation and attention weights are
    held constant (Ali et al. 2022); otherwise its sign is noise."""
    from captum.attr import InputXGradient

    from sag_core.explain.conservative_propagation import ConservativeGradients

    def explain(scorer: VectorScorer) -> list[Explanation]:
        def read(owners: list[int]) -> Sequence["Tensor"]:
            vectors = scorer.vectors(owners).requires_grad_()
            with ConservativeGradients():
                found = InputXGradient(scorer.score).attribute(
                    vectors, additional_forward_args=(owners,)
                )
            return list(found.detach().sum(-1))

        by_piece = scorer.network.in_passes(scorer.batch, read)
        return [scorer.explanation(owner, weights) for owner, weights in enumerate(by_piece)]

    return with_scorer(grader, cases, explain)


def gradient_shap(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """An estimate of each word's Shapley value from gradients at random, slightly noisy points
    between the masked answer and the real one (Lundberg and Lee 2017)."""
    import numpy as np
    import torch
    from captum.attr import GradientShap

    def estimate(scorer: VectorScorer, owner: int) -> Explanation:
        baseline, vectors = scorer.baselines([owner]), scorer.vectors([owner])
        seed = seeded("shap", scorer.cases[owner].answer.text).getrandbits(32)

        def sample() -> "Tensor":
            passes = len(scorer.network.passes([scorer.batch[owner]] * _SHAP_SAMPLES))
            np.random.seed(seed)
            torch.manual_seed(seed)
            estimates = [
                GradientShap(scorer.score).attribute(
                    vectors,
                    baseline,
                    n_samples=-(-_SHAP_SAMPLES // passes),
                    stdevs=_SHAP_NOISE * float(vectors.std()),
                    additional_forward_args=([owner],),
                )
                for _ in range(passes)
            ]
            return torch.stack(estimates).mean(0)[0].sum(-1)

        with _SEEDED_SAMPLING:
            return scorer.explanation(owner, scorer.network.budget.attempt(sample, vectors.device))

    return with_scorer(
        grader,
        cases,
        lambda scorer: [estimate(scorer, owner) for owner in range(len(scorer.cases))],
    )
