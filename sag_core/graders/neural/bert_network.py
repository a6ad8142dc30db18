"""Any Hugging Face encoder under a small head, reading an answer in windows."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

from sag_core.graders.neural.devices import bucket_length
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.layers import attention_maps, is_built_like_bert, run_layers
from sag_core.graders.neural.layout import Layout
from sag_core.graders.neural.network import (
    AttentionPooling,
    Encoded,
    Output,
    Transformer,
    piece_mask,
    stack_heads,
)
from sag_core.graders.neural.pieces import PieceSplitter, Window
from sag_core.records import Answer, Question
from sag_core.text import passage_of

_LONGEST_WINDOW = 512
_MOST_KEPT_BYTES = 500_000_000


@dataclass(frozen=True)
class BertInputs:
    """An answer's piece ids, and the windows in which the encoder reads them."""

    piece_ids: list[int]
    windows: list[Window]
    depth: int = 0
    """How many layers have been run already."""
    states: Tensor | None = None
    """[tokens, width]: what the last of those gave."""


class BertNetwork(Transformer):
    """A Hugging Face encoder with a regression head or a classifier on top."""

    def __init__(self, encoder: Any, tokenizer: Any, head: Head) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.pooling = "first" if head.classes else "mean"
        config = encoder.config
        self.heads = config.num_attention_heads
        self.first_position = first_position(encoder)
        positions = getattr(config, "max_position_embeddings", _LONGEST_WINDOW)
        positions -= self.first_position
        self.splitter = PieceSplitter(
            tokenizer, min(positions, tokenizer.model_max_length, _LONGEST_WINDOW)
        )
        self.takes_type_ids = getattr(config, "type_vocab_size", 0) > 1 and (
            "token_type_ids" in inspect.signature(encoder.forward).parameters
        )
        self.is_like_bert = is_built_like_bert(config)
        self.dropout = nn.Dropout(0.1)
        self.linear = nn.Linear(config.hidden_size, head.classes or len(head.outputs))
        nn.init.normal_(self.linear.weight, std=0.02)
        nn.init.zeros_(self.linear.bias)
        if head.pools_by_attention:
            self.poolers = nn.ModuleList(AttentionPooling(config.hidden_size) for _ in head.outputs)
            for name, weight in self.poolers.named_parameters():
                if "regress" in name:  # the head starts out as mean pooling alone
                    nn.init.zeros_(weight)

    def encode(self, question: Question, answer: Answer) -> Encoded:
        ids, offsets = self.splitter.split(answer.text)
        context = self.splitter.context(question) if self.head.reads_question else []
        windows = self.splitter.windows(ids, context)
        size = sum(len(window.ids) for window in windows)
        return Encoded(
            passage_of(answer, question.language), offsets, size, BertInputs(ids, windows)
        )

    def vectors(self, encoded: Encoded) -> Tensor:
        return self._embed(torch.tensor(encoded.inputs.piece_ids, dtype=torch.long))

    def baseline(self, encoded: Encoded) -> Tensor:
        # The encoder has met [MASK] in sentences, so the path from it is smoother than from [PAD].
        tokenizer = self.splitter.tokenizer
        absent = (
            tokenizer.pad_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        )
        return self._embed(torch.full((len(encoded.pieces),), absent))

    @property
    def pads(self) -> bool:
        return not self.is_like_bert or self.device.type != "cpu"

    def with_frozen_part_read(self, batch: Sequence[Encoded]) -> list[Encoded]:
        size = 4 * self.encoder.config.hidden_size * sum(encoded.size for encoded in batch)
        if self.pads or size > _MOST_KEPT_BYTES:
            return list(batch)
        lower = [self.encoder.embeddings, *self.encoder.encoder.layer[:-1]]
        if (depth := len(list(takewhile(_is_constant, lower))) - 1) < 1:
            return list(batch)

        @torch.no_grad()
        def read(group: list[int]) -> list[Encoded]:
            members = [batch[index] for index in group]
            layout, layers = self._layout(members), list(self.encoder.encoder.layer)[:depth]
            states = run_layers(layers, self._inputs(members, layout, None), layout.blocks)
            return [
                replace(encoded, inputs=replace(encoded.inputs, depth=depth, states=part))
                for encoded, part in zip(
                    members, states.split([e.size for e in members]), strict=True
                )
            ]

        return self.in_passes(batch, read)

    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        if self.head.classes:
            return Output(self.linear(self.dropout(self._first_states(batch, vectors))), None)
        states, mask = self.piece_states(batch, vectors)
        scores = self.linear(states.sum(1) / mask.sum(1, keepdim=True).clamp(min=1))
        if not self.head.pools_by_attention:
            return Output(scores, None)
        # Attention on the cues looks the same for one cue as for three; the mean can tell.
        by_attention = stack_heads([pooler(states, mask) for pooler in self.poolers])
        return Output(scores + by_attention.scores, by_attention.attention)

    def piece_states(
        self, batch: Sequence[Encoded], vectors: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the pieces' last states, [answers, pieces, width], and their mask."""
        mask, layout = piece_mask(batch, self.device), self._layout(batch)
        if self.is_like_bert:
            hidden = self._run_layers(batch, layout, vectors)
        else:
            hidden = self._run_whole(batch, layout, vectors).last_hidden_state.flatten(0, 1)
        # A piece that two windows hold gets the mean of its two states.
        states = _mean_into(hidden, _slots(batch, layout, mask.shape[1]), mask.numel() + 1)
        return states[:-1].unflatten(0, mask.shape), mask

    def read_states(self, batch: Sequence[Encoded]) -> list[Tensor]:
        """Return each answer's last states on the CPU, [pieces, width], in passes that fit."""

        @torch.no_grad()
        def read(group: list[int]) -> list[Tensor]:
            states = self.piece_states([batch[index] for index in group])[0].cpu()
            return [
                padded[: len(batch[index].pieces)].clone()
                for index, padded in zip(group, states, strict=True)
            ]

        return self.in_passes(batch, read)

    def attention_maps(self, batch: Sequence[Encoded], *, last_only: bool) -> list[Tensor]:
        layout = self._layout(batch)
        if self.is_like_bert:
            layers, states = self.encoder.encoder.layer, self._inputs(batch, layout, None)
            maps = attention_maps(layers, states, layout.blocks, last_only=last_only)
        else:
            by_layer = self._run_whole(batch, layout, None, output_attentions=True).attentions
            maps = list(torch.stack(by_layer[-1:] if last_only else by_layer, 1))
        sizes = [len(window.ids) for window in _windows(batch)]
        return [answer_map[..., :size, :size] for answer_map, size in zip(maps, sizes, strict=True)]

    def _first_states(self, batch: Sequence[Encoded], vectors: Tensor | None) -> Tensor:
        """Return [answers, width]: the pooled [CLS], averaged over an answer's windows."""
        layout = self._layout(batch)
        if self.is_like_bert:
            first = self.encoder.pooler(self._run_layers(batch, layout, vectors).unsqueeze(1))
        else:
            output = self._run_whole(batch, layout, vectors)
            first = output.get("pooler_output", output.last_hidden_state[:, 0])
        owners = [owner for owner, encoded in enumerate(batch) for _ in encoded.inputs.windows]
        return _mean_into(first, torch.tensor(owners, device=self.device), len(batch))

    def _layout(self, batch: Sequence[Encoded]) -> Layout:
        lengths = [len(window.ids) for window in _windows(batch)]
        if not self.pads:
            return Layout.packed(lengths, self.device)
        longest = bucket_length(max(lengths)) if self.is_like_bert else max(lengths)
        return Layout.padded(lengths, longest, self.device)

    def _run_layers(
        self, batch: Sequence[Encoded], layout: Layout, vectors: Tensor | None
    ) -> Tensor:
        depth = batch[0].inputs.depth if vectors is None else 0
        if depth:
            states = torch.cat([encoded.inputs.states for encoded in batch])
        else:
            states = self._inputs(batch, layout, vectors)
        layers = list(self.encoder.encoder.layer)[depth:]
        return run_layers(layers, states, layout.blocks, first_only=bool(self.head.classes))

    def _inputs(self, batch: Sequence[Encoded], layout: Layout, vectors: Tensor | None) -> Tensor:
        """Return [tokens, width]: what the first layer reads."""
        windows, first = _windows(batch), self.first_position
        types = [window.type_ids if self.takes_type_ids else [] for window in windows]
        positions = [range(first, first + len(window.ids)) for window in windows]
        states: Tensor = self.encoder.embeddings(
            inputs_embeds=self._token_vectors(batch, layout, vectors)[None],
            token_type_ids=layout.flat(types, 0)[None],
            position_ids=layout.flat(positions, first)[None],
        )
        return states[0]

    def _run_whole(
        self, batch: Sequence[Encoded], layout: Layout, vectors: Tensor | None, **options: Any
    ) -> Any:
        """Run transformers' own pass, for an encoder that is built unlike BERT."""
        [block] = layout.blocks
        assert block.mask is not None
        shape = block.mask.shape
        if self.takes_type_ids:
            types = [window.type_ids for window in _windows(batch)]
            options["token_type_ids"] = layout.flat(types, 0).view(shape)
        embedded = self._token_vectors(batch, layout, vectors).unflatten(0, shape)
        return self.encoder(inputs_embeds=embedded, attention_mask=block.mask.long(), **options)

    def _token_vectors(
        self, batch: Sequence[Encoded], layout: Layout, vectors: Tensor | None
    ) -> Tensor:
        ids = [window.ids for window in _windows(batch)]
        embedded = self._embed(layout.flat(ids, self.splitter.tokenizer.pad_token_id))
        if vectors is None:
            return embedded
        slots, flat = _slots(batch, layout, vectors.shape[1]), vectors.flatten(0, 1)
        given = flat[slots.clamp(max=len(flat) - 1)]
        return torch.where((slots < len(flat)).unsqueeze(-1), given, embedded)

    def _embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.encoder.get_input_embeddings()(ids.to(self.device))
        return embedded


def first_position(encoder: Any) -> int:
    """Return the position id of an input's first token. RoBERTa's start after its padding index."""
    return int(getattr(getattr(encoder, "embeddings", None), "padding_idx", -1)) + 1


def _is_constant(module: nn.Module) -> bool:
    """Return whether its output stays the same in training: it is frozen, and has no dropout."""
    drops = any(isinstance(part, nn.Dropout) and part.p for part in module.modules())
    return not drops and not any(weight.requires_grad for weight in module.parameters())


def _windows(batch: Sequence[Encoded]) -> list[Window]:
    return [window for encoded in batch for window in encoded.inputs.windows]


def _slots(batch: Sequence[Encoded], layout: Layout, width: int) -> Tensor:
    """Return [tokens]: each token's place in a flattened [answers, width] grid.

    Tokens that are no piece of an answer go to one place past the grid's end.
    """
    elsewhere = len(batch) * width
    rows = [
        [*[elsewhere] * window.start, *(owner * width + piece for piece in window.pieces)]
        for owner, encoded in enumerate(batch)
        for window in encoded.inputs.windows
    ]
    return layout.flat(rows, elsewhere)


def _mean_into(rows: Tensor, places: Tensor, count: int) -> Tensor:
    sums = rows.new_zeros(count, rows.shape[1]).index_add(0, places, rows)
    # bincount would make a GPU wait for its result.
    counts = rows.new_zeros(count).index_add(0, places, rows.new_ones(len(rows)))
    return sums / counts.clamp(min=1).unsqueeze(1)
