"""The expiry of visitors' workspaces and of passes: `SAG_KEEP_DAYS` after their last use."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sag_core.config import read_config
from sag_core.errors import DiskError
from sag_core.store.database.engine import WHOLE_STORE, StoreBusyError, exclusive, open_engine

_SECONDS_BETWEEN_RENEWALS = 600


def expiry() -> float:
    """Return when something that is used now expires."""
    return time.time() + read_config().keep_days * 24 * 3600


def renew(home: Path, table: sa.Table, row: sa.Row[Any]) -> None:
    """Put off the row's expiry. No page waits for this: if the store is busy, the next does it."""
    if expiry() - row.expires <= _SECONDS_BETWEEN_RENEWALS:
        return
    unchanged = table.update().where(table.c.id == row.id, table.c.expires == row.expires)
    with (
        suppress(StoreBusyError, DiskError),
        exclusive(open_engine(home), WHOLE_STORE, wait=False) as connection,
    ):
        connection.execute(unchanged.values(expires=expiry()))
