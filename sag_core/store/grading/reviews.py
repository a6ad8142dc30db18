"""A run's proposals for ungraded answers, and the scores that a person gives in the app."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from sag_core.errors import ConflictError, SagError
from sag_core.records import Answer, AnswerKey
from sag_core.store.contents.changes import answer_pks
from sag_core.store.database import schema
from sag_core.store.datasets import Dataset, select_questions
from sag_core.store.grading.grader_scores import ChosenGrader
from sag_core.store.handle import any_row
from sag_core.store.imports import next_revision
from sag_core.store.results.runs import Run
from sag_core.wording import number

_proposals = schema.proposals
_SCORE_FIELDS = ("score", "is_reviewed", "score_revision")


def load_proposals(dataset: Dataset, run: Run, question_id: str) -> dict[AnswerKey, Any]:
    """The scores that the run has proposed for a question's answers, as JSON."""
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
    """Store the run's proposed scores, in place of its earlier ones for these answers."""
    same = _proposals.c.run_pk == run.id, _proposals.c.answer_pk == sa.bindparam("answer")
    with dataset.changing() as connection:
        pks = answer_pks(connection, dataset.id, {question_id for question_id, _ in contents})
        rows = [
            {"answer_pk": pks[key], "content": content}
            for key, content in contents.items()
            if key in pks
        ]
        if rows:
            connection.execute(
                _proposals.delete().where(*same), [{"answer": r["answer_pk"]} for r in rows]
            )
            connection.execute(_proposals.insert().values(run_pk=run.id), rows)


def save_shown_proposals(
    dataset: Dataset, grader: ChosenGrader, contents: Mapping[AnswerKey, Any]
) -> None:
    """Store the live grader's proposals for answers that are being marked, as they were shown.

    A grader whose scores have been accepted or reopened since has another id, and stores nothing.
    """
    scores = schema.grader_scores
    with dataset.changing() as connection:
        if not any_row(connection, schema.chosen_graders.c.id == grader.id):
            return
        pks = answer_pks(connection, dataset.id, {question_id for question_id, _ in contents})
        for key in contents.keys() & pks.keys():
            connection.execute(scores.delete().where(scores.c.answer_pk == pks[key]))
            row = {"answer_pk": pks[key], "grader_pk": grader.id, "content": contents[key]}
            connection.execute(scores.insert().values(row))


@dataclass(frozen=True)
class ScoreChange:
    """Scores that a person has just given, as `undo_scores` needs them."""

    before: tuple[Answer, ...]
    after: tuple[Answer, ...]


def give_scores(dataset: Dataset, seen: Sequence[Answer], score: float | None) -> ScoreChange:
    """Give answers a person's score, or take theirs back with None.

    Nothing changes if one of them has been scored, or removed, since it was `seen`.
    """
    for answer in seen:
        if answer.score is not None and not answer.is_reviewed:
            raise SagError(f"Answer {answer.answer_id} has a score from a file.")
    with dataset.changing() as connection:
        revision = next_revision(connection, dataset.id)
        after = tuple(
            replace(answer, score=score, is_reviewed=score is not None, score_revision=revision)
            for answer in seen
        )
        _replace_scores(connection, dataset, seen, after)
    return ScoreChange(tuple(seen), after)


def undo_scores(dataset: Dataset, change: ScoreChange) -> None:
    """Put back the scores from before `change`, unless someone has changed them again."""
    with dataset.changing() as connection:
        next_revision(connection, dataset.id)
        _replace_scores(connection, dataset, change.after, change.before)


def _replace_scores(
    connection: sa.Connection, dataset: Dataset, seen: Sequence[Answer], new: Sequence[Answer]
) -> None:
    """Write the scores of `new`. Raises a ConflictError unless those of `seen` are stored."""
    table = schema.answers
    questions = select_questions(connection, dataset.id)
    pks = answer_pks(connection, dataset.id, {answer.question_id for answer in seen})
    for old, answer in zip(seen, new, strict=True):
        is_answer = table.c.id == pks.get(old.key)
        row = connection.execute(table.select().where(is_answer)).first()
        if not row or row.text != old.text:
            raise ConflictError(f"Nothing changed: answer {old.answer_id} has been removed.")
        question = questions[old.question_id]
        if any(getattr(row, name) != getattr(old, name) for name in _SCORE_FIELDS):
            now = "no score" if row.score is None else f"the score {question.score_name(row.score)}"
            raise ConflictError(
                f"Nothing changed: answer {old.answer_id} was scored elsewhere in the meantime, "
                f"and has {now} now. You can change it under Answers."
            )
        if answer.score not in (None, *(question.scale.levels if question.scale else ())):
            raise SagError(
                f"{number(answer.score)} is not on the scale of question {old.question_id}."
            )
        values = {name: getattr(answer, name) for name in _SCORE_FIELDS}
        connection.execute(table.update().where(is_answer).values(values))
