"""Removing what is in the trash for good, also on a full disk or after a killed process.

A removal is first noted as an empty file, which takes no room. From then on the item cannot be
restored, and any process can finish the work: the models go, then the rows, then their traces.
"""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from sag_core.errors import SagError, disk_errors
from sag_core.store.database import schema
from sag_core.store.database.cascade import Selection, with_dependents
from sag_core.store.database.deletion import set_aside_for
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.database.reserve import REQUESTS_FOLDER, release_reserve
from sag_core.store.database.small_steps import write_in_steps
from sag_core.store.deleting.wipe_schedule import is_wipe_pending, request_wipe, wipe_if_due
from sag_core.store.disk.cache import remove_cache
from sag_core.store.disk.leftovers import remove_leftovers
from sag_core.store.handle import Workspace

_SUFFIX = ".removal"


@dataclass(frozen=True)
class Removal:
    """A row in the trash that is to be removed for good."""

    workspace_id: int
    table: sa.Table
    pk: int
    deleted_at: float
    """It tells the row from one with the same id in another database."""

    def note_in(self, home: Path) -> Path:
        """Return the file that stands for it until it is done."""
        name = f"{self.workspace_id} {self.table.name} {self.pk} {self.deleted_at!r}"
        return home / REQUESTS_FOLDER / f"{name}{_SUFFIX}"


def trash_lock(home: Path) -> FileLock:
    """Return the lock for restoring an item or noting its removal. It works on a full disk."""
    return FileLock(home / REQUESTS_FOLDER / "trash.lock")


def noted_removals(home: Path) -> list[Removal]:
    """Return every workspace's removals that have begun and are not finished."""
    notes = (file.stem.split() for file in (home / REQUESTS_FOLDER).glob(f"[0-9]*{_SUFFIX}"))
    return [
        Removal(int(owner), schema.metadata.tables[table], int(pk), float(deleted_at))
        for owner, table, pk, deleted_at in notes
    ]


def carry_out_removals(workspace: Workspace) -> None:
    """Remove the models and rows of the workspace's noted removals. A wipe has to follow."""
    home = workspace.home
    removals = [noted for noted in noted_removals(home) if noted.workspace_id == workspace.id]
    with disk_errors("The trash could not be emptied"):
        release_reserve(home)
        for removal in removals:  # all models first, which makes room for the rest
            _remove_models(workspace, removal)
            _remove_cache(workspace, removal)
        for removal in removals:
            _remove_rows(open_engine(home), removal)
            remove_leftovers(workspace)
            request_wipe(home)
            removal.note_in(home).unlink(missing_ok=True)


def finish_interrupted_removals(workspace: Workspace) -> None:
    """Finish the removals and wipes that a killed process or a full disk left undone.

    While another process writes, they are left for later.
    """
    home = workspace.home
    owners = {removal.workspace_id for removal in noted_removals(home)}
    if not owners and not is_wipe_pending(home):
        return
    with suppress(SagError):
        with exclusive(open_engine(home), WHOLE_STORE, wait=False):
            pass
        for owner in owners:
            carry_out_removals(replace(workspace, id=owner))
        wipe_if_due(home)


def _row_of(removal: Removal) -> sa.ColumnElement[bool]:
    columns = removal.table.c
    return (columns.id == removal.pk) & (columns.deleted_at == removal.deleted_at)


def _remove_models(workspace: Workspace, removal: Removal) -> None:
    """Remove the folders of the runs that go with it. Those on a data set may be visitors'."""
    runs = schema.runs
    for table, condition in with_dependents(removal.table, _row_of(removal)):
        if table is runs:
            with workspace.reading() as connection:
                query = sa.select(runs.c.workspace_pk, runs.c.folder).where(condition)
                folders = connection.execute(query).all()
            for owner, name in folders:
                with suppress(FileNotFoundError):
                    shutil.rmtree(replace(workspace, id=owner).models_folder / name)


def _remove_cache(workspace: Workspace, removal: Removal) -> None:
    """Remove a data set's cached LLM replies with an undone import, whose answers they quote."""
    if removal.table is schema.deleted_records:
        columns = removal.table.c
        query = sa.select(columns.dataset_pk).where(_row_of(removal), columns.kind == "import")
        with workspace.reading() as connection:
            dataset_pk = connection.scalar(query)
        if dataset_pk:
            remove_cache(workspace, dataset_pk)


def _remove_rows(engine: sa.Engine, removal: Removal) -> None:
    """Remove the item's own row last, so that it stays listed while any part of it is stored."""
    table, row = removal.table, _row_of(removal)
    selections = list(with_dependents(table, row))
    if table in (schema.runs, schema.studies):
        selections.insert(0, (schema.deleted_records, set_aside_for(table, removal.pk)))
    for selection in selections:
        delete = _delete_curve if selection[0] is table is schema.curves else _delete_some
        write_in_steps(engine, removal.workspace_id, partial(delete, selection))


def _delete_some(selection: Selection, connection: sa.Connection, most: int) -> int:
    table, condition = selection
    some = sa.select(table.c.id).where(condition).limit(most).correlate(None)
    return connection.execute(table.delete().where(table.c.id.in_(some))).rowcount


def _delete_curve(selection: Selection, connection: sa.Connection, most: int) -> int:
    """Delete some of the points that no other curve uses and, once none is left, the curve."""
    (curves, row), points = selection, schema.curve_points
    dataset_pk = connection.scalar(sa.select(curves.c.dataset_pk).where(row))
    others = sa.select(curves.c.fingerprints).where(
        curves.c.dataset_pk == dataset_pk, curves.c.deleted_at.is_(None) | ~row
    )
    in_use = {fingerprint for listed in connection.scalars(others) for fingerprint in listed}
    unused = (points.c.dataset_pk == dataset_pk) & points.c.fingerprint.not_in(in_use)
    if (count := _delete_some((points, unused), connection, most)) < most:
        connection.execute(curves.delete().where(row))
    return count
