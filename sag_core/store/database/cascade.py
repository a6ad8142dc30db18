"""Finding the rows that the database deletes along with others."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from sag_core.store.database import schema

Selection = tuple[sa.Table, sa.ColumnElement[bool]]
"""A table, and the condition that some of its rows meet."""


def with_dependents(table: sa.Table, condition: sa.ColumnElement[bool]) -> Iterator[Selection]:
    """Yield these rows and all that refer to them, each before the rows that it refers to."""
    chosen = sa.select(table.c.id).where(condition)
    for child in schema.OWNED_TABLES:
        for key in child.foreign_keys:
            if key.column.table is table:
                yield from with_dependents(child, key.parent.in_(chosen))
    yield table, condition


def is_among(column: sa.ColumnElement[int], pks: Collection[int]) -> sa.ColumnElement[bool]:
    """Return `column IN pks`, for more keys than a statement can have parameters."""
    return column.in_(sa.bindparam(None, list(pks), sa.Integer, literal_execute=True))
