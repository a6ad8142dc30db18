"""Keeping model folders in step with the runs table, even if the process is killed."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa

from sag_core.errors import disk_errors
from sag_core.store.database import schema
from sag_core.store.database.engine import exclusive, open_engine
from sag_core.store.handle import Workspace

_CLEANUP_MARK = ".in-doubt"


def mark_for_cleanup(folders: Iterable[Path]) -> None:
    """Leave a marker beside each folder, which asks `clean_up_folders` to check it.

    Call this in the transaction that adds or removes their runs, and `clean_up_folders` after it.
    """
    for folder in folders:
        with disk_errors(f"The models in {folder.parent} cannot be changed"):
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.with_suffix(_CLEANUP_MARK).touch()


def clean_up_folders(workspace: Workspace, *, wait: bool = True) -> None:
    """Remove each marked folder that belongs to no stored run, and then the markers.

    A folder that cannot be removed stays marked. `wait` is that of `exclusive`.
    """
    if not any(workspace.models_folder.glob(f"*{_CLEANUP_MARK}")):
        return
    with (
        disk_errors(f"Model files in {workspace.models_folder} could not be removed"),
        exclusive(open_engine(workspace.home), workspace.id, wait=wait) as connection,
    ):
        in_workspace = sa.select(schema.runs.c.folder).where(
            schema.runs.c.workspace_pk == workspace.id
        )
        listed = set(connection.scalars(in_workspace))
        for mark in list(workspace.models_folder.glob(f"*{_CLEANUP_MARK}")):
            folder = mark.with_suffix("")
            if mark.stem not in listed:
                shutil.rmtree(folder, ignore_errors=True)
            if mark.stem in listed or not folder.exists():
                mark.unlink(missing_ok=True)


def folder_size(folder: Path) -> int:
    """Return the bytes in all files under the folder."""
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
