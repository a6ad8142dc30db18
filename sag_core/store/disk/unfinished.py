"""The folders of unfinished trainings: which data set each belongs to, and when it is removed."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from sag_core.store.database import schema
from sag_core.store.handle import Workspace

_SECONDS_TO_KEEP = 14 * 24 * 3600
_OWNER_PREFIX = "dataset-"


def unfinished_root(workspace: Workspace) -> Path:
    """Return the folder that holds a folder for each unfinished training."""
    return workspace.models_folder / "unfinished"


def unfinished_folder(workspace: Workspace, name: str) -> Path:
    """Return the folder in which the run of this name is trained."""
    return unfinished_root(workspace) / hashlib.sha256(name.encode()).hexdigest()[:24]


def is_kept_for_training(connection: sa.Connection, workspace: Workspace, name: str) -> bool:
    """Return whether a training that waits, runs or can be resumed will need this run name."""
    jobs = schema.jobs.c
    unfinished = jobs.workspace_pk == workspace.id, jobs.kind == "train", jobs.state != "done"
    payloads = connection.scalars(sa.select(jobs.payload).where(*unfinished)).all()
    has_job = any(payload.get("name") == name for payload in payloads)
    return has_job or unfinished_folder(workspace, name).exists()


def training_lock(folder: Path) -> FileLock:
    """Return the lock that a training holds for as long as it works in `folder`."""
    return FileLock(folder.with_suffix(".lock"))


def set_training_dataset(folder: Path, dataset_id: int) -> None:
    """Note whose answers the folder's models learn from, so that it goes with that data set."""
    if (earlier := _owner(folder)) not in (None, dataset_id):
        (folder / f"{_OWNER_PREFIX}{earlier}").unlink()
    (folder / f"{_OWNER_PREFIX}{dataset_id}").touch()


def remove_unfinished(workspace: Workspace) -> None:
    """Remove idle trainings whose data set is gone, or that nobody resumed for two weeks."""
    owners = {folder: _owner(folder) for folder in unfinished_root(workspace).glob("*/")}
    if not owners:
        return
    with workspace.reading() as connection:  # after the folders, so that a new owner is seen
        present = set(connection.scalars(sa.select(schema.datasets.c.id)))
    for folder, owner in owners.items():
        is_orphan = owner is not None and owner not in present
        with suppress(OSError):  # it is in use (a lock's timeout), gone already, or read-only
            if is_orphan or time.time() - folder.stat().st_mtime > _SECONDS_TO_KEEP:
                _remove_unless_in_use(folder)


def _owner(folder: Path) -> int | None:
    with suppress(FileNotFoundError):
        for mark in folder.glob(f"{_OWNER_PREFIX}[0-9]*"):
            return int(mark.name.removeprefix(_OWNER_PREFIX))
    return None


def _remove_unless_in_use(folder: Path) -> None:
    with training_lock(folder).acquire(timeout=0):
        for claim in folder.glob("*.lock"):  # each model that is being fitted has one
            with FileLock(claim, timeout=0):
                pass
        shutil.rmtree(folder)
