"""Reading and deleting data sets."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from sag_core.records import Annotation, Answer, Question, Span
from sag_core.store import schema
from sag_core.store.codec import from_json
from sag_core.store.workspace import Workspace, not_found


@dataclass(frozen=True)
class Dataset:
    workspace: Workspace
    id: int
    name: str
    revision: int
    """Rises with every change, so a handle is also a cache key."""
    is_example: bool


@dataclass(frozen=True)
class QuestionCounts:
    answers: int = 0
    graded: int = 0
    test: int = 0
    annotated: int = 0


def select_datasets(connection: sa.Connection, workspace: Workspace) -> list[Dataset]:
    table = schema.datasets
    query = table.select().where(table.c.workspace_pk == workspace.id).order_by(table.c.id)
    return [
        Dataset(workspace, row.id, row.name, row.revision, row.is_example)
        for row in connection.execute(query)
    ]


def list_datasets(workspace: Workspace) -> list[Dataset]:
    with workspace.reading() as connection:
        return select_datasets(connection, workspace)


def get_dataset(workspace: Workspace, name: str) -> Dataset:
    known = {dataset.name: dataset for dataset in list_datasets(workspace)}
    if name.strip() not in known:
        raise not_found("data set", name, list(known))
    return known[name.strip()]


def delete_dataset(dataset: Dataset) -> None:
    """Delete it with its annotations, runs, models and jobs."""
    with dataset.workspace.writing() as connection:
        of_dataset = schema.runs.c.dataset_pk == dataset.id
        folders = connection.scalars(sa.select(schema.runs.c.folder).where(of_dataset)).all()
        connection.execute(schema.datasets.delete().where(schema.datasets.c.id == dataset.id))
    for folder in folders:
        shutil.rmtree(dataset.workspace.models_folder / folder, ignore_errors=True)


def select_questions(connection: sa.Connection, dataset_pk: int) -> dict[str, Question]:
    table = schema.questions
    query = table.select().where(table.c.dataset_pk == dataset_pk).order_by(table.c.id)
    return {
        row.question_id: from_json(Question, row.definition) for row in connection.execute(query)
    }


def _in_questions(dataset_pk: int, question_ids: Collection[str] | None) -> sa.ColumnElement[bool]:
    of_dataset = schema.questions.c.dataset_pk == dataset_pk
    if question_ids is None:
        return of_dataset
    return of_dataset & schema.questions.c.question_id.in_(list(question_ids))


def answer_from(row: sa.Row[Any]) -> Answer:
    return Answer(
        row.question_id,
        row.answer_id,
        row.text,
        row.score,
        row.score2,
        row.split,
        row.item_scores,
        tuple(row.word_ends),
        row.extra,
    )


def select_answers(
    connection: sa.Connection, dataset_pk: int, question_ids: Collection[str] | None = None
) -> list[Answer]:
    query = (
        sa.select(schema.questions.c.question_id, schema.answers)
        .join_from(schema.answers, schema.questions)
        .where(_in_questions(dataset_pk, question_ids))
        .order_by(schema.answers.c.id)
    )
    return [answer_from(row) for row in connection.execute(query)]


def select_annotations(
    connection: sa.Connection, dataset_pk: int, question_ids: Collection[str] | None = None
) -> list[Annotation]:
    query = (
        sa.select(schema.questions.c.question_id, schema.answers.c.answer_id, schema.annotations)
        .select_from(schema.annotations.join(schema.answers).join(schema.questions))
        .where(_in_questions(dataset_pk, question_ids))
        .order_by(schema.annotations.c.id)
    )
    return [
        Annotation(
            row.question_id,
            row.answer_id,
            row.annotator,
            tuple(Span(**span) for span in row.spans),
            row.score,
            row.source,
        )
        for row in connection.execute(query)
    ]


def load_questions(dataset: Dataset) -> dict[str, Question]:
    with dataset.workspace.reading() as connection:
        return select_questions(connection, dataset.id)


def load_answers(dataset: Dataset, question_ids: Collection[str] | None = None) -> list[Answer]:
    with dataset.workspace.reading() as connection:
        return select_answers(connection, dataset.id, question_ids)


def load_annotations(
    dataset: Dataset, question_ids: Collection[str] | None = None
) -> list[Annotation]:
    with dataset.workspace.reading() as connection:
        return select_annotations(connection, dataset.id, question_ids)


def count_answers(dataset: Dataset) -> dict[str, QuestionCounts]:
    answers = schema.answers.c
    is_annotated = sa.exists().where(schema.annotations.c.answer_pk == answers.id)
    query = (
        sa.select(
            schema.questions.c.question_id,
            sa.func.count(answers.id),
            sa.func.count(answers.score),
            sa.func.count(answers.score).filter(answers.split == "test"),
            sa.func.count(answers.id).filter(is_annotated),
        )
        .select_from(schema.questions.outerjoin(schema.answers))
        .where(schema.questions.c.dataset_pk == dataset.id)
        .group_by(schema.questions.c.id)
        .order_by(schema.questions.c.id)
    )
    with dataset.workspace.reading() as connection:
        return {row[0]: QuestionCounts(*row[1:]) for row in connection.execute(query)}
