"""Marking a data set, run, study or learning curve as deleted. `trash.py` does the rest."""

import time

import sqlalchemy as sa

from sag_core.store.database import schema


def mark_deleted(connection: sa.Connection, table: sa.Table, pk: int) -> None:
    """Move a row to the trash. Doing so twice changes nothing."""
    update = table.update().where(table.c.id == pk, table.c.deleted_at.is_(None))
    if row := connection.execute(update.values(deleted_at=time.time()).returning(table)).first():
        note_deletion(connection, _workspace_of(connection, row._asdict()))


def _workspace_of(connection: sa.Connection, row: dict[str, int]) -> int:
    if "workspace_pk" in row:
        return row["workspace_pk"]
    datasets = schema.datasets.c
    owner = sa.select(datasets.workspace_pk).where(datasets.id == row["dataset_pk"])
    return int(connection.execute(owner).scalar_one())


def note_deletion(connection: sa.Connection, workspace_id: int) -> None:
    """Note a deletion, undo or erasure, which withdraws the downloads prepared before it."""
    table = schema.workspaces
    update = table.update().where(table.c.id == workspace_id)
    connection.execute(update.values(deletions=table.c.deletions + 1))


def set_aside_kind(table: sa.Table, pk: int) -> str:
    """Return the `kind` of the deleted records that undos keep for a deleted run or study."""
    return f"{table.name} {pk}"


def set_aside_for(table: sa.Table, pk: int) -> sa.ColumnElement[bool]:
    """Return the condition that a deleted record is kept for this deleted run or study."""
    return schema.deleted_records.c.kind == set_aside_kind(table, pk)


def free_names(connection: sa.Connection, table: sa.Table, *which: sa.ColumnElement[bool]) -> None:
    """Let new rows have these rows' names, by adding each one's id on a second line.

    No user's name has a second line, so none clashes.
    """
    unique = table.c.name + "\n" + sa.cast(table.c.id, sa.Text)
    connection.execute(
        table.update().where(*which, ~table.c.name.contains("\n")).values(name=unique)
    )


def name_before_deletion(stored_name: str) -> str:
    """Return the name without what `free_names` added."""
    return stored_name.partition("\n")[0]
