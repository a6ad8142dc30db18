"""Keeping the rows that hang on answers, such as predictions, while an undo has those removed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from sag_core.records import AnswerKey
from sag_core.store.contents.changes import answer_pks, select_question_pks
from sag_core.store.database import schema
from sag_core.store.database.cascade import Selection, is_among, with_dependents
from sag_core.store.datasets import Dataset

_KEPT_IN_A_PATCH = (schema.questions, schema.answers, schema.annotations)


@dataclass(frozen=True)
class SetAsideRows:
    """Rows as they were stored. Each keeps its id, since ids are never reused.

    Answers and questions get new ids when they come back, so these are noted with their keys.
    """

    by_table: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    answer_keys: dict[int, AnswerKey] = field(default_factory=dict)
    question_ids: dict[int, str] = field(default_factory=dict)


def set_aside(
    connection: sa.Connection, dataset: Dataset, selections: Iterable[Selection]
) -> SetAsideRows:
    """Delete and return the selected rows, and those that depend on them.

    Questions, answers and annotations are left to a `Patch`. Other workspaces' rows are not kept.
    """
    by_table: dict[str, list[dict[str, Any]]] = {}
    for selection in selections:
        for table, condition in with_dependents(*selection):
            if table not in _KEPT_IN_A_PATCH:
                removal = table.delete().where(
                    condition, schema.owned_by(table, dataset.workspace.id)
                )
                rows = connection.execute(removal.returning(table)).mappings()
                by_table.setdefault(table.name, []).extend(map(dict, rows))
    needed = {row.get("answer_pk") for rows in by_table.values() for row in rows}
    return SetAsideRows(
        {name: rows for name, rows in by_table.items() if rows},
        {pk: key for key, pk in answer_pks(connection, dataset.id).items() if pk in needed},
        {pk: name for name, pk in select_question_pks(connection, dataset.id).items()},
    )


def put_back(connection: sa.Connection, dataset: Dataset, kept: SetAsideRows) -> None:
    """Store the rows again, once their answers and questions are back.

    A row is dropped if a newer one has its place, or if its run or grader is gone for good.
    """
    answers = answer_pks(connection, dataset.id)
    questions = select_question_pks(connection, dataset.id)
    new_pks = {
        schema.answers: {pk: answers.get(key) for pk, key in kept.answer_keys.items()},
        schema.questions: {pk: questions.get(name) for pk, name in kept.question_ids.items()},
    }
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    for table in schema.OWNED_TABLES:
        if not (rows := kept.by_table.get(table.name)):
            continue
        for key in table.foreign_keys:
            parent, column = key.column.table, key.parent.name
            pks = new_pks.get(parent) or _still_stored(connection, parent, rows, column)
            rows = [{**row, column: pk} for row in rows if (pk := pks.get(row[column]))]
        if rows:
            connection.execute(insert(table).on_conflict_do_nothing(), rows)


def _still_stored(
    connection: sa.Connection, parent: sa.Table, rows: list[dict[str, Any]], column: str
) -> dict[int, int | None]:
    query = sa.select(parent.c.id).where(is_among(parent.c.id, {row[column] for row in rows}))
    return {pk: pk for pk in connection.scalars(query)}
