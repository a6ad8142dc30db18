"""The workspace, through which everything stored is reached, and helpers for rows and names."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.store.database import schema
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.quotas import record_usage

DEFAULT_NAME = "default"
_LONGEST_NAME = 100
_NOBODY = -1


@dataclass(frozen=True)
class Workspace:
    """One owner's data sets, runs and jobs in the data folder `home`."""

    home: Path
    id: int
    prepared_id: int | None = None
    """For a demo's visitor, the operator's workspace, which they may read."""

    @property
    def is_visitor(self) -> bool:
        return self.prepared_id is not None

    @property
    def readable_ids(self) -> list[int]:
        """The workspaces whose data sets it sees: the operator's first, if it is a visitor's."""
        return [self.id] if self.prepared_id is None else [self.prepared_id, self.id]

    @property
    def operators(self) -> "Workspace":
        """The operator's workspace, which is this one unless it is a visitor's."""
        return Workspace(self.home, self.readable_ids[0])

    @property
    def anonymous(self) -> "Workspace":
        """A visitor who owns nothing and can store nothing. What they see, all visitors may."""
        return replace(self, id=_NOBODY)

    def reading(self) -> sa.Connection:
        """A connection that sees one consistent state of the store. Use it in a `with` block."""
        return open_engine(self.home).connect()

    @contextmanager
    def writing(self, *, metered: bool = True) -> Iterator[sa.Connection]:
        """A transaction that holds the workspace's write lock, and is rolled back on an error.

        With `metered`, a visitor's write fails if their workspace has expired or would go over its
        quota.
        """
        table = schema.workspaces
        is_alive = table.c.id == self.id, table.c.expires > time.time()
        with exclusive(open_engine(self.home), self.id) as connection:
            if self.is_visitor and metered and not any_row(connection, *is_alive):
                raise SagError("This workspace was deleted, or has expired.")
            yield connection
            if self.is_visitor and metered:
                record_usage(connection, self.id)

    def count_deletions(self) -> int:
        """Return a number that rises whenever something that it can see is deleted or erased."""
        columns = schema.workspaces.c
        query = sa.select(sa.func.sum(columns.deletions)).where(columns.id.in_(self.readable_ids))
        with self.reading() as connection:
            return int(connection.scalar(query) or 0)

    @property
    def models_folder(self) -> Path:
        return self.home / "models" / str(self.id)


def find_or_add_workspace(engine: sa.Engine, name: str) -> int:
    """Return the id of the workspace of this name, which is added if it is new."""
    find = sa.select(schema.workspaces.c.id).where(schema.workspaces.c.name == name)
    with engine.connect() as connection:
        found = connection.scalar(find)
    if found is None:
        with exclusive(engine, WHOLE_STORE) as connection:
            found = connection.scalar(find) or insert_row(
                connection, schema.workspaces, name=name, examples_added=False
            )
    return int(found)


def workspace_by_id(home: Path, workspace_id: int) -> Workspace | None:
    """The workspace of a job or a study link; None if it is gone or has expired.

    A visitor's workspace comes with a visitor's limits.
    """
    table = schema.workspaces
    with open_engine(home).connect() as connection:
        row = connection.execute(table.select().where(table.c.id == workspace_id)).first()
    if not row or (row.expires is not None and row.expires < time.time()):
        return None
    if row.expires is None:
        return Workspace(home, row.id)
    return Workspace(home, row.id, find_or_add_workspace(open_engine(home), DEFAULT_NAME))


def insert_row(connection: sa.Connection, table: sa.Table, /, **values: object) -> int:
    """Insert a row, and return its primary key."""
    return int(connection.execute(table.insert().values(values).returning(table.c.id)).scalar_one())


def update_row(connection: sa.Connection, table: sa.Table, pk: int, /, **values: object) -> None:
    connection.execute(table.update().where(table.c.id == pk).values(values))


def any_row(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> bool:
    """Whether some row meets all the conditions."""
    return bool(connection.scalar(sa.select(sa.exists().where(*conditions))))


def checked_name(name: str, what: str) -> str:
    """The name without surrounding space. Raises a SagError if it cannot name a `what`."""
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME or not name.replace("\u3000", " ").isprintable():
        raise SagError(f"The {what} needs a name of 1 to {_LONGEST_NAME} characters, on one line.")
    return name


def not_found(what: str, name: str, known: list[str]) -> SagError:
    """The error for an unknown name, which lists the `known` ones."""
    listing = ", ".join(known[:15]) + (", …" if len(known) > 15 else "")
    hint = f"There are: {listing}." if known else "There are none yet."
    return SagError(f"There is no {what} “{name}”. {hint}")


def workspaces_with_models(home: Path) -> list[Workspace]:
    """Every workspace that has a models folder, without visitors' limits, for cleaning up."""
    folders = (home / "models").glob("*/")
    return [Workspace(home, int(folder.name)) for folder in folders if folder.name.isdecimal()]
