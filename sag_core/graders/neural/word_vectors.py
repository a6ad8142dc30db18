"""Frozen word vectors for the BiLSTM: from a word2vec file, or derived from an encoder."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from sag_core.errors import SagError
from sag_core.graders.neural.pieces import PieceSplitter
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.text import Passage
from sag_core.text.normalize import fold

DERIVED_WIDTH = 100
_LENGTH = 5.0
"""Derived vectors get about the length of word2vec's, which the paper's learning rate suits."""
_TABLE_FILE = "vectors.safetensors"
_WORDS_FILE = "words.json"


class WordVectors(Protocol):
    """A vector for each word of a passage."""

    table: Tensor

    def of(self, passage: Passage) -> Tensor:
        """Return [words, width]."""
        ...

    def save(self, folder: Path) -> None: ...


class DerivedVectors:
    """Vectors that are the mean of a word's pieces' embeddings, so misspelt words have one too."""

    def __init__(self, table: Tensor, tokenizer: Any) -> None:
        self.table = table
        self.splitter = PieceSplitter(tokenizer, window_size=0)

    def of(self, passage: Passage) -> Tensor:
        ids, offsets = self.splitter.split(passage.text)
        sums = self.table.new_zeros(len(passage.words), self.table.shape[1])
        if shares := passage.piece_shares(offsets):
            pieces, words, weights = zip(*shares, strict=True)
            rows = self.table[[ids[piece] for piece in pieces]] * torch.tensor(weights).unsqueeze(1)
            sums.index_add_(0, torch.tensor(words), rows)
        return normalize(sums, dim=1) * _LENGTH

    def save(self, folder: Path) -> None:
        self.splitter.tokenizer.save_pretrained(folder)
        save_file({"table": self.table}, folder / _TABLE_FILE)


class Word2Vec:
    """A word2vec file's vectors. A word that it lacks in every form is all zeros."""

    def __init__(self, table: Tensor, words: list[str]) -> None:
        self.table = table
        self.words = words
        self.rows = {word: row for row, word in reversed(list(enumerate(words)))}

    def of(self, passage: Passage) -> Tensor:
        vectors = self.table.new_zeros(len(passage.words), self.table.shape[1])
        for position, word in enumerate(passage.words):
            forms = (word.text, fold(word.text), word.lemma)
            if known := [form for form in forms if form in self.rows]:
                vectors[position] = self.table[self.rows[known[0]]]
        return vectors

    def save(self, folder: Path) -> None:
        (folder / _WORDS_FILE).write_text(json.dumps(self.words), "utf-8")
        save_file({"table": self.table}, folder / _TABLE_FILE)


@lru_cache(maxsize=1)
def derive_vectors(encoder: str) -> DerivedVectors:
    """Return the encoder's input embeddings, reduced to their first principal components."""
    model, tokenizer = load_pretrained(encoder)
    table = model.get_input_embeddings().weight.detach()
    table = table - table.mean(0)
    components = torch.linalg.eigh(table.T @ table).eigenvectors[:, -DERIVED_WIDTH:]
    return DerivedVectors((table @ components).contiguous(), tokenizer)


@lru_cache(maxsize=1)
def read_word2vec(path: Path, modified: float) -> Word2Vec:
    """Read word2vec's text format, or its binary one if the name ends in .bin."""
    words, rows = [], []
    try:
        with path.open("rb") as file:
            count, width = map(int, file.readline().removeprefix(b"\xef\xbb\xbf").split())
            read = _binary_entry if path.suffix == ".bin" else _text_entry
            for _ in range(count):
                word, row = read(file, width)
                if len(row) != width or not np.isfinite(row).all():
                    raise ValueError
                words.append(word.decode("utf-8", "replace"))
                rows.append(row)
        return Word2Vec(torch.from_numpy(np.stack(rows)), words)
    except ValueError as error:
        raise SagError(
            f"{path}, entry {len(words) + 1}: this is not word2vec's format, which is a line with "
            "the count and the width, then each word with that many numbers."
        ) from error


def _text_entry(file: BinaryIO, width: int) -> tuple[bytes, Any]:
    word, *numbers = file.readline().rstrip().rsplit(b" ", width)
    return word, np.array(numbers, dtype=np.float32)


def _binary_entry(file: BinaryIO, width: int) -> tuple[bytes, Any]:
    word = bytearray()
    while (byte := file.read(1)) not in (b" ", b""):
        word += byte
    return bytes(word).lstrip(b"\n"), np.frombuffer(file.read(4 * width), dtype="<f4")


def load_vectors(folder: Path) -> WordVectors:
    """Return the word vectors that `save` wrote, of either kind."""
    table = load_file(folder / _TABLE_FILE)["table"]
    if (folder / _WORDS_FILE).exists():
        return Word2Vec(table, json.loads((folder / _WORDS_FILE).read_text("utf-8")))
    from transformers import AutoTokenizer

    return DerivedVectors(table, AutoTokenizer.from_pretrained(folder, trust_remote_code=False))
