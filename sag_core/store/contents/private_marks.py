"""A visitor's own annotations over prepared answers. Nobody else sees them."""

from collections.abc import Sequence

import sqlalchemy as sa

from sag_core.records import Annotation
from sag_core.store.contents.changes import annotation_row, answer_pks
from sag_core.store.database import schema
from sag_core.store.datasets import Dataset

_table = schema.private_annotations


def write_private_annotations(
    connection: sa.Connection, dataset: Dataset, annotations: Sequence[Annotation]
) -> None:
    """Add the visitor's annotations, or replace those with the same answer and annotator."""
    if not annotations:
        return
    pks = answer_pks(connection, dataset.id, {a.question_id for a in annotations})
    rows = [annotation_row(annotation, pks[annotation.answer_key]) for annotation in annotations]
    same = _table.delete().where(
        _table.c.workspace_pk == dataset.workspace.id,
        _table.c.answer_pk == sa.bindparam("answer"),
        _table.c.annotator == sa.bindparam("who"),
    )
    connection.execute(same, [{"answer": r["answer_pk"], "who": r["annotator"]} for r in rows])
    connection.execute(_table.insert().values(workspace_pk=dataset.workspace.id), rows)
    raise_private_revision(connection, dataset)


def raise_private_revision(connection: sa.Connection, dataset: Dataset) -> None:
    table = schema.workspaces
    update = table.update().where(table.c.id == dataset.workspace.id)
    connection.execute(update.values(private_revision=table.c.private_revision + 1))
