"""Word vectors from an encoder's input embeddings, read without torch."""

import hashlib
import json
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sag_core.errors import DownloadError, SagError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Floats = NDArray[np.float32]

_TABLE_NAMES = ("word_embeddings.weight", "tok_embeddings.weight", "embed_tokens.weight")
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_ROWS_FOR_THE_MEAN = 512
_CACHED_WORDS = 20_000


@dataclass(frozen=True)
class EncoderFiles:
    """Where an encoder's tokenizer and weights are on this machine."""

    name: str
    vocabulary: Path
    weights: Path


def find_encoder(name: str, *, download: bool = True) -> EncoderFiles:
    """Return the files of a local folder or of a model on the hub, downloaded if need be."""
    vocabulary = _find(name, ("tokenizer.json", "vocab.txt"), download)
    return EncoderFiles(name, vocabulary, _find(name, ("model.safetensors",), download))


class WordVectors:
    """An encoder's word vectors: weighted sums of word pieces, centred and of length 1."""

    def __init__(self, encoder: EncoderFiles, wanted: re.Pattern[str] | None = None) -> None:
        """`wanted` matches the word pieces that answers can have. None keeps them all."""
        try:
            self._tokenizer, self._table_rows = _read_tokenizer(encoder.vocabulary, wanted)
            self._table = _map_table(encoder.weights)
        except Exception as error:  # tokenizers raises a bare Exception
            raise SagError(f"The encoder {encoder.name} could not be read: {error}") from error
        if max(self._table_rows, default=0) >= len(self._table):
            raise SagError(f"The encoder {encoder.name} has more word pieces than embeddings.")
        self.encoder = encoder
        self._lock = threading.Lock()
        # All of an encoder's embeddings lean one way, which would make any two words look alike.
        sample = np.linspace(0, len(self._table) - 1, _ROWS_FOR_THE_MEAN).astype(int)
        rows = self._rows(sample.tolist())
        self._mean: Floats = rows.mean(axis=0)
        self.checksum = hashlib.sha256(rows.tobytes()).hexdigest()
        """A hash of a sample of the embeddings. It tells encoders apart, whatever their names."""
        self._vector = lru_cache(maxsize=_CACHED_WORDS)(self._compute)

    def of(self, words: Sequence[str]) -> Floats:
        """Return the words' vectors, one a row. A word that the encoder cannot spell gets zeros."""
        return np.array([self._vector(word) for word in words], np.float32)

    def knows(self, word: str) -> bool:
        """Return whether the word is common enough to be a piece of its own."""
        return any(self._tokenizer.token_to_id(mark + word) is not None for mark in ("", "▁", "Ġ"))

    def _compute(self, word: str) -> Floats:
        with self._lock:
            encoded = self._tokenizer.encode(word, add_special_tokens=False)
        # By length, or the ending that "cools" and "thats" share would make them alike.
        sizes = [len(token.lstrip("#▁Ġ")) for token in encoded.tokens]
        pieces = {self._tokenizer.id_to_token(piece) for piece in encoded.ids}
        if not any(sizes) or pieces & {"[UNK]", "<unk>"}:
            return np.zeros_like(self._mean)
        rows = self._rows([self._table_rows[piece] for piece in encoded.ids])
        vector: Floats = np.array(sizes, np.float32) @ (rows - self._mean)
        vector /= max(float(np.linalg.norm(vector)), 1e-9)
        return vector

    def _rows(self, pieces: list[int]) -> Floats:
        rows = np.asarray(self._table[pieces])
        if rows.dtype == np.uint16:  # bfloat16 is the upper half of a float32
            return (rows.astype(np.uint32) << 16).view(np.float32)
        return rows.astype(np.float32)


def _find(encoder: str, names: Sequence[str], download: bool) -> Path:
    """Return the first of these files in a local folder, else in the cache, else on the Hub."""
    if (folder := Path(encoder).expanduser()).is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
        raise SagError(f"The encoder folder {encoder} has no {' or '.join(names)}.")

    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for offline in (True, False) if download else (True,):
        for name in names:
            try:
                return Path(hf_hub_download(encoder, name, local_files_only=offline))
            except RemoteEntryNotFoundError:
                continue
            except Exception as error:  # the Hub's client and its HTTP library share no base class
                if not offline:
                    raise DownloadError(encoder) from error
    raise DownloadError(encoder)


def _read_tokenizer(
    path: Path, wanted: re.Pattern[str] | None
) -> tuple["Tokenizer", Sequence[int]]:
    """Return the tokenizer, and the row of the table for each of its pieces."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    if path.name == "vocab.txt":
        tokenizer = Tokenizer(models.WordPiece.from_file(str(path), unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return tokenizer, range(tokenizer.get_vocab_size())
    layout = json.loads(path.read_bytes()) | {"padding": None, "added_tokens": []}
    model = layout["model"]
    rows: Sequence[int] = range(len(model["vocab"]))
    if wanted and isinstance(model["vocab"], list):
        # Most of a multilingual tokenizer's memory goes to scripts that no answer is written in.
        pieces = model["vocab"]
        rows = [row for row in rows if wanted.fullmatch(pieces[row][0])]
        model["vocab"] = [pieces[row] for row in rows]
        if model.get("unk_id") is not None:
            model["unk_id"] = rows.index(model["unk_id"])
        del pieces
    return Tokenizer.from_str(json.dumps(layout)), rows


def _map_table(path: Path) -> NDArray[np.generic]:
    """Return the embedding table, memory-mapped. safetensors cannot give NumPy bfloat16."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        if header_size > path.stat().st_size:
            raise ValueError(f"{path.name} is not a safetensors file.")
        header = json.loads(file.read(header_size))
    for name, entry in header.items():
        if name.endswith(_TABLE_NAMES) and entry["dtype"] in _STORED_AS:
            offset = 8 + header_size + entry["data_offsets"][0]
            dtype = np.dtype(_STORED_AS[entry["dtype"]])
            return np.memmap(path, dtype, "r", offset, tuple(entry["shape"]))
    raise ValueError(f"{path.name} holds no table of word embeddings.")
