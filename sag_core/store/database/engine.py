"""The SQLite or PostgreSQL engine, brought up to the current schema when it is first opened."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from filelock import FileLock

from sag_core.config import read_config
from sag_core.errors import DiskError, SagError, disk_errors
from sag_core.store.database import sqlite
from sag_core.store.database.failures import database_cause

if TYPE_CHECKING:
    from alembic.config import Config

FORMAT = "0006"
"""The last migration. A store that has had it opens without Alembic, which is slow to import."""
DATABASE_FILE = "sag.sqlite"
WHOLE_STORE = 0
"""The lock for changes that belong to no workspace."""
WAITING = "Waiting for another change to the store, such as a large import, to finish."

wait_listeners: set[Callable[[str], object]] = {logging.getLogger(__name__).warning}
"""Each is called with `WAITING`, in the writer's thread, when a write is held up."""

_SECONDS_OF_SILENT_WAITING = 2.0
_POSTGRES_LOCK_TIMEOUT = "55P03"


def _parse_json(text: str | bytes) -> Any:
    """Return a JSON column's value. Most of an answer's are empty, and parsing them is slow."""
    return {} if text == "{}" else [] if text == "[]" else json.loads(text)


_ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": partial(json.dumps, ensure_ascii=False),
    "json_deserializer": _parse_json,
    "hide_parameters": True,  # students' answers stay out of logs
    "max_overflow": 40,
}


class StoreBusyError(SagError):
    """Another writer has the lock, and the caller chose not to wait."""


@cache
def open_engine(home: Path) -> sa.Engine:
    """Return the engine of `SAG_DATABASE_URL`, or else of the SQLite file in `home`.

    A store that is up to date is only read, so opening it never waits for a writer.
    """
    url = read_config().database_url.get_secret_value()
    folder = f"The data folder {home} (SAG_HOME)"
    place = "The database of SAG_DATABASE_URL" if url else folder
    engine = _postgres_engine(url, place) if url else sqlite_engine(home / DATABASE_FILE, place)
    with disk_errors(f"{folder} cannot be used"):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Two processes must not make a new SQLite file at once, which even reading would do.
        is_new = not url and not (home / DATABASE_FILE).exists()
        if is_new or not _is_up_to_date(engine, place):
            failure = f"{folder} could not be {'set up' if is_new else 'upgraded to this version'}"
            with disk_errors(failure), FileLock(home / "migration.lock"):
                migrate(engine, place)
                if not url and not is_new:
                    _make_shrinkable(engine)
    return engine


def _make_shrinkable(engine: sa.Engine) -> None:
    """Let an earlier version's file give room back to a full disk. With no room, a wipe does it."""
    with suppress(DiskError), outside_transaction(engine) as connection:
        if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar():
            sqlite.rewrite(connection)


def migrate(engine: sa.Engine, place: str) -> None:
    """Bring the schema up to date. `place` names the store in an error."""
    from alembic import command

    with _opening_errors(place), exclusive(engine, WHOLE_STORE) as connection:
        _stored_format(connection, place)  # which refuses a newer one
        command.upgrade(migration_config(connection), "head")


def migration_config(connection: sa.Connection) -> "Config":
    """Return Alembic's configuration, for running our migrations on this connection."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "sag_core.store:migrations")
    return config


@contextmanager
def exclusive(engine: sa.Engine, lock: int, *, wait: bool = True) -> Iterator[sa.Connection]:
    """Open a transaction that no other writer with this lock overlaps. SQLite has only one lock.

    It waits for as long as the other writer takes, and tells `wait_listeners`. Without `wait`,
    it raises `StoreBusyError` instead.
    """
    has_told = False
    while True:
        with _for_writing(engine).begin() as connection:
            if _take_lock(connection, lock, _SECONDS_OF_SILENT_WAITING if wait else 0.001):
                yield connection
                return
        if not wait:
            raise StoreBusyError("Another change to the store is under way.")
        if not has_told:
            has_told = True
            for listener in list(wait_listeners):
                listener(WAITING)


@contextmanager
def outside_transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Open a connection for statements such as VACUUM, once the writer at work has finished."""
    if engine.dialect.name == "sqlite":
        with exclusive(engine, WHOLE_STORE):
            pass
        options: dict[str, Any] = {"writing": True}  # so nothing begins a transaction for it
    else:
        options = {"isolation_level": "AUTOCOMMIT"}
    with engine.execution_options(**options).connect() as connection:
        yield connection


def sqlite_engine(file: Path, place: str) -> sa.Engine:
    """Return the engine of a SQLite file. `place` names it in an error."""
    engine = sqlite.create_engine(file, **_ENGINE_OPTIONS)
    sa.event.listen(engine, "handle_error", partial(_raise_disk_error, place, file.parent))
    return engine


def _postgres_engine(url: str, place: str) -> sa.Engine:
    if not (scheme := re.match(r"postgres(ql)?(\+psycopg)?://", url)):
        raise SagError("SAG_DATABASE_URL must start with postgresql://. Leave it out for SQLite.")
    try:
        engine = sa.create_engine(
            f"postgresql+psycopg://{url[scheme.end() :]}",
            isolation_level="REPEATABLE READ",  # a reader sees one state, as in SQLite
            pool_pre_ping=True,
            **_ENGINE_OPTIONS,
        )
    except ValueError as error:
        raise SagError("SAG_DATABASE_URL is not a valid URL.") from error
    sa.event.listen(engine, "handle_error", partial(_raise_disk_error, place, None))
    return engine


def _raise_disk_error(place: str, folder: Path | None, context: sa.engine.ExceptionContext) -> None:
    if cause := database_cause(context.original_exception, folder):
        raise DiskError(f"{place} cannot be used: {cause}.") from context.original_exception


def _is_up_to_date(engine: sa.Engine, place: str) -> bool:
    with _opening_errors(place), engine.connect() as connection:
        return _stored_format(connection, place) == FORMAT


def _stored_format(connection: sa.Connection, place: str) -> str:
    """Return the store's last migration, or "" if it is new. Raises SagError for a newer one."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return ""
    stored = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or "")
    if stored > FORMAT:
        raise SagError(f"{place} was written by a newer SAG Lens. Upgrade to open it.")
    return stored


@contextmanager
def _opening_errors(place: str) -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise SagError(f"{place} cannot be used: {cause}.") from error


def _for_writing(engine: sa.Engine) -> sa.Engine:
    if engine.dialect.name == "sqlite":
        return engine.execution_options(writing=True)
    # A snapshot would date from before the wait for the lock.
    return engine.execution_options(isolation_level="READ COMMITTED")


def _take_lock(connection: sa.Connection, lock: int, seconds: float) -> bool:
    """Return whether the write lock came free within `seconds`."""
    if connection.dialect.name == "sqlite":
        return sqlite.begin_writing(connection, seconds)
    connection.exec_driver_sql(f"SET LOCAL lock_timeout = {seconds * 1000:.0f}")
    try:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock)))
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != _POSTGRES_LOCK_TIMEOUT:
            raise
        return False
    connection.exec_driver_sql("SET LOCAL lock_timeout TO DEFAULT")
    return True
