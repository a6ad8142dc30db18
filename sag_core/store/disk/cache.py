"""The folders in which graders cache what is slow or costly to compute about answers."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.handle import Workspace


def cache_folder(workspace: Workspace, dataset_id: int) -> Path:
    """Return the folder of the cache about a data set's answers. It outlives any one run."""
    return workspace.models_folder / "replies" / str(dataset_id)


def remove_cache(workspace: Workspace, dataset_id: int) -> None:
    """Remove every workspace's cache about a data set that has lost answers for good.

    An LLM's cached reply quotes its answer, and does not say which answer that is.
    """
    for folder in workspace.models_folder.parent.glob(f"*/replies/{dataset_id}/"):
        shutil.rmtree(folder, ignore_errors=True)


def remove_orphaned_caches(workspace: Workspace) -> None:
    """Remove every workspace's caches about data sets that are gone for good."""
    folders = list(workspace.models_folder.parent.glob("*/replies/*/"))
    if not folders:
        return
    with workspace.reading() as connection:  # after the folders, so that a new data set is seen
        present = set(map(str, connection.scalars(sa.select(schema.datasets.c.id))))
    for folder in folders:
        if folder.name not in present:
            shutil.rmtree(folder, ignore_errors=True)
