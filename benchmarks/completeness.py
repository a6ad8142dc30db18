"""Time Integrated Gradients against a plain use of Captum, at an equal error of the words' weights.

    python benchmarks/completeness.py RUN [--limit 32] [--steps 16 24 32 50] [--exact-steps 150]

The peer is `LayerIntegratedGradients` on `transformers`' own pass with fused attention, from the
same baseline. Its weights at `--exact-steps` stand for the exact ones. The run is a plain `bert`.
"""

import argparse
import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from bert_speed import now
from captum.attr import LayerIntegratedGradients
from torch import Tensor

from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.integrated import integrated_gradients, is_complete
from sag_core.explain.methods import INTEGRATED_GRADIENTS
from sag_core.store.results.runs import get_run
from sag_core.store.workspace import open_workspace
from sag_core.training.grading import load_grader

Weights = Sequence[float]


def by_captum(grader: Any, encoder: Any, steps: int, cases: Sequence[Case]) -> list[Weights]:
    network, found = grader.network, list[Weights]()

    def score(ids: Tensor) -> Tensor:
        states = encoder(input_ids=ids).last_hidden_state[:, 1:-1]
        total: Tensor = grader.total(network.linear(states.mean(1)), cases[0].question)
        return total

    method = LayerIntegratedGradients(score, encoder.get_input_embeddings())
    for case in cases:
        encoded = network.encode(case.question, case.answer)
        [window] = encoded.inputs.windows
        ids = torch.tensor([window.ids], device=network.device)
        masked = ids.clone()
        masked[:, 1:-1] = network.splitter.tokenizer.mask_token_id
        by_piece = method.attribute(ids, masked, n_steps=steps, internal_batch_size=50)
        by_piece = by_piece[0, 1:-1].sum(-1)
        found.append(case.passage.sum_pieces(encoded.pieces, by_piece.tolist()))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--limit", type=int, default=32)
    parser.add_argument("--steps", type=int, nargs="+", default=[16, 24, 32, 50])
    parser.add_argument("--exact-steps", type=int, default=150)
    options = parser.parse_args()
    run = get_run(open_workspace(), options.run)
    grader: Any = load_grader(run, 0)
    cases = [case for case in Explainer(run.dataset, run).cases() if case.passage.words]
    cases, at_once = cases[: options.limit], INTEGRATED_GRADIENTS.at_once
    encoder = copy.deepcopy(grader.network.encoder)
    encoder.set_attn_implementation("sdpa")
    details: list[Mapping[str, float]] = []

    def ours(part: Sequence[Case]) -> list[Weights]:
        found = integrated_gradients(grader, part)
        details.extend(explanation.detail for explanation in found)
        return [explanation.weights for explanation in found]

    methods: dict[str, Callable[[Sequence[Case]], list[Weights]]] = {"ours": ours}
    for steps in sorted(options.steps):
        methods[f"Captum, {steps} steps"] = partial(by_captum, grader, encoder, steps)
    for method in list(methods.values())[:2]:
        method(cases[:1])  # to warm up
    details.clear()
    seconds, weights = dict.fromkeys(methods, 0.0), {name: list[Weights]() for name in methods}
    for first in range(0, len(cases), at_once):
        for name, method in methods.items():
            start = now()
            weights[name] += method(cases[first : first + at_once])
            seconds[name] += now() - start
    changes = [detail["score"] - detail["baseline_score"] for detail in details]
    steps = np.array([detail["steps"] for detail in details])
    print(f"our steps: mean {steps.mean():.1f}, most {steps.max()}")
    exact, weight_errors = by_captum(grader, encoder, options.exact_steps, cases), {}
    for name, rows in weights.items():
        errors = np.abs(np.array([sum(row) for row in rows]) - changes)
        weight_errors[name] = np.mean(
            [
                np.abs(np.subtract(a, b)).sum() / np.abs(b).sum()
                for a, b in zip(rows, exact, strict=True)
            ]
        )
        print(
            f"{name}: {seconds[name] / len(cases):.3f} s an answer, "
            f"{sum(map(is_complete, errors, changes))} of {len(cases)} complete, "
            f"mean completeness error {errors.mean():.4f}, weights off by {weight_errors[name]:.2%}"
        )
    peers = sorted(list(methods)[1:], key=weight_errors.__getitem__)
    logs = np.log([weight_errors[name] for name in peers])
    as_exact = np.interp(np.log(weight_errors["ours"]), logs, [seconds[name] for name in peers])
    print(
        f"at our error of the weights, Captum takes {as_exact / seconds['ours']:.2f} times as long"
    )


if __name__ == "__main__":
    main()
