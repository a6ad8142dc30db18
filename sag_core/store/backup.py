"""A workspace as one ZIP: a SQLite file with only its rows, and its models with their encoders.

That file is an ordinary store, so an old backup is brought up to date by the same migrations.
"""

import os
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import sqlalchemy as sa

from sag_core.errors import DiskError, SagError, disk_errors
from sag_core.store.database import schema
from sag_core.store.database.engine import DATABASE_FILE, exclusive, migrate, sqlite_engine
from sag_core.store.database.sqlite import log_file
from sag_core.store.disk.folders import clean_up_folders, folder_size, mark_for_cleanup
from sag_core.store.disk.model_files import find_damage
from sag_core.store.disk.pinned_encoders import copy_into_run, downloaded, pins_without_copy
from sag_core.store.disk.scratch import scratch_folder
from sag_core.store.disk.unfinished import is_kept_for_training
from sag_core.store.excerpts import Excerpt
from sag_core.store.handle import DEFAULT_NAME, Workspace, insert_row, update_row

_ROWS_AT_ONCE = 2000
_ENCODERS = "encoders"
_FOLDER_NAME = re.compile("[0-9a-f]{32}")
_LEFT_OUT = (schema.jobs, schema.private_annotations, schema.deleted_records)
_TABLES = [table for table in schema.OWNED_TABLES if table not in _LEFT_OUT]


@dataclass(frozen=True)
class Copied:
    """The names of the data sets and runs that a backup or a restore copied."""

    datasets: list[str]
    runs: list[str]
    damaged: tuple[str, ...] = ()
    """A sentence for each run that keeps its results but cannot grade, naming the file."""


def back_up(workspace: Workspace, file: Path, excerpt: Excerpt | None = None) -> Copied:
    """Write the workspace, or an excerpt, to `file`, also while the app runs.

    Jobs and the trash stay out. If a run's model files are damaged, or its encoder cannot be had,
    all that there is gets written under a name that says "incomplete", and an error names that
    file and the damage.
    """
    failure = f"The backup {file} could not be written"
    with disk_errors(failure), scratch_folder(file.parent, workspace.home) as scratch:
        if file.exists():
            raise SagError(f"{file} exists already. Choose another name.")
        with (
            _open_store(scratch, f"The folder {file.parent}") as engine,
            workspace.reading() as source,
            exclusive(engine, 0) as target,
        ):
            pk = insert_row(target, schema.workspaces, name=DEFAULT_NAME, examples_added=True)
            _copy_rows(source, workspace.id, target, pk, excerpt)
            copied, runs = _names_in(target, pk), _runs(target, pk)
        if log_file(scratch / DATABASE_FILE).exists():  # closing could not move it into the file
            raise DiskError(f"{failure}: the disk is full, or a file reached its size limit.")
        damaged = _damaged(runs, workspace.models_folder)
        whole = [run for run in runs if run["name"] not in damaged]
        encoders, without_encoder = _encoder_files(whole, workspace.models_folder)
        damaged |= without_encoder
        folders = [workspace.models_folder / run["folder"] for run in runs]
        written = _incomplete_name(file) if damaged else file
        _write_archive(scratch, folders, pk, encoders).rename(written)
    if damaged:
        raise SagError(
            f"The backup is incomplete. {' '.join(damaged.values())} Everything else, with every "
            f"stored score, is in {written}."
        )
    return copied


def restore(workspace: Workspace, file: Path) -> Copied:
    """Add all of a backup to the workspace, or nothing if one of its names is taken."""
    with (
        disk_errors(f"{file} could not be restored into {workspace.home}"),
        scratch_folder(workspace.home, workspace.home) as scratch,
    ):
        try:
            with zipfile.ZipFile(file) as archive:
                archive.getinfo(DATABASE_FILE)
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
            raise SagError(f"{file} is not a SAG Lens backup, or is damaged.") from error
        with _open_store(scratch, f"The copy of {file} in {workspace.home}") as engine:
            try:
                return _add_all(engine, scratch, workspace)
            except sa.exc.IntegrityError as error:
                raise SagError(f"{file} holds study links that are in use here.") from error
            finally:
                clean_up_folders(workspace)


def _encoder_files(
    runs: Sequence[sa.RowMapping], models_folder: Path
) -> tuple[dict[str, Path], dict[str, str]]:
    """Return the pinned encoders' files by name in the ZIP, and by run why any are missing."""
    files: dict[str, Path] = {}
    without_encoder = {}
    for run in runs:
        try:
            for pin in pins_without_copy(models_folder / run["folder"]).values():
                folder = downloaded(pin)
                files |= {f"{_ENCODERS}/{pin.revision}/{n}": folder / n for n in pin.checksums}
        except SagError as error:
            without_encoder[run["name"]] = f"It lacks the encoder of “{run['name']}”. {error}"
    return files, without_encoder


def _write_archive(
    scratch: Path, run_folders: Sequence[Path], pk: int, encoders: Mapping[str, Path]
) -> Path:
    file = scratch / "backup.zip"
    file.touch(0o600)
    with file.open("wb") as stream:
        with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
            archive.write(scratch / DATABASE_FILE, DATABASE_FILE, zipfile.ZIP_DEFLATED)
            for folder in run_folders:
                # Also for a missing folder: a restore then knows that the ZIP has lost nothing.
                archive.mkdir(f"models/{pk}/{folder.name}")
                for path in sorted(folder.rglob("*")):
                    if os.access(path, os.R_OK):  # else its run counts as damaged
                        archive.write(path, f"models/{pk}/{path.relative_to(folder.parent)}")
            for name, path in encoders.items():
                archive.write(path, name)
        stream.flush()
        os.fsync(stream.fileno())
    return file


def _incomplete_name(file: Path) -> Path:
    """Return the first free name such as `x.incomplete.zip` or `x.incomplete-2.zip`."""
    endings = (".incomplete" if number == 1 else f".incomplete-{number}" for number in count(1))
    names = (file.with_name(f"{file.stem}{ending}{file.suffix}") for ending in endings)
    return next(name for name in names if not name.exists())


def _runs(connection: sa.Connection, pk: int) -> Sequence[sa.RowMapping]:
    runs = schema.runs.c
    query = sa.select(runs.id, runs.name, runs.folder, runs.record, runs.disk_bytes)
    in_workspace = query.where(runs.workspace_pk == pk).order_by(runs.id)
    return connection.execute(in_workspace).mappings().all()


def _damaged(runs: Sequence[sa.RowMapping], models_folder: Path) -> dict[str, str]:
    """Return a sentence on each run whose model files are damaged, by its name."""
    sentences = {}
    for run in runs:
        models = range(len(run["record"]["models"]))
        if damage := find_damage(models_folder / run["folder"], models, run["disk_bytes"]):
            sentences[run["name"]] = f"The run “{run['name']}” cannot grade: {damage}."
    return sentences


def _add_all(backup: sa.Engine, scratch: Path, workspace: Workspace) -> Copied:
    columns = schema.workspaces.c
    with backup.connect() as source:
        pk = source.scalar(sa.select(columns.id).where(columns.name == DEFAULT_NAME)) or 0
        copied, runs = _names_in(source, pk), _runs(source, pk)
        models = scratch / "models" / str(pk)
        for run in runs:
            if not _FOLDER_NAME.fullmatch(run["folder"]) or not (models / run["folder"]).is_dir():
                raise SagError(f"The backup lacks the model files of the run “{run['name']}”.")
        damaged = _damaged(runs, models)
        for run in runs:
            if run["name"] not in damaged:
                copy_into_run(models / run["folder"], scratch / _ENCODERS)
                size = folder_size(models / run["folder"])
                update_row(source, schema.runs, run["id"], disk_bytes=size)
        with workspace.writing() as target:
            _refuse_taken_names(copied, _names_in(target, workspace.id))
            for name in copied.runs:
                if is_kept_for_training(target, workspace, name):
                    raise SagError(
                        f"Nothing was restored: the training of a run “{name}” is unfinished "
                        "here. Finish it and delete that run, or restore into another SAG_HOME."
                    )
            _revoke_links_in_trash(source, target, workspace.id)
            _move_models(source, runs, models, workspace)
            _copy_rows(source, pk, target, workspace.id)
            update_row(target, schema.workspaces, workspace.id, examples_added=True)
    return replace(copied, damaged=tuple(damaged.values()))


def _revoke_links_in_trash(source: sa.Connection, target: sa.Connection, pk: int) -> None:
    """Free the backup's study links from deleted studies, so that they open the restored ones."""
    people, studies, datasets = schema.participants.c, schema.studies.c, schema.datasets.c
    incoming = set(source.scalars(sa.select(people.token)))
    in_trash = (
        sa.select(people.id, people.token)
        .select_from(schema.participants.join(schema.studies).join(schema.datasets))
        .where(datasets.workspace_pk == pk)
        .where(studies.deleted_at.is_not(None) | datasets.deleted_at.is_not(None))
    )
    for participant in target.execute(in_trash).all():
        if participant.token in incoming:
            update_row(target, schema.participants, participant.id, token=None)


def _move_models(
    source: sa.Connection, runs: Sequence[sa.RowMapping], models: Path, workspace: Workspace
) -> None:
    """Move each run's folder into the workspace under a new name, and note that in `source`."""
    for run in runs:
        folder = workspace.models_folder / uuid.uuid4().hex
        mark_for_cleanup([folder])
        shutil.move(models / run["folder"], folder)
        update_row(source, schema.runs, run["id"], folder=folder.name)


def _copy_rows(
    source: sa.Connection,
    old_pk: int,
    target: sa.Connection,
    new_pk: int,
    excerpt: Excerpt | None = None,
) -> None:
    """Copy a workspace's rows under new ids, but none that is in the trash or refers to such."""
    new_ids = {schema.workspaces.name: {old_pk: new_pk}}
    for table in _TABLES:
        owners = {key.parent.name: new_ids[key.column.table.name] for key in table.foreign_keys}
        new_ids[table.name] = {}
        owned = table.select().where(schema.owned_by(table, old_pk)).order_by(table.c.id)
        if "deleted_at" in table.c:
            owned = owned.where(table.c.deleted_at.is_(None))
        if excerpt:
            owned = excerpt.narrow(table, owned)
        insert = table.insert().returning(table.c.id, sort_by_parameter_order=True)
        for part in source.execute(owned).mappings().partitions(_ROWS_AT_ONCE):
            rows = [
                {**row, **{name: ids[row[name]] for name, ids in owners.items()}}
                for row in part
                if all(row[name] in ids for name, ids in owners.items())
            ]
            if not rows:
                continue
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


def _names_in(connection: sa.Connection, pk: int) -> Copied:
    datasets = _column(connection, schema.datasets.c.name, pk)
    return Copied(datasets, _column(connection, schema.runs.c.name, pk))


@contextmanager
def _open_store(folder: Path, place: str) -> Iterator[sa.Engine]:
    engine = sqlite_engine(folder / DATABASE_FILE, place)
    try:
        migrate(engine, place)
        yield engine
    finally:
        engine.dispose()
