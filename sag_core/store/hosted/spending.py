"""Visitors' use of the daily quotas. What they used counts even after their workspace is gone."""

import time
from typing import Literal

import sqlalchemy as sa

from sag_core.config import read_config
from sag_core.errors import QuotaError
from sag_core.store.database import schema
from sag_core.store.handle import Workspace, insert_row

Kind = Literal["job_minutes", "what_ifs", "upload_megabytes", "llm_calls"]
"""A daily quota, named as its field of `Quota`."""

_DAY = 24 * 3600
_NAMES = {
    "job_minutes": "minutes of training and explaining",
    "what_ifs": "edited or highlighted answers",
    "upload_megabytes": "MB of uploads",
    "llm_calls": "calls to an LLM",
}
_table = schema.spending


def _spent(connection: sa.Connection, kind: Kind, spender: int | None) -> float:
    query = sa.select(sa.func.sum(_table.c.amount))
    query = query.where(_table.c.kind == kind, _table.c.created > time.time() - _DAY)
    if spender is not None:
        query = query.where(_table.c.spender == spender)
    return float(connection.scalar(query) or 0)


def spent(workspace: Workspace, kind: Kind) -> float:
    """How much of a daily quota a visitor has used in the last 24 hours; 0 for anyone else."""
    if not workspace.is_visitor:
        return 0.0
    with workspace.reading() as connection:
        return _spent(connection, kind, workspace.id)


def spend(workspace: Workspace, kind: Kind, amount: float, *, only_ask: bool = False) -> None:
    """Record a visitor's use of a daily quota or, with `only_ask`, only check it.

    Raises a QuotaError if they, or all visitors together, would go over it.
    """
    if not workspace.is_visitor:
        return
    config = read_config()
    with workspace.writing(metered=False) as connection:
        is_anonymous = (
            workspace == workspace.anonymous
        )  # where there are no cookies to tell them by
        most = getattr(config.quota, kind)
        if not is_anonymous and _spent(connection, kind, workspace.id) + amount > most:
            raise QuotaError(f"A visitor gets {most:g} {_NAMES[kind]} a day, and this is more.")
        if _spent(connection, kind, None) + amount > getattr(config.total, kind):
            raise QuotaError(f"This demo has used up today's {_NAMES[kind]}. Try again later.")
        if not only_ask:
            values = {"spender": workspace.id, "kind": kind, "amount": amount}
            insert_row(connection, _table, **values, created=time.time())


def forget_old_spending(connection: sa.Connection) -> None:
    connection.execute(_table.delete().where(_table.c.created < time.time() - _DAY))
