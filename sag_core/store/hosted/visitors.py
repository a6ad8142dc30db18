"""The private workspaces of a demo's visitors. Only a hash of each one's key is stored."""

import hashlib
import secrets
import shutil
import time
from pathlib import Path

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.deleting.wipe_schedule import request_wipe, wipe_if_due
from sag_core.store.handle import Workspace, insert_row
from sag_core.store.hosted.expiry import expiry, renew
from sag_core.store.hosted.passes import forget_expired_passes
from sag_core.store.quotas import forget_old_spending
from sag_core.store.visitor import VisitorWorkspace
from sag_core.store.workspace import open_workspace

_KEY_BYTES = 24
_MOST_EMPTY = 2000
"""How many empty workspaces are kept. Everyone who looks gets one, so the oldest are removed."""
_table = schema.workspaces


def _name(key: str) -> str:
    return f"visitor {hashlib.sha256(key.strip().encode('utf-8', 'replace')).hexdigest()}"


def admit_visitor(home: Path) -> tuple[str, Workspace]:
    """Make a workspace for a new visitor, and return the only key to it and the workspace."""
    key, operators = secrets.token_urlsafe(_KEY_BYTES), open_workspace(home)
    is_empty = _table.c.expires.is_not(None) & (_table.c.used_bytes == 0)
    surplus = sa.select(_table.c.id).where(is_empty).order_by(_table.c.expires.desc())
    with exclusive(open_engine(home), WHOLE_STORE) as connection:
        connection.execute(_table.delete().where(_table.c.id.in_(surplus.offset(_MOST_EMPTY))))
        pk = insert_row(connection, _table, name=_name(key), examples_added=True, expires=expiry())
    return key, VisitorWorkspace(home, pk, operators.id)


def find_visitor(home: Path, key: str) -> Workspace | None:
    """Return the workspace that the key opens, or None. Finding it puts off its expiry."""
    query = _table.select().where(_table.c.name == _name(key), _table.c.expires > time.time())
    with open_engine(home).connect() as connection:
        if not (row := connection.execute(query).first()):
            return None
    renew(home, _table, row)
    return VisitorWorkspace(home, row.id, open_workspace(home).id)


def delete_visitor(workspace: Workspace) -> None:
    """Erase everything of theirs for good. A job of theirs that is running stops."""
    _remove(workspace)
    wipe_if_due(workspace.home)


def delete_expired(home: Path) -> None:
    """Erase the workspaces that have expired, and forget old passes and old spending."""
    with exclusive(open_engine(home), WHOLE_STORE) as connection:
        forget_old_spending(connection)
        forget_expired_passes(connection)
        expired = connection.scalars(
            sa.select(_table.c.id).where(_table.c.expires < time.time())
        ).all()
    for pk in expired:
        _remove(Workspace(home, pk))
    wipe_if_due(home)


def _remove(workspace: Workspace) -> None:
    is_visitor = _table.c.id == workspace.id, _table.c.expires.is_not(None)
    engine = open_engine(workspace.home)
    # Expired first, so that if this is cut short, the key is dead and a sweep finishes it.
    with exclusive(engine, workspace.id) as connection:
        if not connection.execute(_table.update().where(*is_visitor).values(expires=0)).rowcount:
            return
    shutil.rmtree(workspace.models_folder, ignore_errors=True)
    with exclusive(engine, workspace.id) as connection:
        if connection.scalar(_table.delete().where(*is_visitor).returning(_table.c.used_bytes)):
            request_wipe(workspace.home)
