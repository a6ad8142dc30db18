"""Making a large change in transactions that are small enough for a nearly full disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from sag_core.errors import DiskError
from sag_core.store.database.engine import exclusive, outside_transaction

_LARGEST_STEP = 10_000


def write_in_steps(engine: sa.Engine, lock: int, step: Callable[[sa.Connection, int], int]) -> None:
    """Call `step(connection, size)` in one transaction after another, until the work is done.

    `step` does up to `size` units of work, and returns how many it did. SQLite logs each page that
    a transaction changes, so `size` shrinks until that log fits on the disk.
    """
    size = _LARGEST_STEP
    while True:
        try:
            with exclusive(engine, lock) as connection, _overwriting(connection, size > 1):
                is_done = step(connection, size) < size
        except DiskError:
            if size == 1 or engine.dialect.name != "sqlite":
                raise
            is_done, size = False, size // 10
        if size < _LARGEST_STEP:
            with suppress(DiskError), outside_transaction(engine) as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")  # so the log is reused
        if is_done:
            return


@contextmanager
def _overwriting(connection: sa.Connection, is_affordable: bool) -> Iterator[None]:
    """Leave freed pages to the wipe if there is no room to overwrite even one row's with zeros."""
    if is_affordable:
        yield
        return
    connection.exec_driver_sql("PRAGMA secure_delete=FAST")
    try:
        yield
    finally:
        connection.exec_driver_sql("PRAGMA secure_delete=ON")
