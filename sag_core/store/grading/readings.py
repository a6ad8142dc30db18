"""What the reference grader's models found in each answer, under a version of its question."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.datasets import Dataset

_readings, _answers, _questions = schema.readings, schema.answers, schema.questions


def _of_question(dataset: Dataset, question_id: str) -> sa.ColumnElement[bool]:
    return (_questions.c.dataset_pk == dataset.id) & (_questions.c.question_id == question_id)


def _select(dataset: Dataset, question_id: str, version: str, *columns: Any) -> list[sa.Row[Any]]:
    query = (
        sa.select(*columns)
        .select_from(_readings.join(_answers).join(_questions))
        .where(_of_question(dataset, question_id), _readings.c.version == version)
    )
    with dataset.workspace.reading() as connection:
        return list(connection.execute(query))


def read_texts(dataset: Dataset, question_id: str, version: str) -> set[str]:
    """Return the texts of the question's answers that have a reading of this version."""
    return {row.text for row in _select(dataset, question_id, version, _answers.c.text)}


def load_readings(dataset: Dataset, question_id: str, version: str) -> dict[str, Any]:
    """Return the question's readings of this version as JSON, by the answer's text."""
    rows = _select(dataset, question_id, version, _answers.c.text, _readings.c.content)
    return {row.text: row.content for row in rows}


def save_readings(
    dataset: Dataset,
    question_id: str,
    version: str,
    contents: Mapping[str, Any],
    *,
    is_for_later_class: bool = False,
) -> None:
    """Store readings by the answer's text, in place of earlier ones for those answers.

    Readings for a later class, which may have changed the question, leave the other versions.
    """
    is_replaced = _readings.c.version == version if is_for_later_class else sa.true()
    query = (
        sa.select(_answers.c.id, _answers.c.text)
        .join(_questions)
        .where(_of_question(dataset, question_id))
    )
    with dataset.changing() as connection:
        rows = [
            {"answer_pk": row.id, "version": version, "content": contents[row.text]}
            for row in connection.execute(query)
            if row.text in contents
        ]
        if rows:
            earlier = _readings.delete().where(_readings.c.answer_pk == sa.bindparam("answer"))
            earlier = earlier.where(is_replaced)
            connection.execute(earlier, [{"answer": row["answer_pk"]} for row in rows])
            connection.execute(_readings.insert(), rows)
