"""The SQLite engine, brought up to the current schema when it is first opened."""

import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from sag_core.errors import SagError

DATABASE_FILE = "sag.sqlite"


@cache
def open_engine(home: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(home / DATABASE_FILE)),
        connect_args={"timeout": 60},
        json_serializer=partial(json.dumps, ensure_ascii=False),
        hide_parameters=True,  # students' answers stay out of logs
    )
    sa.event.listen(engine, "connect", _configure)
    sa.event.listen(engine, "begin", _begin)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "migration.lock"), engine.begin() as connection:
            command.upgrade(migration_config(connection), "head")
    except CommandError as error:
        raise SagError(f"{home} was written by a newer SAG Lens. Upgrade to open it.") from error
    except (OSError, sa.exc.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        raise SagError(f"The data folder {home} (SAG_HOME) cannot be used: {cause}.") from error
    return engine


def migration_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "sag_core.store:migrations")
    return config


def _configure(driver_connection: Any, _record: object) -> None:
    driver_connection.isolation_level = None  # `_begin` starts transactions, DDL included
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        driver_connection.execute(f"PRAGMA {pragma}")


def _begin(connection: sa.Connection) -> None:
    # A writer takes its lock up front; upgrading a read lock fails at once instead of waiting.
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
