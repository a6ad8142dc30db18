"""Annotations that are drawn in the app, and saved one at a time."""

from dataclasses import replace

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.records import Annotation
from sag_core.store import schema
from sag_core.store.changes import Patch, annotation_row
from sag_core.store.codec import from_json, to_json
from sag_core.store.datasets import Dataset
from sag_core.store.imports import next_revision
from sag_core.store.private_marks import write_private_annotations
from sag_core.store.workspace import checked_name


def write_annotation(connection: sa.Connection, dataset: Dataset, annotation: Annotation) -> None:
    answers, questions, table = schema.answers.c, schema.questions.c, schema.annotations
    answer = connection.execute(
        sa.select(answers.id, answers.text)
        .join_from(schema.answers, schema.questions)
        .where(questions.dataset_pk == dataset.id, questions.question_id == annotation.question_id)
        .where(answers.answer_id == annotation.answer_id)
    ).first()
    if not answer or not all(0 <= s.start < s.end <= len(answer.text) for s in annotation.spans):
        raise SagError("That answer is no longer stored, or the marks lie outside it.")
    own = sa.and_(table.c.answer_pk == answer.id, table.c.annotator == annotation.annotator)
    if connection.scalar(sa.select(table.c.source).where(own)) == "model":
        raise SagError(
            f"“{annotation.annotator}” names model-labelled annotations. Use another name."
        )
    if dataset.is_prepared:
        write_private_annotations(connection, dataset, [annotation])
        return
    row = {
        **annotation_row(annotation, answer.id),
        "drawn_at": next_revision(connection, dataset.id),
    }
    if not connection.execute(table.update().where(own).values(row)).rowcount:
        connection.execute(table.insert().values(row))


def save_annotation(dataset: Dataset, annotation: Annotation) -> None:
    """Add or replace one annotator's marks on one answer."""
    checked_name(annotation.annotator, "annotator")
    with dataset.workspace.writing() as connection:
        write_annotation(connection, dataset, annotation)


def remove_annotator(connection: sa.Connection, dataset_pk: int, annotator: str) -> None:
    of_dataset = (
        sa.select(schema.answers.c.id)
        .join_from(schema.answers, schema.questions)
        .where(schema.questions.c.dataset_pk == dataset_pk)
    )
    table = schema.annotations
    connection.execute(
        table.delete().where(table.c.annotator == annotator, table.c.answer_pk.in_(of_dataset))
    )
    # An import that replaced their marks holds the old ones, which an undo would bring back.
    imports = schema.imports
    for row in connection.execute(imports.select().where(imports.c.dataset_pk == dataset_pk)).all():
        reversal = from_json(Patch, row.reversal)
        kept = tuple(a for a in reversal.annotations if a.annotator != annotator)
        if kept != reversal.annotations:
            scrubbed = to_json(replace(reversal, annotations=kept))
            connection.execute(
                imports.update().where(imports.c.id == row.id).values(reversal=scrubbed)
            )
    next_revision(connection, dataset_pk)
