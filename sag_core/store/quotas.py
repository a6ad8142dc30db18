"""What a demo's visitors use, and their quotas, checked in the transaction that would use more."""

import time
from functools import cache
from typing import Any, Literal

import sqlalchemy as sa

from sag_core.config import read_config
from sag_core.errors import QuotaError
from sag_core.store.database import schema
from sag_core.wording import plural

DailyQuota = Literal["job_minutes", "what_ifs", "upload_megabytes", "llm_calls"]
"""A quota for 24 hours, named as its field of `Quota`."""

_DAY = 24 * 3600
_WORDS_FOR = {
    "job_minutes": "minutes of training and explaining",
    "what_ifs": "edited or highlighted answers",
    "upload_megabytes": "MB of uploads",
    "llm_calls": "calls to an LLM",
}
_spending = schema.spending
_COUNTED_AS_ROWS = (
    schema.questions,
    schema.answers,
    schema.annotations,
    schema.private_annotations,
)
_BYTES_A_ROW = 100
"""Beside its text: its numbers and its indexes."""
_MAKE_ROOM = (
    "To make room, delete a data set or a run, and then empty the trash on the Data page: "
    "what is in the trash still counts."
)


@cache
def _measuring() -> sa.CompoundSelect[Any]:
    """Return a query for the (counted rows, bytes) that a workspace has in each table."""

    def measure(table: sa.Table) -> sa.Select[int, Any]:
        sizes: list[sa.ColumnElement[Any]] = [
            sa.func.coalesce(sa.func.length(sa.cast(column, sa.Text)), 0)
            for column in table.c
            if isinstance(column.type, schema.AnyText | sa.JSON)
        ]
        if table is schema.runs:
            sizes.append(table.c.disk_bytes)
        return sa.select(
            sa.func.count(table.c.id) if table in _COUNTED_AS_ROWS else sa.literal_column("0"),
            sa.func.coalesce(sa.func.sum(sum(sizes, sa.literal(_BYTES_A_ROW))), 0),
        ).where(schema.owned_by(table, sa.bindparam("workspace")))

    return sa.union_all(*map(measure, schema.OWNED_TABLES))


def record_usage(connection: sa.Connection, workspace_id: int) -> None:
    """Note what the workspace holds now, and refuse growth past a quota."""
    measured = connection.execute(_measuring(), {"workspace": workspace_id}).all()
    rows, size = (int(sum(column)) for column in zip(*measured, strict=True))
    size += _BYTES_A_ROW  # the workspace's own, so 0 is left to those that never stored anything
    rows_before, size_before = usage(connection, workspace_id)
    check_room(connection, workspace_id, rows - rows_before, size - size_before)
    table = schema.workspaces
    connection.execute(
        table.update().where(table.c.id == workspace_id).values(used_rows=rows, used_bytes=size)
    )


def usage(connection: sa.Connection, workspace_id: int | None = None) -> tuple[int, int]:
    """Return the rows and the bytes of one visitor, or of them all."""
    columns = schema.workspaces.c
    query = sa.select(sa.func.sum(columns.used_rows), sa.func.sum(columns.used_bytes))
    if workspace_id is not None:
        query = query.where(columns.id == workspace_id)
    rows, size = connection.execute(query).one()
    return int(rows or 0), int(size or 0)


def check_room(connection: sa.Connection, workspace_id: int, rows: int, size: float) -> None:
    """Raise a QuotaError if `rows` more rows and `size` more bytes would go over a quota."""
    config = read_config()
    used, total = usage(connection, workspace_id), usage(connection)
    if rows > 0 and used[0] + rows > config.quota.rows:
        raise QuotaError(
            f"A visitor can store {config.quota.rows:,} answers, questions and annotations, and "
            f"this would make {used[0] + rows:,}. {_MAKE_ROOM}"
        )
    if size > 0 and used[1] + size > config.quota.megabytes * 1e6:
        raise QuotaError(
            f"A visitor can store {config.quota.megabytes:,} MB, and this would make "
            f"{(used[1] + size) / 1e6:,.1f}. {_MAKE_ROOM}"
        )
    if (rows > 0 and total[0] + rows > config.total.rows) or (
        size > 0 and total[1] + size > config.total.megabytes * 1e6
    ):
        raise QuotaError("This demo is full. Try again when other visitors' data has expired.")


def check_queue(connection: sa.Connection, workspace_id: int, operator_id: int) -> None:
    """Raise a QuotaError if the visitor, or all visitors together, have too many jobs."""
    config, jobs = read_config(), schema.jobs.c
    is_counted = jobs.state.in_(schema.ACTIVE_STATES), jobs.workspace_pk != operator_id
    owners = connection.scalars(sa.select(jobs.workspace_pk).where(*is_counted)).all()
    if owners.count(workspace_id) >= config.quota.jobs:
        raise QuotaError(
            f"A visitor can have {plural(config.quota.jobs, 'job')} at once. Wait for one, "
            "or cancel it."
        )
    if len(owners) >= config.total.jobs:
        raise QuotaError("This demo's queue is full. Try again in a few minutes.")


def spent(connection: sa.Connection, kind: DailyQuota, spender: int | None = None) -> float:
    """Return how much one visitor, or all of them, used in the last 24 hours."""
    query = sa.select(sa.func.sum(_spending.c.amount))
    query = query.where(_spending.c.kind == kind, _spending.c.created > time.time() - _DAY)
    if spender is not None:
        query = query.where(_spending.c.spender == spender)
    return float(connection.scalar(query) or 0)


def check_spending(
    connection: sa.Connection, spender: int | None, kind: DailyQuota, amount: float
) -> None:
    """Raise a QuotaError if the spender, or all visitors together, would go over a daily quota."""
    config = read_config()
    most = getattr(config.quota, kind)
    if spender is not None and spent(connection, kind, spender) + amount > most:
        raise QuotaError(f"A visitor gets {most:g} {_WORDS_FOR[kind]} a day, and this is more.")
    if spent(connection, kind) + amount > getattr(config.total, kind):
        raise QuotaError(f"This demo has used up today's {_WORDS_FOR[kind]}. Try again later.")


def record_spending(
    connection: sa.Connection, spender: int, kind: DailyQuota, amount: float
) -> None:
    """Note a visitor's use of a daily quota. It counts even after their workspace is gone."""
    values = {"spender": spender, "kind": kind, "amount": amount, "created": time.time()}
    connection.execute(_spending.insert().values(values))


def forget_old_spending(connection: sa.Connection) -> None:
    connection.execute(_spending.delete().where(_spending.c.created < time.time() - _DAY))
