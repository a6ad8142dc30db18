"""The valid replies that a server has given, and what is known of the requests that got none."""

import hashlib
import json
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sag_core.errors import disk_errors
from sag_core.graders.external.llm.reply import Reply
from sag_core.store.database.codec import read_record, write_record
from sag_core.store.datasets import Dataset
from sag_core.store.disk.cache import cache_folder

Request = dict[str, Any]
"""The parameters of one chat completion."""


@dataclass(frozen=True)
class NextTry:
    """How a request that has failed is sent the next time, so that it need not fail alike."""

    fault: str = ""
    """What the model is told was wrong with its last reply."""
    needs_more_tokens: bool = False


class CacheEntry:
    """What is on disk for one request: its reply or, until it has one, a `NextTry`."""

    def __init__(self, dataset: Dataset, endpoint: str, request: Request) -> None:
        asked = json.dumps([endpoint, request], sort_keys=True)
        self.key = hashlib.sha256(asked.encode()).hexdigest()
        self._reply_file = cache_folder(dataset.workspace, dataset.id) / f"{self.key}.json"
        self._next_try_file = self._reply_file.with_suffix(".next-try")

    def load_reply(self) -> Reply | None:
        """Return the cached reply, or None if there is none or its file is damaged."""
        with suppress(OSError, ValueError):
            return read_record(self._reply_file, Reply)
        return None

    def load_next_try(self) -> NextTry | None:
        """Return how to send the request again, or None if it has never failed."""
        with suppress(OSError, ValueError):
            return read_record(self._next_try_file, NextTry)
        return None

    def save_reply(self, reply: Reply) -> None:
        _save(self._reply_file, reply)
        self._next_try_file.unlink(missing_ok=True)

    def save_next_try(self, next_try: NextTry) -> None:
        _save(self._next_try_file, next_try)


def _save(file: Path, record: object) -> None:
    with disk_errors(f"A reply could not be saved in {file.parent}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_record(partial := file.with_name(f"{uuid.uuid4().hex}.partial"), record)
        partial.replace(file)
