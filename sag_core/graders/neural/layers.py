"""BERT's layers, run with their own weights over a `Layout`.

The outputs are those of transformers. But no answer is padded on a CPU, attention is fused, and
the last layer computes only what is asked of it.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sag_core.graders.neural.layout import Block
from sag_core.graders.neural.linear import ROWS_ROUNDED_TO, has_onednn, linear

_BUILT_LIKE_BERT = ("bert", "roberta", "xlm-roberta", "camembert")


def is_built_like_bert(config: Any) -> bool:
    """Return whether the encoder's layers have BERT's structure, which `run_layers` needs."""
    return config.model_type in _BUILT_LIKE_BERT and not config.is_decoder


def run_layers(
    layers: nn.ModuleList | list[nn.Module],
    states: Tensor,
    blocks: Sequence[Block],
    *,
    first_only: bool = False,
) -> Tensor:
    """Return [tokens, width]; or [windows, width], the state of each window's first token."""
    wanted = sum(block.windows for block in blocks) if first_only else len(states)
    if has_onednn(states.device) and (filler := -len(states) % ROWS_ROUNDED_TO):
        # The filler is a window of its own, so no real token attends to it.
        states, blocks = functional.pad(states, (0, 0, 0, filler)), [*blocks, Block(1, filler)]
    for number, layer in enumerate(layers, 1):
        states = _layer(layer, states, blocks, first_only and number == len(layers))
    return states[:wanted]


def attention_maps(
    layers: nn.ModuleList, states: Tensor, blocks: Sequence[Block], *, last_only: bool
) -> list[Tensor]:
    """Return [layers, heads, senders, receivers] for each window, padding included."""
    by_layer = []
    for number, layer in enumerate(layers, 1):
        if number == len(layers) or not last_only:
            by_layer.append(_maps(layer, states, blocks))
        if number < len(layers):
            states = _layer(layer, states, blocks, first_only=False)
    return [torch.stack(maps) for maps in zip(*by_layer, strict=True)]


def _layer(layer: Any, states: Tensor, blocks: Sequence[Block], first_only: bool) -> Tensor:
    attention = layer.attention.self
    keys = _heads(attention, attention.key, states, blocks)
    values = _heads(attention, attention.value, states, blocks)
    senders = blocks
    if first_only:
        parts = zip(states.split([block.tokens for block in blocks]), blocks, strict=True)
        states = torch.cat([part[:: block.length] for part, block in parts])
        senders = [Block(block.windows, 1) for block in blocks]
    queries = _heads(attention, attention.query, states, senders)
    with torch.autocast("cpu", enabled=False):
        mixed = [
            functional.scaled_dot_product_attention(
                query,
                key,
                value,
                attn_mask=None if block.mask is None else block.mask[:, None, None],
                dropout_p=attention.dropout.p if attention.training else 0.0,
            )
            for query, key, value, block in zip(queries, keys, values, blocks, strict=True)
        ]
    rows = [part.transpose(1, 2).reshape(-1, states.shape[1]) for part in mixed]
    joined = torch.cat(rows) if len(rows) > 1 else rows[0]
    states = _added(layer.attention.output, joined, states)
    hidden = layer.intermediate.intermediate_act_fn(linear(layer.intermediate.dense, states))
    return _added(layer.output, hidden, states)


def _added(output: Any, hidden: Tensor, residual: Tensor) -> Tensor:
    """End either half of a layer: project, add to what that half read, and normalise."""
    states: Tensor = output.LayerNorm(output.dropout(linear(output.dense, hidden)) + residual)
    return states


def _maps(layer: Any, states: Tensor, blocks: Sequence[Block]) -> list[Tensor]:
    attention = layer.attention.self
    queries = _heads(attention, attention.query, states, blocks)
    keys = _heads(attention, attention.key, states, blocks)
    maps: list[Tensor] = []
    for query, key, block in zip(queries, keys, blocks, strict=True):
        logits = query @ key.transpose(2, 3) * attention.attention_head_size**-0.5
        if block.mask is not None:
            logits = logits.masked_fill(~block.mask[:, None, None], -torch.inf)
        maps += logits.softmax(-1).unbind()
    return maps


def _heads(
    attention: Any, projection: nn.Linear, states: Tensor, blocks: Sequence[Block]
) -> list[Tensor]:
    """Return the queries, keys or values of each block: [windows, heads, length, head width]."""
    flat = linear(projection, states)
    if flat.is_cpu:  # in bfloat16, attention compiles kernels for each length and is slower
        flat = flat.float()
    # A GPU has one block, and would launch a further kernel to undo the split in training.
    parts = flat.split([block.tokens for block in blocks]) if len(blocks) > 1 else (flat,)
    return [
        part.view(block.windows, block.length, attention.num_attention_heads, -1).transpose(1, 2)
        for part, block in zip(parts, blocks, strict=True)
    ]
