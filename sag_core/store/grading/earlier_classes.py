"""The classes that answered a question before, and the scores that people gave them.

A question only points to them. Nothing of a student is copied, so what is deleted there is gone
here too, and comes back with it.
"""

from dataclasses import dataclass
from functools import lru_cache

import sqlalchemy as sa

from sag_core.records import Answer, Question
from sag_core.store.database import schema
from sag_core.store.datasets import (
    ANSWER_COLUMNS,
    Dataset,
    answer_from,
    list_datasets,
    load_questions,
)
from sag_core.store.handle import Workspace

MOST_EARLIER_MARKS = 300
"""Every new mark is weighed against these, in a time that grows with their cube."""

_answers, _questions = schema.answers, schema.questions


@dataclass(frozen=True)
class EarlierClass:
    """A data set that has the same question, with that question as it is there."""

    dataset: Dataset
    question: Question
    marked: tuple[Answer, ...]
    """Its answers that a person scored. There are none if its scale has another range."""


def earlier_classes(dataset: Dataset, question: Question) -> list[EarlierClass]:
    """Return the classes that the question is linked to and that still exist, the newest first."""
    if not question.earlier:
        return []
    own = {d.uid: d for d in list_datasets(dataset.workspace) if not d.is_read_only}
    classes, room = [], MOST_EARLIER_MARKS
    for uid, question_id in question.earlier:
        if uid in own and uid != dataset.uid and (found := _load_class(own[uid], question_id)):
            marked = found.marked[:room] if _range(found.question) == _range(question) else ()
            classes.append(EarlierClass(found.dataset, found.question, marked))
            room -= len(marked)
    return classes


def _range(question: Question) -> tuple[float, float] | None:
    return (question.scale.lowest, question.scale.highest) if question.scale else None


@lru_cache(maxsize=128)
def _load_class(dataset: Dataset, question_id: str) -> EarlierClass | None:
    """Return the question with its scored answers, those that were marked in the app first."""
    if not (question := load_questions(dataset).get(question_id)):
        return None
    query = (
        sa.select(*ANSWER_COLUMNS)
        .join_from(_answers, _questions)
        .where(_questions.c.dataset_pk == dataset.id, _questions.c.question_id == question_id)
        .where(_answers.c.score.is_not(None))
        .order_by(_answers.c.is_reviewed.desc(), _answers.c.id)
        .limit(MOST_EARLIER_MARKS)
    )
    with dataset.workspace.reading() as connection:
        return EarlierClass(dataset, question, tuple(map(answer_from, connection.execute(query))))


def marked_questions(workspace: Workspace) -> set[tuple[int, str]]:
    """Return the ids of the data set and the question, for each question with a mark in the app."""
    query = (
        sa.select(_questions.c.dataset_pk, _questions.c.question_id)
        .where(schema.owned_by(_questions, workspace.id))
        .where(sa.exists().where(_answers.c.question_pk == _questions.c.id, _answers.c.is_reviewed))
    )
    with workspace.reading() as connection:
        return {(row[0], row[1]) for row in connection.execute(query)}


def first_texts(dataset: Dataset, question_id: str, count: int) -> list[str]:
    """Return the texts of the question's first `count` answers."""
    query = (
        sa.select(_answers.c.text)
        .join(_questions)
        .where(_questions.c.dataset_pk == dataset.id, _questions.c.question_id == question_id)
        .order_by(_answers.c.id)
        .limit(count)
    )
    with dataset.workspace.reading() as connection:
        return list(connection.scalars(query))
