"""A workspace as one ZIP: a SQLite file with only its rows, and its model folders.

That file is an ordinary store, so an old backup is brought up to date by the same migrations.
"""

import re
import shutil
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.store import schema
from sag_core.store.database import DATABASE_FILE, exclusive, migrate, sqlite_engine
from sag_core.store.folders import put_in_doubt, settle_folders
from sag_core.store.workspace import DEFAULT_NAME, Workspace, insert_row

_ROWS_AT_ONCE = 2000
_FOLDER_NAME = re.compile("[0-9a-f]{32}")
_TABLES = [t for t in schema.OWNED_TABLES if t not in (schema.jobs, schema.private_annotations)]


@dataclass(frozen=True)
class Copied:
    datasets: list[str]
    runs: list[str]


def back_up(workspace: Workspace, file: Path) -> Copied:
    """Safe while the app runs. Jobs and unfinished runs are left out."""
    if file.exists():
        raise SagError(f"{file} exists already. Choose another name.")
    with _scratch(file.parent) as scratch:
        with (
            _store_in(scratch, str(file)) as engine,
            workspace.reading() as source,
            exclusive(engine, 0) as target,
        ):
            pk = insert_row(target, schema.workspaces, name=DEFAULT_NAME, examples_added=True)
            _copy_rows(source, workspace.id, target, pk)
            copied, folders = _listed(target, pk), _column(target, schema.runs.c.folder, pk)
        with zipfile.ZipFile(scratch / "backup.zip", "w", strict_timestamps=False) as archive:
            archive.write(scratch / DATABASE_FILE, DATABASE_FILE, zipfile.ZIP_DEFLATED)
            for name, folder in zip(copied.runs, folders, strict=True):
                if not (workspace.models_folder / folder).is_dir():
                    raise SagError(f"The model files of the run “{name}” are missing. Delete it.")
                for path in sorted((workspace.models_folder / folder).rglob("*")):
                    archive.write(path, f"models/{pk}/{path.relative_to(workspace.models_folder)}")
        (scratch / "backup.zip").chmod(0o600)
        (scratch / "backup.zip").rename(file)
    return copied


def restore(workspace: Workspace, file: Path) -> Copied:
    """Add all of a backup to the workspace, or nothing if one of its names is taken."""
    with _scratch(workspace.home) as scratch:
        try:
            with zipfile.ZipFile(file) as archive:
                archive.getinfo(DATABASE_FILE)
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise SagError(f"{file} is not a SAG Lens backup, or is damaged.") from error
        try:
            with (
                _store_in(scratch, str(file)) as engine,
                engine.begin() as source,
                workspace.writing() as target,
            ):
                columns = schema.workspaces.c
                pk = source.scalar(sa.select(columns.id).where(columns.name == DEFAULT_NAME)) or 0
                copied = _listed(source, pk)
                _refuse_taken_names(copied, _listed(target, workspace.id))
                _move_models(source, pk, scratch, workspace)
                _copy_rows(source, pk, target, workspace.id)
                own = schema.workspaces.update().where(columns.id == workspace.id)
                target.execute(own.values(examples_added=True))
        except sa.exc.IntegrityError as error:
            raise SagError(f"{file} holds study links that are in use here.") from error
        finally:
            settle_folders(workspace)
    return copied


def _move_models(source: sa.Connection, pk: int, scratch: Path, workspace: Workspace) -> None:
    runs = schema.runs
    for run in source.execute(runs.select().where(runs.c.workspace_pk == pk)).all():
        stored = scratch / "models" / str(pk) / run.folder
        if not _FOLDER_NAME.fullmatch(run.folder) or not stored.is_dir():
            raise SagError(f"The backup lacks the model files of the run “{run.name}”.")
        folder = workspace.models_folder / uuid.uuid4().hex
        put_in_doubt([folder])
        shutil.move(stored, folder)
        source.execute(runs.update().where(runs.c.id == run.id).values(folder=folder.name))


def _copy_rows(source: sa.Connection, old_pk: int, target: sa.Connection, new_pk: int) -> None:
    new_ids = {schema.workspaces.name: {old_pk: new_pk}}
    for table in _TABLES:
        owners = {key.parent.name: new_ids[key.column.table.name] for key in table.foreign_keys}
        new_ids[table.name] = {}
        own = table.select().where(schema.owned_by(table, old_pk)).order_by(table.c.id)
        insert = table.insert().returning(table.c.id, sort_by_parameter_order=True)
        for part in source.execute(own).mappings().partitions(_ROWS_AT_ONCE):
            rows = [
                {**row, **{name: ids[row[name]] for name, ids in owners.items()}} for row in part
            ]
            old_ids = [row.pop("id") for row in rows]
            new_ids[table.name].update(zip(old_ids, target.scalars(insert, rows), strict=True))


def _refuse_taken_names(incoming: Copied, present: Copied) -> None:
    taken = [f"the data set “{name}”" for name in incoming.datasets if name in present.datasets]
    taken += [f"the run “{name}”" for name in incoming.runs if name in present.runs]
    if taken:
        raise SagError(
            f"Nothing was restored: {taken[0]} is here already. "
            "Delete it, or restore into another SAG_HOME."
        )


def _column(connection: sa.Connection, column: sa.Column[str], pk: int) -> list[str]:
    table = column.table
    query = sa.select(column).where(schema.owned_by(table, pk)).order_by(table.c.id)
    return list(connection.scalars(query))


def _listed(connection: sa.Connection, pk: int) -> Copied:
    return Copied(*(_column(connection, t.c.name, pk) for t in (schema.datasets, schema.runs)))


@contextmanager
def _store_in(folder: Path, place: str) -> Iterator[sa.Engine]:
    engine = sqlite_engine(folder / DATABASE_FILE)
    try:
        migrate(engine, place)
        yield engine
    finally:
        engine.dispose()


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".sag-backup-", dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise SagError(f"{error.filename or parent}: {error.strerror}.") from error
