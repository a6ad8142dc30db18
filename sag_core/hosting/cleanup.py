"""Erasing expired workspaces and doing postponed wipes while the app runs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sag_core.config import read_config
from sag_core.store.deleting.wipe_schedule import wipe_if_due
from sag_core.store.hosted.visitors import delete_expired

_POLL_SECONDS = 1.0
_SECONDS_BETWEEN_SWEEPS = 60.0


@contextmanager
def cleaning_up(home: Path) -> Iterator[None]:
    """In a demo, erase expired workspaces and do postponed wipes while the block lasts.

    A thread does it, since a worker may be busy for hours.
    """
    stopping = threading.Event()
    if read_config().mode == "demo":
        threading.Thread(target=_clean_up, args=(home, stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _clean_up(home: Path, stopping: threading.Event) -> None:
    swept = time.monotonic()
    while not stopping.wait(_POLL_SECONDS):
        try:
            if time.monotonic() - swept > _SECONDS_BETWEEN_SWEEPS:
                swept = time.monotonic()
                delete_expired(home)
            wipe_if_due(home)
        except Exception:  # such as a database that is restarting, which must not end the thread
            logging.getLogger(__name__).exception("Cleaning up will be tried again")
            stopping.wait(_SECONDS_BETWEEN_SWEEPS)
