"""The handle through which everything stored is reached."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.store import schema
from sag_core.store.database import open_engine

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Workspace:
    home: Path
    id: int

    def reading(self) -> sa.Connection:
        return open_engine(self.home).connect()

    def writing(self) -> AbstractContextManager[sa.Connection]:
        return open_engine(self.home).execution_options(writing=True).begin()

    @property
    def models_folder(self) -> Path:
        return self.home / "models" / str(self.id)


def open_workspace(home: str | Path | None = None, name: str = "default") -> Workspace:
    """Open a workspace in the folder `home`, by default `SAG_HOME`, making it if it is new."""
    folder = Path(home or read_config().home).expanduser().resolve()
    engine = open_engine(folder)
    find = sa.select(schema.workspaces.c.id).where(schema.workspaces.c.name == name)
    with engine.connect() as connection:
        found = connection.scalar(find)
    if found is None:
        with engine.execution_options(writing=True).begin() as connection:
            found = connection.scalar(find) or insert_row(
                connection, schema.workspaces, name=name, examples_added=False
            )
    return Workspace(folder, found)


def claim_examples(workspace: Workspace) -> bool:
    """True once in a workspace's life, so that deleted examples do not come back."""
    table = schema.workspaces
    with workspace.writing() as connection:
        claim = table.update().where(table.c.id == workspace.id, ~table.c.examples_added)
        return connection.execute(claim.values(examples_added=True)).rowcount == 1


def insert_row(connection: sa.Connection, table: sa.Table, /, **values: object) -> int:
    return int(connection.execute(table.insert().values(values).returning(table.c.id)).scalar_one())


def checked_name(name: str, what: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME or not name.replace("\u3000", " ").isprintable():
        raise SagError(f"The {what} needs a name of 1 to {_LONGEST_NAME} characters, on one line.")
    return name


def not_found(what: str, name: str, known: list[str]) -> SagError:
    listing = ", ".join(known[:15]) + (", …" if len(known) > 15 else "")
    hint = f"There are: {listing}." if known else "There are none yet."
    return SagError(f"There is no {what} “{name}”. {hint}")


def list_workspaces(home: Path) -> list[Workspace]:
    """For the worker, which serves them all."""
    with open_engine(home).connect() as connection:
        return [Workspace(home, pk) for pk in connection.scalars(sa.select(schema.workspaces.c.id))]
