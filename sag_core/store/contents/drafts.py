"""Marks in progress. They are kept apart from annotations, and count nowhere."""

from dataclasses import dataclass

import sqlalchemy as sa

from sag_core.records import Annotation, AnswerKey, Span
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset
from sag_core.store.handle import insert_row

_table = schema.annotation_drafts


@dataclass(frozen=True)
class Marks:
    """What one person has put on one answer."""

    spans: tuple[Span, ...] = ()
    score: float | None = None

    def as_annotation(self, answer_key: AnswerKey, annotator: str) -> Annotation:
        return Annotation(*answer_key, annotator, self.spans, self.score)


@dataclass(frozen=True)
class Draft:
    """An annotator's unfinished marks on one answer."""

    answer_key: AnswerKey
    annotator: str
    marks: Marks
    base: Marks | None
    """The annotation that it would replace, as its author saw that."""


def select_drafts(
    connection: sa.Connection, dataset: Dataset, *which: sa.ColumnElement[bool]
) -> list[Draft]:
    """Return the workspace's own drafts on a data set, the latest changed last."""
    query = (
        sa.select(_table.c.content)
        .select_from(_table.join(schema.answers).join(schema.questions))
        .where(schema.questions.c.dataset_pk == dataset.id)
        .where(_table.c.workspace_pk == dataset.workspace.id, *which)
        .order_by(_table.c.id)
    )
    return [from_json(Draft, content) for content in connection.scalars(query)]


def remove_draft(
    connection: sa.Connection, dataset: Dataset, answer_pk: int, annotator: str
) -> None:
    key = {"workspace_pk": dataset.workspace.id, "answer_pk": answer_pk, "annotator": annotator}
    connection.execute(_table.delete().filter_by(**key))


def insert_draft(connection: sa.Connection, dataset: Dataset, answer_pk: int, draft: Draft) -> None:
    key = {"workspace_pk": dataset.workspace.id, "answer_pk": answer_pk}
    insert_row(connection, _table, **key, annotator=draft.annotator, content=to_json(draft))
