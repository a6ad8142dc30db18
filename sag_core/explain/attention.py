"""Explanations read from attention weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from sag_core.errors import SagError
from sag_core.explain.explanation import Case, Explanation, mean_weights
from sag_core.graders import Grader, Justifier
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.training.justification import select_justification

if TYPE_CHECKING:
    from torch import Tensor

    from sag_core.graders.neural.grader import HasNetwork
    from sag_core.graders.neural.network import Encoded, Transformer

Reduction = Callable[["Tensor", slice], "Tensor"]
"""From a window's attention, [layers, heads, senders, receivers], and the place of the answer
in it, to one or more rows of weights, [rows, the answer's pieces]."""


def attention(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """How much attention each word receives from the answer's own words, in the last layer and
    averaged over heads (Zeng et al., equation 1). A classifier that reads [CLS] uses only that
    token's row of the last layer, which this leaves out; see [CLS] attention. For the BiLSTM it
    is the attention that pools the words. In a causal language model, where no word sees a later
    one, it is the attention from the prompt's tokens after the answer."""
    if "self-attention" not in grader.abilities:
        return [Explanation(found.weights) for found in justification(grader, cases)]
    return _one_row(grader, cases, lambda maps, answer: _received(grader, maps, answer).mean(1))


def attention_cls(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """The last layer's attention from [CLS], averaged over heads. It is all that a classifier
    on [CLS] reads of that layer; a grader that pools the words does not read it. For a model
    that scores its last token, as GPT-2 does, that token stands in for [CLS]. For an
    encoder-decoder language model, it is the decoder's attention as it starts its reply."""
    sender = -1 if _transformer(grader).pooling == "last" else 0
    return _one_row(
        grader, cases, lambda maps, answer_pieces: maps[:, :, sender, answer_pieces].mean(1)
    )


def rollout(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """Attention traced back through every layer and its skip connection (Abnar and Zuidema 2020),
    from the tokens that the grader pools to the words that went in."""
    import torch

    pooling = _transformer(grader).pooling

    def reduce(maps: "Tensor", answer_pieces: slice) -> "Tensor":
        flow = identity = torch.eye(maps.shape[-1], device=maps.device)
        for layer in maps.mean(1):
            flow = (layer + identity) / 2 @ flow
        pooled = {"first": slice(0, 1), "last": slice(-1, None), "mean": answer_pieces}[pooling]
        return flow[pooled, answer_pieces].mean(0, keepdim=True)

    return _one_row(grader, cases, reduce, last_only=False)


def attention_heads(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """Equation 1 for every layer and head on its own."""
    heads = _transformer(grader).heads
    explanations = []
    for rows, warning in _word_rows(
        grader,
        cases,
        lambda maps, answer: _received(grader, maps, answer).flatten(0, 1),
        last_only=False,
    ):
        parts = {f"{i // heads + 1}.{i % heads + 1}": row for i, row in enumerate(rows)}
        explanations.append(Explanation(mean_weights(rows[-heads:]), parts=parts, warning=warning))
    return explanations


def heads_shape(every_head: Explanation) -> tuple[int, int]:
    """The numbers of layers and of heads in an explanation from `attention_heads`."""
    layers, heads = map(int, list(every_head.parts)[-1].split("."))
    return layers, heads


def one_head(every_head: Explanation, layer: int | None, head: int | None) -> Explanation:
    """One head's weights, counted from 1. No layer is the last, and no head is their mean."""
    layers, heads = heads_shape(every_head)
    layer = layers if layer is None else layer
    if not 1 <= layer <= layers or not (head is None or 1 <= head <= heads):
        raise SagError(f"This encoder has layers 1 to {layers} and heads 1 to {heads}.")
    wanted = [head] if head else range(1, heads + 1)
    weights = mean_weights([every_head.parts[f"{layer}.{h}"] for h in wanted])
    return Explanation(weights, warning=every_head.warning)


def justification(grader: Grader, cases: Sequence[Case]) -> list[Explanation]:
    """The words behind each analytic item's score: the attention that pools them for that item
    (Wang et al.), or the spans that earned a rule grader's points."""
    explanations = []
    for case in cases:
        by_item = cast(Justifier, grader).justify(case.question, [case.answer])[0]
        whole = by_item.pop(WHOLE_ANSWER, None)
        weights = mean_weights(list(by_item.values())) if whole is None else whole
        explanations.append(Explanation(weights, parts=by_item))
    return explanations


def with_selection(found: Explanation, case: Case, gaps: Mapping[str, float]) -> Explanation:
    """The justification with only the selected words of each item that earned points."""
    earned = case.graded.prediction.item_scores if case.graded else {}
    parts = {}
    for item, weights in (found.parts or {WHOLE_ANSWER: found.weights}).items():
        # Attention has to go somewhere, but an item that earned nothing has no evidence.
        if earned.get(item) != 0:
            kept = select_justification(weights, gaps.get(item))
            parts[item] = tuple(weight * (index in kept) for index, weight in enumerate(weights))
    strongest = tuple(map(max, zip([0.0] * len(found.weights), *parts.values(), strict=True)))
    chosen = frozenset(index for index, weight in enumerate(strongest) if weight)
    if not found.parts:
        return replace(found, chosen=chosen)
    return Explanation(strongest, chosen=chosen, parts=parts)


def _transformer(grader: Grader) -> "Transformer":
    return cast("Transformer", cast("HasNetwork", grader).network)


def _received(grader: Grader, maps: "Tensor", answer: slice) -> "Tensor":
    """Return the mean attention that each of the answer's pieces gets, [layers, heads, pieces]."""
    return maps[..., _transformer(grader).senders(answer, maps.shape[-1]), answer].mean(2)


def _one_row(
    grader: Grader, cases: Sequence[Case], reduce: Reduction, *, last_only: bool = True
) -> list[Explanation]:
    found = _word_rows(grader, cases, reduce, last_only=last_only)
    return [Explanation(rows[0], warning=warning) for rows, warning in found]


def _word_rows(
    grader: Grader, cases: Sequence[Case], reduce: Reduction, *, last_only: bool
) -> list[tuple[list[tuple[float, ...]], str]]:
    """For each answer, its rows of word weights, and the warning about words that were not read."""
    import torch

    network = _transformer(grader)
    batch = [network.encode(case.question, case.answer) for case in cases]

    def by_word(encoded: "Encoded", maps: Iterator["Tensor"]) -> list[tuple[float, ...]]:
        sums, counts = None, torch.zeros(len(encoded.pieces))
        for window in encoded.inputs.windows:
            held = slice(window.pieces.start, window.pieces.stop)
            part = reduce(next(maps), slice(window.start, window.start + len(window.pieces))).cpu()
            sums = torch.zeros(len(part), len(counts)) if sums is None else sums
            sums[:, held] += part
            counts[held] += 1  # where windows overlap, a piece gets their mean
        assert sums is not None
        return [encoded.passage.sum_pieces(encoded.pieces, row) for row in (sums / counts).tolist()]

    @torch.no_grad()
    def read(group: list[int]) -> list[list[tuple[float, ...]]]:
        members = [batch[index] for index in group]
        maps = iter(network.attention_maps(members, last_only=last_only))
        return [by_word(encoded, maps) for encoded in members]

    warnings = [encoded.warning for encoded in batch]
    return list(zip(network.in_passes(batch, read), warnings, strict=True))
