"""The SQLite or PostgreSQL engine, brought up to the current schema when it is first opened."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from sag_core.config import read_config
from sag_core.errors import SagError

DATABASE_FILE = "sag.sqlite"
WHOLE_STORE = 0
"""The lock for changes that belong to no workspace."""

_ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": partial(json.dumps, ensure_ascii=False),
    "hide_parameters": True,  # students' answers stay out of logs
    "max_overflow": 40,
}


@cache
def open_engine(home: Path) -> sa.Engine:
    """That of `SAG_DATABASE_URL`, or else of the SQLite file in `home`."""
    url = read_config().database_url.get_secret_value()
    engine = _postgres_engine(url) if url else sqlite_engine(home / DATABASE_FILE)
    place = "The database of SAG_DATABASE_URL" if url else f"The data folder {home} (SAG_HOME)"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "migration.lock"):
            migrate(engine, place)
    except OSError as error:
        raise SagError(f"The data folder {home} (SAG_HOME) cannot be used: {error}.") from error
    return engine


def migrate(engine: sa.Engine, place: str) -> None:
    try:
        with exclusive(engine, WHOLE_STORE) as connection:
            command.upgrade(migration_config(connection), "head")
    except CommandError as error:
        raise SagError(f"{place} was written by a newer SAG Lens. Upgrade to open it.") from error
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise SagError(f"{place} cannot be used: {cause}.") from error


def migration_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "sag_core.store:migrations")
    return config


@contextmanager
def exclusive(engine: sa.Engine, lock: int) -> Iterator[sa.Connection]:
    """A transaction that no other writer with this lock overlaps. SQLite has only one lock."""
    if engine.dialect.name == "sqlite":
        with engine.execution_options(writing=True).begin() as connection:
            yield connection
        return
    # A snapshot would date from before the wait for the lock.
    with engine.execution_options(isolation_level="READ COMMITTED").begin() as connection:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock)))
        yield connection


def sqlite_engine(file: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)), connect_args={"timeout": 60}, **_ENGINE_OPTIONS
    )
    sa.event.listen(engine, "connect", _configure)
    sa.event.listen(engine, "begin", _begin)
    return engine


def _postgres_engine(url: str) -> sa.Engine:
    if not (scheme := re.match(r"postgres(ql)?(\+psycopg)?://", url)):
        raise SagError("SAG_DATABASE_URL must start with postgresql://. Leave it out for SQLite.")
    try:
        return sa.create_engine(
            f"postgresql+psycopg://{url[scheme.end() :]}",
            isolation_level="REPEATABLE READ",  # a reader sees one state, as in SQLite
            pool_pre_ping=True,
            **_ENGINE_OPTIONS,
        )
    except ValueError as error:
        raise SagError("SAG_DATABASE_URL is not a valid URL.") from error


def _configure(driver_connection: Any, _record: object) -> None:
    driver_connection.isolation_level = None  # `_begin` starts transactions, DDL included
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        driver_connection.execute(f"PRAGMA {pragma}")


def _begin(connection: sa.Connection) -> None:
    # A writer takes its lock up front; upgrading a read lock fails at once instead of waiting.
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
