"""The networks' vectors, kept under a hash of their input so that none is computed twice."""

import base64
import hashlib
import json
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sag_core.errors import DiskError, disk_errors
from sag_core.progress import SILENT, Progress
from sag_core.store.database.failures import database_cause

Vector = NDArray[np.float32]

_FILE = "vectors.sqlite"
_VERSION = 1
"""Part of every key. Raise it when `networks.py` gives other vectors."""
_KEPT_IN_MEMORY = 20_000
_SECONDS_TO_WAIT = 60
_RECENT: OrderedDict[bytes, bytes] = OrderedDict()
_RECENT_LOCK = threading.Lock()


def vectors_of(
    model: str,
    inputs: Sequence[tuple[str, ...]],
    cache: Path | None = None,
    progress: Progress = SILENT,
) -> dict[tuple[str, ...], Vector]:
    """The model's vector for each input: an embedding of (text,), or a verdict on a pair.

    Recent vectors are kept in memory, and all of them in the folder `cache`, which holds no text.
    The model and torch are loaded only if a vector is in neither.
    """
    keys = {item: _key(model, item) for item in inputs}
    known = _read(cache, list(keys.values())) if cache else {}
    with _RECENT_LOCK:
        recent = {key: _RECENT[key] for key in keys.values() if key in _RECENT and key not in known}
    known |= recent
    _write(cache, recent)
    if new := [item for item, key in keys.items() if key not in known]:
        from sag_core.graders.reference.networks import load_network

        progress.step(0, "loading the model")
        done = 0
        for positions, vectors in load_network(model, len(new[0]) == 2).batches(new):
            batch = {keys[new[i]]: v.tobytes() for i, v in zip(positions, vectors, strict=True)}
            known |= batch
            _write(cache, batch)
            done += len(batch)
            progress.step(done / len(new), "reading the answers")
    _remember(known)
    return {
        item: np.frombuffer(known[key], np.float16).astype(np.float32) for item, key in keys.items()
    }


def packed(vectors: Vector) -> str:
    """Return a vector, or a matrix's rows, as signed bytes in base 64. Lengths are not kept."""
    scaled = 127 * vectors / np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)
    return base64.b64encode(np.round(scaled).astype(np.int8).tobytes()).decode()


def unpacked(text: str, rows: int | None = None) -> Vector:
    """Return the vector that was `packed`, or the matrix of that many rows, each of length 1."""
    vectors = np.frombuffer(base64.b64decode(text), np.int8).astype(np.float32)
    vectors = vectors.reshape(rows, -1) if rows else vectors
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1))


def _key(model: str, texts: tuple[str, ...]) -> bytes:
    return hashlib.sha256(json.dumps([_VERSION, model, *texts]).encode()).digest()[:16]


def _remember(vectors: Mapping[bytes, bytes]) -> None:
    with _RECENT_LOCK:
        for key, vector in vectors.items():
            _RECENT[key] = vector
            _RECENT.move_to_end(key)
        while len(_RECENT) > _KEPT_IN_MEMORY:
            _RECENT.popitem(last=False)


def _read(folder: Path, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    with _opened(folder) as database:
        query = "SELECT key, vector FROM vectors WHERE key = ?"
        return dict(row for key in keys for row in database.execute(query, (key,)))


def _write(folder: Path | None, vectors: Mapping[bytes, bytes]) -> None:
    if folder and vectors:
        with _opened(folder) as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())


@contextmanager
def _opened(folder: Path) -> Iterator[sqlite3.Connection]:
    failure = f"The cache {folder / _FILE}, which is safe to delete, cannot be used"
    with disk_errors(failure):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / _FILE, _SECONDS_TO_WAIT)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
            yield database
    except sqlite3.Error as error:
        raise DiskError(f"{failure}: {database_cause(error, folder) or error}.") from error
