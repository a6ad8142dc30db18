"""The `bert` grader: any Hugging Face encoder under a small head."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer

from sag_core.graders.base import ModelFolders
from sag_core.graders.network import (
    AttentionPooling,
    Encoded,
    Network,
    Output,
    best_device,
    piece_mask,
    stack_heads,
)
from sag_core.graders.neural import Head, NeuralGrader
from sag_core.graders.pieces import PieceSplitter, Window
from sag_core.records import Answer, Question
from sag_core.text import passage_of

_LONGEST_WINDOW = 512
_WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class BertInputs:
    piece_ids: list[int]
    windows: list[Window]


class BertNetwork(Network):
    def __init__(self, encoder: Any, tokenizer: Any, head: Head) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        config = encoder.config
        # RoBERTa's position ids start after its padding index.
        skipped = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
        positions = getattr(config, "max_position_embeddings", _LONGEST_WINDOW) - skipped
        self.splitter = PieceSplitter(
            tokenizer, min(positions, tokenizer.model_max_length, _LONGEST_WINDOW)
        )
        self.takes_type_ids = getattr(config, "type_vocab_size", 0) > 1 and (
            "token_type_ids" in inspect.signature(encoder.forward).parameters
        )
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

    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        states, mask, summary = self.read(batch, vectors)
        scores = self.linear(self.dropout(summary) if self.head.classes else summary)
        if not self.head.pools_by_attention:
            return Output(scores, None)
        # Attention on the cues looks the same for one cue as for three; the mean can tell.
        by_attention = stack_heads([pooler(states, mask) for pooler in self.poolers])
        return Output(scores + by_attention.scores, by_attention.attention)

    def read(
        self, batch: Sequence[Encoded], vectors: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The pieces' states [answers, pieces, width], their mask, and a summary [answers, width].

        The summary is [CLS] for a classifier, and otherwise the mean of the states.
        """
        mask = piece_mask(batch, self.device)
        owners, slots = self._placement(batch, mask.shape[1])
        encoded = self.run_encoder(batch, vectors)
        hidden = encoded.last_hidden_state  # [windows, tokens, width]
        # A piece that two windows hold gets the mean of its two states.
        states = _mean_into(hidden.flatten(0, 1), slots.flatten(), mask.numel() + 1)
        states = states[:-1].unflatten(0, mask.shape)
        if not self.head.classes:
            return states, mask, states.sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
        first = getattr(encoded, "pooler_output", None)
        return (
            states,
            mask,
            _mean_into(hidden[:, 0] if first is None else first, owners, len(batch)),
        )

    def run_encoder(
        self, batch: Sequence[Encoded], vectors: Tensor | None = None, *, attentions: bool = False
    ) -> Any:
        """The encoder's output for every window of the batch, in order."""
        windows = [window for encoded in batch for window in encoded.inputs.windows]
        ids = _padded([w.ids for w in windows], self.splitter.tokenizer.pad_token_id)
        inputs = {"attention_mask": _padded([[1] * len(w.ids) for w in windows], 0)}
        if self.takes_type_ids:
            inputs["token_type_ids"] = _padded([w.type_ids for w in windows], 0)
        embedded = self._embed(ids)
        if vectors is not None:
            slots = self._placement(batch, vectors.shape[1])[1]
            flat = vectors.flatten(0, 1)
            given = flat[slots.clamp(max=len(flat) - 1)]
            embedded = torch.where((slots < len(flat)).unsqueeze(-1), given, embedded)
        return self.encoder(
            inputs_embeds=embedded,
            output_attentions=attentions,
            **{name: tensor.to(self.device) for name, tensor in inputs.items()},
        )

    def _embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.encoder.get_input_embeddings()(ids.to(self.device))
        return embedded

    def _placement(self, batch: Sequence[Encoded], width: int) -> tuple[Tensor, Tensor]:
        """Each window's answer, and each token's place in a flattened [answers, width] grid.

        Tokens that are no piece of an answer go to one place past the grid's end.
        """
        elsewhere = len(batch) * width
        owners, slots = [], []
        for owner, encoded in enumerate(batch):
            for window in encoded.inputs.windows:
                row = [elsewhere] * len(window.ids)
                places = [owner * width + piece for piece in window.pieces]
                row[window.start : window.start + len(places)] = places
                owners.append(owner)
                slots.append(row)
        return torch.tensor(owners, device=self.device), _padded(slots, elsewhere).to(self.device)


def _padded(rows: list[list[int]], filler: int) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)


def _mean_into(rows: Tensor, places: Tensor, count: int) -> Tensor:
    sums = rows.new_zeros(count, rows.shape[1]).index_add(0, places, rows)
    return sums / torch.bincount(places, minlength=count).clamp(min=1).unsqueeze(1)


def bert_grader(network: BertNetwork) -> NeuralGrader:
    return NeuralGrader(network, network.head, frozenset({"self-attention"}))


def save_bert(network: BertNetwork, head: Head, folders: ModelFolders) -> None:
    """Frozen weights are the same in every model of the run, so they are stored once."""
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    weights = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}
    if not (folders.common / _WEIGHTS_FILE).exists():
        network.encoder.config.save_pretrained(folders.common)
        network.splitter.tokenizer.save_pretrained(folders.common)
        save_file({name: weights[name] for name in frozen}, folders.common / _WEIGHTS_FILE)
    with safe_open(folders.common / _WEIGHTS_FILE, "pt") as common:
        stored = frozen.intersection(common.keys())
    save_file({k: v for k, v in weights.items() if k not in stored}, folders.own / _WEIGHTS_FILE)
    head.save(folders.own)


def load_bert(folders: ModelFolders) -> NeuralGrader:
    config = AutoConfig.from_pretrained(folders.common, trust_remote_code=False)
    # Fused attention computes no weights, and would return an empty tuple of them.
    encoder = AutoModel.from_config(
        config, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
    )
    tokenizer = AutoTokenizer.from_pretrained(folders.common, trust_remote_code=False)
    network = BertNetwork(encoder, tokenizer, Head.load(folders.own))
    network.load_state_dict(
        load_file(folders.common / _WEIGHTS_FILE) | load_file(folders.own / _WEIGHTS_FILE)
    )
    return bert_grader(network.requires_grad_(False).eval().to(best_device()))
