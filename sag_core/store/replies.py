"""The folders of cached replies from expensive graders: one for each workspace and data set."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from sag_core.store import schema

if TYPE_CHECKING:
    from sag_core.store.datasets import Dataset
    from sag_core.store.workspace import Workspace


def replies_folder(dataset: "Dataset") -> Path:
    """The folder for replies about the data set's answers. It outlives any one run."""
    return dataset.workspace.models_folder / "replies" / str(dataset.id)


def remove_replies(workspace: "Workspace", dataset_id: int) -> None:
    """Remove all replies about a data set that has lost answers for good, also visitors' replies.

    A reply quotes its answer, and does not say which answer that is.
    """
    for folder in workspace.models_folder.parent.glob(f"*/replies/{dataset_id}/"):
        shutil.rmtree(folder, ignore_errors=True)


def remove_orphaned_replies(workspace: "Workspace") -> None:
    """Remove the replies about data sets that are gone for good, also visitors' replies."""
    folders = list(workspace.models_folder.parent.glob("*/replies/*/"))
    if not folders:
        return
    with workspace.reading() as connection:  # after the folders, so that a new data set is seen
        present = set(map(str, connection.scalars(sa.select(schema.datasets.c.id))))
    for folder in folders:
        if folder.name not in present:
            shutil.rmtree(folder, ignore_errors=True)
