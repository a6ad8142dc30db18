"""A run's proposals for ungraded answers, and the scores that a person gives in the app."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.records import AnswerKey
from sag_core.store import schema
from sag_core.store.changes import answer_pks
from sag_core.store.datasets import Dataset, select_questions
from sag_core.store.imports import next_revision
from sag_core.store.runs import Run
from sag_core.wording import number

_proposals = schema.proposals


def load_proposals(dataset: Dataset, run: Run, question_id: str) -> dict[AnswerKey, Any]:
    questions = schema.questions.c
    query = (
        sa.select(schema.answers.c.answer_id, _proposals.c.content)
        .select_from(_proposals.join(schema.answers).join(schema.questions))
        .where(questions.dataset_pk == dataset.id, questions.question_id == question_id)
        .where(_proposals.c.run_pk == run.id)
    )
    with dataset.workspace.reading() as connection:
        return {(question_id, row.answer_id): row.content for row in connection.execute(query)}


def save_proposals(dataset: Dataset, run: Run, contents: Mapping[AnswerKey, Any]) -> None:
    same = _proposals.c.run_pk == run.id, _proposals.c.answer_pk == sa.bindparam("answer")
    with dataset.changing() as connection:
        pks = answer_pks(connection, dataset.id, {question_id for question_id, _ in contents})
        rows = [
            {"answer_pk": pks[key], "content": own} for key, own in contents.items() if key in pks
        ]
        if rows:
            connection.execute(
                _proposals.delete().where(*same), [{"answer": r["answer_pk"]} for r in rows]
            )
            connection.execute(_proposals.insert().values(run_pk=run.id), rows)


def give_scores(dataset: Dataset, question_id: str, scores: Mapping[str, float | None]) -> None:
    """A person's decisions, by answer id. None takes one back. Imported scores are left alone."""
    answers = schema.answers
    with dataset.changing() as connection:
        question = select_questions(connection, dataset.id).get(question_id)
        levels: Sequence[float] = question.scale.levels if question and question.scale else ()
        pks = answer_pks(connection, dataset.id, [question_id])
        for answer_id, score in scores.items():
            if score not in (None, *levels):
                raise SagError(f"{number(score)} is not on the scale of question {question_id}.")
            own = answers.c.id == pks.get((question_id, answer_id))
            change = answers.update().where(own, answers.c.score.is_(None) | answers.c.is_reviewed)
            if not connection.execute(
                change.values(score=score, is_reviewed=score is not None)
            ).rowcount:
                raise SagError(f"Answer {answer_id} was removed, or has a score from a file now.")
        next_revision(connection, dataset.id)
