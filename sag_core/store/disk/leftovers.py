"""Removing what killed processes left on disk, since it may hold students' answers."""

from contextlib import suppress

from sag_core.errors import DiskError
from sag_core.store.database.engine import StoreBusyError
from sag_core.store.disk.cache import remove_orphaned_caches
from sag_core.store.disk.folders import clean_up_folders
from sag_core.store.disk.scratch import remove_abandoned
from sag_core.store.disk.unfinished import remove_unfinished
from sag_core.store.handle import Workspace


def remove_leftovers(workspace: Workspace) -> None:
    """Remove the files of dead backups, restores and trainings, and removed data sets' replies.

    It never waits, and what it cannot remove now is left for the next call.
    """
    with suppress(OSError, DiskError, StoreBusyError):
        remove_abandoned(workspace.home)
        remove_orphaned_caches(workspace)
        remove_unfinished(workspace)
        clean_up_folders(workspace, wait=False)
