"""Keeping model folders in step with the runs table, even if the process is killed."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa

from sag_core.store import schema
from sag_core.store.database import exclusive, open_engine
from sag_core.store.workspace import Workspace

_IN_DOUBT = ".in-doubt"


def put_in_doubt(folders: Iterable[Path]) -> None:
    """Call in the transaction that lists or unlists their runs, and `settle_folders` after it."""
    for folder in folders:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.with_suffix(_IN_DOUBT).touch()


def settle_folders(workspace: Workspace) -> None:
    """Keep each folder in doubt if its run is listed, and remove it if not."""
    if not any(workspace.models_folder.glob(f"*{_IN_DOUBT}")):
        return
    with exclusive(open_engine(workspace.home), workspace.id) as connection:
        own = sa.select(schema.runs.c.folder).where(schema.runs.c.workspace_pk == workspace.id)
        listed = set(connection.scalars(own))
        for mark in list(workspace.models_folder.glob(f"*{_IN_DOUBT}")):
            if mark.stem not in listed:
                shutil.rmtree(mark.with_suffix(""), ignore_errors=True)
            mark.unlink(missing_ok=True)


def folder_size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
