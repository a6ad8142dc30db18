"""The hashes of the valid sign-in passes. `hosting.passes` says what a pass is."""

import time
from pathlib import Path

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.hosted.expiry import expiry, renew

_table = schema.passes


def add_pass(home: Path, digest: str) -> None:
    with exclusive(open_engine(home), WHOLE_STORE) as connection:
        connection.execute(_table.insert().values(digest=digest, expires=expiry()))


def has_pass(home: Path, digest: str) -> bool:
    """Return whether the pass is in force. Asking counts as using it, and puts off its expiry."""
    query = _table.select().where(_table.c.digest == digest, _table.c.expires > time.time())
    with open_engine(home).connect() as connection:
        row = connection.execute(query).first()
    if row:
        renew(home, _table, row)
    return row is not None


def remove_pass(home: Path, digest: str) -> None:
    with exclusive(open_engine(home), WHOLE_STORE) as connection:
        connection.execute(_table.delete().where(_table.c.digest == digest))


def forget_expired_passes(connection: sa.Connection) -> None:
    connection.execute(_table.delete().where(_table.c.expires < time.time()))
