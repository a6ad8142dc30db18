"""The annotations that a handle writes: the data set's, or private ones if that is read-only."""

from collections.abc import Sequence

import sqlalchemy as sa

from sag_core.records import Annotation, AnswerKey
from sag_core.store.contents.changes import annotation_row, answer_pks, write_rows
from sag_core.store.database import schema
from sag_core.store.datasets import Dataset, next_revision, select_annotations_in

_BATCH = 1000
"""SQLite bounds the variables of a query."""


def _written_by(dataset: Dataset) -> tuple[sa.Table, sa.ColumnElement[bool]]:
    """Return the table that the handle writes to, and the condition that a row there is its."""
    if dataset.is_read_only:
        table = schema.private_annotations
        return table, table.c.workspace_pk == dataset.workspace.id
    return schema.annotations, sa.true()


def _note_change(connection: sa.Connection, dataset: Dataset) -> dict[str, int]:
    """Raise the revision on which caches hang, and return the columns to set on a written row."""
    if not dataset.is_read_only:
        return {"drawn_at": next_revision(connection, dataset.id)}
    table = schema.workspaces
    update = table.update().where(table.c.id == dataset.workspace.id)
    connection.execute(update.values(private_revision=table.c.private_revision + 1))
    return {"workspace_pk": dataset.workspace.id}


def select_writable_annotations(
    connection: sa.Connection, dataset: Dataset, annotator: str | None = None
) -> list[Annotation]:
    """Return the annotations that the handle may change, of one annotator or of all."""
    table, is_writable = _written_by(dataset)
    is_wanted = sa.true() if annotator is None else table.c.annotator == annotator
    in_dataset = schema.questions.c.dataset_pk == dataset.id
    return select_annotations_in(connection, table, in_dataset, is_writable, is_wanted)


def write_annotations(
    connection: sa.Connection, dataset: Dataset, annotations: Sequence[Annotation]
) -> None:
    """Add the annotations, or replace those with the same answer and annotator."""
    table, is_writable = _written_by(dataset)
    columns = _note_change(connection, dataset)
    for start in range(0, len(annotations), _BATCH):
        batch = annotations[start : start + _BATCH]
        pks = answer_pks(connection, dataset.id, answer_ids={a.answer_id for a in batch})
        found = sa.select(table.c.answer_pk, table.c.annotator, table.c.id).where(
            is_writable, table.c.answer_pk.in_([pks[a.answer_key] for a in batch])
        )
        stored = {(row.answer_pk, row.annotator): row.id for row in connection.execute(found)}
        placed = [(a, pks[a.answer_key]) for a in batch]
        rows = (
            (stored.get((pk, a.annotator)), annotation_row(a, pk) | columns) for a, pk in placed
        )
        write_rows(connection, table, rows)


def remove_annotations(
    connection: sa.Connection, dataset: Dataset, marked: Sequence[tuple[AnswerKey, str]]
) -> None:
    """Remove the handle's annotation and draft for each pair of an answer and an annotator."""
    pks, drafts = answer_pks(connection, dataset.id), schema.annotation_drafts
    rows = [{"pk": pks[key], "who": annotator} for key, annotator in marked]
    handles_drafts = drafts, drafts.c.workspace_pk == dataset.workspace.id
    for table, is_writable in (_written_by(dataset), handles_drafts):
        same = table.c.answer_pk == sa.bindparam("pk"), table.c.annotator == sa.bindparam("who")
        connection.execute(table.delete().where(is_writable, *same), rows)
    _note_change(connection, dataset)


def is_erasable(table: sa.Table, dataset: Dataset) -> sa.ColumnElement[bool]:
    """Return the condition that an erasure through this handle reaches a row of the table.

    The owner's reaches everyone's rows, since private annotations start as copies of the owner's.
    """
    return table.c.workspace_pk == dataset.workspace.id if dataset.is_read_only else sa.true()


def erase_annotations(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    """Remove every annotation and draft of the annotator that `is_erasable`."""
    of_dataset = (
        sa.select(schema.answers.c.id)
        .join_from(schema.answers, schema.questions)
        .where(schema.questions.c.dataset_pk == dataset.id)
    )
    for table in {_written_by(dataset)[0], schema.private_annotations, schema.annotation_drafts}:
        theirs = table.c.annotator == annotator, table.c.answer_pk.in_(of_dataset)
        connection.execute(table.delete().where(*theirs, is_erasable(table, dataset)))
    _note_change(connection, dataset)
