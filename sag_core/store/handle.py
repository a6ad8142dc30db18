"""The workspace, through which everything stored is reached, and helpers for rows and names."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.formats import Bundle
from sag_core.formats.options import ReadOptions
from sag_core.store.database import schema
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.quotas import DailyQuota

DEFAULT_NAME = "default"
_LONGEST_NAME = 100


class Cost(Protocol):
    """The time and the disk space that some work is expected to take."""

    @property
    def seconds(self) -> float: ...
    @property
    def disk_bytes(self) -> float: ...


@dataclass(frozen=True)
class Workspace:
    """One owner's data sets, runs and jobs in the data folder `home`, and what the owner may do.

    This one may do everything, and its checks refuse nothing. `VisitorWorkspace` restricts it.
    """

    home: Path
    id: int

    may_download_data: ClassVar[bool] = True
    may_attach_models: ClassVar[bool] = True
    may_set_any_option: ClassVar[bool] = True
    """Otherwise it has only the options, encoders and LLMs that the operator has listed."""
    may_keep_checkpoints: ClassVar[bool] = True
    """Whether a training that has ended early keeps its files, to be resumed."""
    may_wipe_at_once: ClassVar[bool] = True
    """Whether it may hold up every writer to have what it erased overwritten."""
    longest_edit: ClassVar[int] = 3000
    """In characters. The page waits for a what-if, and attributions of a long text take minutes."""

    @property
    def operators(self) -> "Workspace":
        """The operator's workspace, whose published data sets this one reads."""
        return self

    @property
    def anonymous(self) -> "Workspace":
        """A handle that is equal for all who read the operator's data sets as this one does."""
        return self

    @property
    def readable_ids(self) -> list[int]:
        """The workspaces whose rows it may read, the operator's first."""
        return list(dict.fromkeys([self.operators.id, self.id]))

    @property
    def read_options(self) -> ReadOptions:
        """The options for reading its uploads, with the limits on their size."""
        return ReadOptions()

    def reading(self) -> sa.Connection:
        """Return a connection that sees one state of the store. Use it in a `with` block."""
        return open_engine(self.home).connect()

    def writing(self, *, metered: bool = True) -> AbstractContextManager[sa.Connection]:
        """Return a transaction that holds the workspace's write lock. An error rolls it back.

        With `metered`, it fails if the workspace has expired or would hold more than it may.
        """
        return exclusive(open_engine(self.home), self.id)

    def spend(self, kind: DailyQuota, amount: float, *, only_ask: bool = False) -> None:
        """Charge it for some use, or with `only_ask` only check. A QuotaError says it may not."""

    def spent(self, kind: DailyQuota) -> float:
        """Return what it was charged in the last 24 hours."""
        return 0.0

    def measure_usage(self) -> None:
        """Bring what it is charged for storage up to date, after rows were removed."""

    def check_cost(self, estimate: Callable[[], Cost]) -> None:
        """Raise a QuotaError if it cannot afford the work."""

    def check_queue(self, connection: sa.Connection) -> None:
        """Raise a QuotaError if it may not queue another job."""

    def check_import(self, bundle: Bundle) -> None:
        """Raise a SagError if it may not import this much. This takes no lock."""

    def check_rubric(self, keyphrases: int) -> None:
        """Raise a SagError if it may not give a question this many keyphrases."""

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


def insert_row(connection: sa.Connection, table: sa.Table, /, **values: object) -> int:
    """Insert a row, and return its primary key."""
    return int(connection.execute(table.insert().values(values).returning(table.c.id)).scalar_one())


def update_row(connection: sa.Connection, table: sa.Table, pk: int, /, **values: object) -> None:
    connection.execute(table.update().where(table.c.id == pk).values(values))


def replace_row(
    connection: sa.Connection, table: sa.Table, key: Mapping[str, object], /, **values: object
) -> None:
    """Insert a row in place of the one whose columns have the values in `key`, if there is one."""
    connection.execute(table.delete().filter_by(**key))
    insert_row(connection, table, **key, **values)


def any_row(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> bool:
    """Return whether some row meets all the conditions."""
    return bool(connection.scalar(sa.select(sa.exists().where(*conditions))))


def checked_name(name: str, what: str) -> str:
    """Return the name without surrounding space. Raises a SagError if it cannot name a `what`."""
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME or not name.replace("\u3000", " ").isprintable():
        raise SagError(f"The {what} needs a name of 1 to {_LONGEST_NAME} characters, on one line.")
    return name


def not_found(what: str, name: str, known: list[str]) -> SagError:
    """Return the error for an unknown name, which lists the `known` ones."""
    listing = ", ".join(known[:15]) + (", …" if len(known) > 15 else "")
    hint = f"There are: {listing}." if known else "There are none yet."
    return SagError(f"There is no {what} “{name}”. {hint}")


def workspaces_with_models(home: Path) -> list[Workspace]:
    """Return an unrestricted handle to each workspace that has a models folder, to clean it up."""
    folders = (home / "models").glob("*/")
    return [Workspace(home, int(folder.name)) for folder in folders if folder.name.isdecimal()]
