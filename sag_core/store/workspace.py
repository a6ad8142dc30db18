"""Opening a workspace, and clearing up what an interrupted process left in it."""

from functools import cache
from pathlib import Path

from sag_core.config import read_config
from sag_core.store.database import schema
from sag_core.store.database.engine import open_engine
from sag_core.store.database.reserve import keep_reserve
from sag_core.store.deleting.removal import finish_interrupted_removals
from sag_core.store.disk.leftovers import remove_leftovers
from sag_core.store.handle import DEFAULT_NAME, Workspace, any_row, find_or_add_workspace

_finish_removals_once = cache(finish_interrupted_removals)
"""A process does this when it starts, so that no later page waits for it."""


def open_workspace(home: str | Path | None = None, name: str = DEFAULT_NAME) -> Workspace:
    """Open a workspace in the folder `home`, by default `SAG_HOME`, making it if it is new."""
    folder = Path(home or read_config().home).expanduser().resolve()
    workspace = Workspace(folder, find_or_add_workspace(open_engine(folder), name))
    remove_leftovers(workspace)
    _finish_removals_once(workspace)
    keep_reserve(folder)
    return workspace


def claim_examples(workspace: Workspace) -> bool:
    """Return whether the caller should add the examples: once, so that deleted ones stay away."""
    table = schema.workspaces
    unclaimed = (table.c.id == workspace.id) & ~table.c.examples_added
    with workspace.reading() as connection:  # so that later starts need no write
        if not any_row(connection, unclaimed):
            return False
    with workspace.writing() as connection:
        claim = table.update().where(unclaimed).values(examples_added=True)
        return connection.execute(claim).rowcount == 1
