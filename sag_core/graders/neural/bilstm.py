"""The `bilstm` grader of Wang et al.: frozen word vectors, a BiLSTM and additive attention."""

from collections.abc import Sequence
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from sag_core.graders.base import ModelFolders
from sag_core.graders.neural.devices import to_device
from sag_core.graders.neural.grader import Head, NeuralGrader
from sag_core.graders.neural.network import (
    AttentionPooling,
    Encoded,
    Network,
    Output,
    piece_mask,
    stack_heads,
)
from sag_core.graders.neural.word_vectors import WordVectors, load_vectors
from sag_core.records import Answer, Question
from sag_core.text import passage_of

HIDDEN = 250
_DROPOUT = 0.5
_WEIGHTS_FILE = "weights.safetensors"


class ItemModel(nn.Module):
    """The paper's model, for one analytic item."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Two one-way LSTMs keep padding out of the backward pass, and run faster than packing.
        self.rightwards = nn.LSTM(width, HIDDEN, batch_first=True)
        self.leftwards = nn.LSTM(width, HIDDEN, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.pooling = AttentionPooling(2 * HIDDEN)

    def train(self, mode: bool = True) -> Self:
        """Switch dropout on or off, and return the model.

        The LSTMs have no dropout, and always stay in training mode. In any other, cuDNN refuses the
        backward pass that an attribution needs.
        """
        super().train(mode)
        self.rightwards.train()
        self.leftwards.train()
        return self

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        rows = torch.arange(len(mask), device=mask.device).unsqueeze(1)
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        leftwards = self.leftwards(vectors[rows, mirrored])[0][rows, mirrored]
        states = torch.cat([self.rightwards(vectors)[0], leftwards], dim=-1)
        scores, attention = self.pooling(self.dropout(states), mask)
        return scores, attention


class BilstmNetwork(Network):
    """One `ItemModel` for each output, all reading the same word vectors."""

    def __init__(self, word_vectors: WordVectors, models: Sequence[ItemModel]) -> None:
        super().__init__()
        self.word_vectors = word_vectors
        self.models = nn.ModuleList(models)

    def encode(self, question: Question, answer: Answer) -> Encoded:
        passage = passage_of(answer, question.language)
        offsets = [(word.start, word.end) for word in passage.words]
        return Encoded(passage, offsets, len(offsets), self.word_vectors.of(passage))

    def vectors(self, encoded: Encoded) -> Tensor:
        vectors: Tensor = encoded.inputs.to(self.device)
        return vectors

    def baseline(self, encoded: Encoded) -> Tensor:
        return torch.zeros_like(self.vectors(encoded))

    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        mask = piece_mask(batch, self.device)
        if vectors is None:
            vectors = pad_sequence([self.vectors(encoded) for encoded in batch], batch_first=True)
            vectors = nn.functional.pad(vectors, (0, 0, 0, mask.shape[1] - vectors.shape[1]))
        return stack_heads([model(vectors, mask) for model in self.models])


def bilstm_grader(
    word_vectors: WordVectors, models: Sequence[ItemModel], head: Head
) -> NeuralGrader:
    """Return the item models as one grader, on the best device."""
    network = to_device(BilstmNetwork(word_vectors, models).eval())
    return NeuralGrader(network, head, frozenset({"pooling-attention"}))


def save_bilstm(
    word_vectors: WordVectors, models: Sequence[ItemModel], head: Head, folders: ModelFolders
) -> None:
    """Write the models to `folders`. The word vectors are stored once for a run."""
    weights = BilstmNetwork(word_vectors, models).state_dict()
    save_file({k: v.cpu().clone() for k, v in weights.items()}, folders.own / _WEIGHTS_FILE)
    head.save(folders.own)
    folders.write_common(word_vectors.save)


def load_bilstm(folders: ModelFolders) -> NeuralGrader:
    """Return the grader that `save_bilstm` wrote."""
    word_vectors, head = load_vectors(folders.common), Head.load(folders.own)
    models = [ItemModel(word_vectors.table.shape[1]) for _ in head.outputs]
    grader = bilstm_grader(word_vectors, models, head)
    grader.network.requires_grad_(False).load_state_dict(load_file(folders.own / _WEIGHTS_FILE))
    return grader
