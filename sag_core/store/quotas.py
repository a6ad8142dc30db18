"""How much a visitor stores, measured inside the transaction that would store more."""

from functools import cache
from typing import Any

import sqlalchemy as sa

from sag_core.config import read_config
from sag_core.errors import QuotaError
from sag_core.store.database import schema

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
    """A query for the (counted rows, bytes) that a workspace has in each table."""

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
    """(rows, bytes) of one visitor, or of them all."""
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
