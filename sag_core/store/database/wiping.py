"""Removing from the disk what has been deleted from the database."""

import math
import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from sag_core.errors import DiskError, SagError
from sag_core.store.database.engine import WHOLE_STORE, open_engine, outside_transaction
from sag_core.store.database.failures import sqlite_code
from sag_core.store.database.small_steps import write_in_steps
from sag_core.store.database.sqlite import rewrite

_ATTEMPT_SECONDS, _ATTEMPTS = 0.2, 25
_CODES_OF_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
"""A quota that is used up shows as the second."""


class NoRoomToWipeError(DiskError):
    """The rows are deleted and their room is free, but the database cannot be rewritten yet."""


def wipe_deleted(home: Path) -> None:
    """Rewrite the database without its deleted rows. Call it outside any transaction.

    A deleted row's bytes otherwise stay in half-empty pages and in the write-ahead log.
    """
    engine = open_engine(home)
    if engine.dialect.name != "sqlite":
        with outside_transaction(engine) as connection:
            connection.exec_driver_sql("VACUUM")
        return
    with suppress(NoRoomToWipeError):
        _rewrite_if_there_is_room(engine, home)
        return
    write_in_steps(engine, WHOLE_STORE, _give_back_free_pages)
    _rewrite_if_there_is_room(engine, home)


def _rewrite_if_there_is_room(engine: sa.Engine, home: Path) -> None:
    with outside_transaction(engine) as connection:
        _empty_log(connection)
        pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
        size = pages * _pragma(connection, "page_size")
        no_room = NoRoomToWipeError(
            "It is deleted, but traces of its text can stay in the database until that is "
            f"rewritten, which needs up to {math.ceil(2 * size / 1e6):,} MB free in {home}. "
            "A later command does so once there is room."
        )
        if shutil.disk_usage(home).free < size:
            raise no_room
        try:
            rewrite(connection)
        except DiskError as error:
            if sqlite_code(error.__cause__ or error) in _CODES_OF_NO_ROOM:
                raise no_room from error
            raise
        finally:
            _empty_log(connection)


def _give_back_free_pages(connection: sa.Connection, most: int) -> int:
    """Shorten the file by up to `most` pages. One that was never made shrinkable stays as it is."""
    before = _pragma(connection, "freelist_count")
    for _ in range(min(most, before)):  # the driver runs this statement for one page only
        connection.exec_driver_sql("PRAGMA incremental_vacuum(1)").close()
    return before - _pragma(connection, "freelist_count")


def _pragma(connection: sa.Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())


def _empty_log(connection: sa.Connection) -> None:
    """Empty SQLite's write-ahead log. Raises SagError if another program keeps reading it.

    A checkpoint keeps writers out while it waits for a reader, so this makes many short attempts.
    """
    usual_timeout = _pragma(connection, "busy_timeout")
    connection.exec_driver_sql(f"PRAGMA busy_timeout={_ATTEMPT_SECONDS * 1000:.0f}")
    try:
        for _ in range(_ATTEMPTS):
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            if not is_busy:
                return
            time.sleep(_ATTEMPT_SECONDS)
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={usual_timeout}")
    raise SagError(
        "It is deleted, but another program is reading the database, so a copy is still in "
        "its log. Close that program, and run `sag trash empty`."
    )
