"""Connections to a SQLite file: how they open, and how their transactions begin."""

import os
import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sag_core.errors import DiskError
from sag_core.store.database.failures import is_disk_full, sqlite_code

_BUSY_SECONDS = 60
"""For SQLite's own short locks, as while it recovers a log. Writers wait in `begin_writing`."""
_SHRINKABLE = "auto_vacuum=INCREMENTAL"
_PRAGMAS = ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON")


class _UnlockedReader(sqlite3.Connection):
    """A connection that reads without locks, where SQLite could not make its lock files."""

    def __init__(self, file: Path) -> None:
        self._file, self._modified = file, file.stat().st_mtime_ns
        address = f"{file.resolve().as_uri()}?immutable=1"
        super().__init__(address, uri=True, isolation_level=None, check_same_thread=False)

    def rollback(self) -> None:
        was_reading = self.in_transaction
        super().rollback()
        if was_reading and self._file.stat().st_mtime_ns != self._modified:
            raise DiskError(f"{self._file} changed while it was being read. Try again.")


def create_engine(file: Path, **options: Any) -> sa.Engine:
    """Return an engine whose transactions only read, unless `begin_writing` begins them."""
    url = sa.URL.create("sqlite", database=str(file))
    engine = sa.create_engine(url, creator=lambda: _connect(file), **options)
    sa.event.listen(engine, "begin", _begin_reading)
    sa.event.listen(engine, "checkin", _close_if_unlocked)
    return engine


def log_file(file: Path) -> Path:
    """Return the write-ahead log, which is there while the database is open or after a crash."""
    return file.with_name(f"{file.name}-wal")


def begin_writing(connection: sa.Connection, seconds: float) -> bool:
    """Take the write lock up front, since upgrading a read lock fails at once instead of waiting.

    Returns False if another writer still has it after `seconds`.
    """
    connection.exec_driver_sql(f"PRAGMA busy_timeout={seconds * 1000:.0f}")
    try:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        is_locked = True
    except DiskError as error:
        if not error.__cause__ or sqlite_code(error.__cause__) != sqlite3.SQLITE_BUSY:
            raise
        is_locked = False
    connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")
    return is_locked


def rewrite(connection: sa.Connection) -> None:
    """Write the file anew, without what was deleted, and so that it can later shrink in steps."""
    connection.exec_driver_sql(f"PRAGMA {_SHRINKABLE}")
    connection.exec_driver_sql("VACUUM")


def _connect(file: Path) -> sqlite3.Connection:
    is_writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
    if not is_writable and _is_complete(file):
        return _UnlockedReader(file)
    # Only a new file can be told to give free pages back without being rewritten.
    pragmas = _PRAGMAS if file.exists() else (_SHRINKABLE, *_PRAGMAS)
    # With no isolation level, we begin transactions ourselves, DDL included.
    connection = sqlite3.connect(file, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        if is_disk_full(file.parent) and _is_complete(file):
            return _UnlockedReader(file)
        raise
    return connection


def _is_complete(file: Path) -> bool:
    """Return whether the file holds every change, with none waiting in a log."""
    log = log_file(file)
    return file.exists() and not (log.exists() and log.stat().st_size)


def _begin_reading(connection: sa.Connection) -> None:
    if not connection.get_execution_options().get("writing"):
        connection.exec_driver_sql("BEGIN")


def _close_if_unlocked(driver_connection: object, record: sa.pool.ConnectionPoolEntry) -> None:
    if isinstance(driver_connection, _UnlockedReader):  # it would never see a later change
        record.invalidate()
