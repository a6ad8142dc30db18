"""When the database is wiped: at once for the operator, and at a safe pace for visitors.

A wipe rewrites the whole database and holds up every writer meanwhile. Requests and the time of
the next wipe are files, so they hold for all processes and survive a killed one.
"""

import logging
import sqlite3
import time
import uuid
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from sag_core.errors import SagError, disk_errors
from sag_core.store.database.reserve import REQUESTS_FOLDER
from sag_core.store.database.wiping import wipe_deleted
from sag_core.store.handle import Workspace

PAUSE_FACTOR = 19
"""A wipe is followed by a pause this many times as long, so wiping takes at most 5% of the time."""
_SECONDS_AFTER_A_FAILURE = 10


def request_wipe(home: Path) -> None:
    """Note that a wipe is needed. Call it in the transaction that deletes, and `wipe` after."""
    with disk_errors():
        (home / REQUESTS_FOLDER).mkdir(exist_ok=True)
        (home / REQUESTS_FOLDER / f"{uuid.uuid4().hex}.request").touch()


def is_wipe_pending(home: Path) -> bool:
    """Return whether something was removed whose traces may still be on the disk."""
    return any((home / REQUESTS_FOLDER).glob("*.request"))


def wipe(workspace: Workspace) -> None:
    """Serve the requests now, or raise why that failed, unless the workspace must wait its turn."""
    home = workspace.home
    if not workspace.may_wipe_at_once:
        wipe_if_due(home)
        return
    with disk_errors(), FileLock(home / REQUESTS_FOLDER / "lock"):
        requests = list((home / REQUESTS_FOLDER).glob("*.request"))
        wipe_deleted(home)
        for request in requests:
            request.unlink()


def wipe_if_due(home: Path) -> None:
    """Serve all requests with one wipe, unless one is under way or the pause after one lasts."""
    folder = home / REQUESTS_FOLDER
    if not is_wipe_pending(home):
        return
    with suppress(Timeout), disk_errors(), FileLock(folder / "lock", timeout=0):
        next_wipe = folder / "next"
        with suppress(FileNotFoundError, ValueError):
            if time.time() < float(next_wipe.read_text("ascii")):
                return
        requests, started, shortest_pause = list(folder.glob("*.request")), time.monotonic(), 0
        try:
            wipe_deleted(home)
        except (SagError, sqlite3.Error, sa.exc.DBAPIError) as error:
            logging.getLogger(__name__).warning("Wiping will be tried again: %s", error)
            requests, shortest_pause = [], _SECONDS_AFTER_A_FAILURE
        pause = max(PAUSE_FACTOR * (time.monotonic() - started), shortest_pause)
        next_wipe.write_text(str(time.time() + pause), "ascii")
        for request in requests:
            request.unlink()
