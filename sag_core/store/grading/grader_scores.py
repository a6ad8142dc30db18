"""Each question's chosen grader, and the scores that it gave. They outlive its run."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from sag_core.errors import ConflictError
from sag_core.records import Answer, AnswerKey, Question
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset
from sag_core.store.handle import any_row, insert_row

_graders, _scores = schema.chosen_graders, schema.grader_scores
_answers, _questions = schema.answers, schema.questions


@dataclass(frozen=True)
class GraderRecord:
    """A description of the grader that gave a question's scores."""

    question: Question
    """The question as the grader knows it, with its rubric, scale, matcher and threshold."""
    run: str = ""
    """The run's name. Empty for the rubric's rule, and for the live grader."""
    dataset: str = ""
    """The name of the data set that the run was trained on."""
    is_live: bool = False
    """Whether it is the reference grader, following each mark. Only accepted scores are stored."""


@dataclass(frozen=True)
class ChosenGrader:
    """A question's stored grader. Choosing another makes a new one, with a new id."""

    id: int
    created: float
    record: GraderRecord
    run_id: int | None
    """None for the rubric's rule, and once the run has been removed for good."""


def load_chosen_graders(dataset: Dataset) -> dict[str, ChosenGrader]:
    """Return the graders of the questions that have one, by question id."""
    query = (
        sa.select(_questions.c.question_id, _graders, schema.chosen_runs.c.run_pk)
        .select_from(_graders.join(_questions).outerjoin(schema.chosen_runs))
        .where(_questions.c.dataset_pk == dataset.id)
    )
    with dataset.workspace.reading() as connection:
        return {
            row.question_id: ChosenGrader(
                row.id, row.created, from_json(GraderRecord, row.description), row.run_pk
            )
            for row in connection.execute(query)
        }


def load_grader_scores(dataset: Dataset, grader: ChosenGrader) -> dict[AnswerKey, Any]:
    """Return the grader's stored score for each answer, as JSON."""
    query = (
        sa.select(_questions.c.question_id, _answers.c.answer_id, _scores.c.content)
        .select_from(_scores.join(_answers).join(_questions))
        .where(_scores.c.grader_pk == grader.id)
    )
    with dataset.workspace.reading() as connection:
        return {(row[0], row[1]): row.content for row in connection.execute(query)}


def choose_grader(
    dataset: Dataset,
    record: GraderRecord,
    run_id: int | None,
    scores: Mapping[Answer, Any],
    *,
    replacing: ChosenGrader | None,
    previewed: Collection[str] = (),
) -> None:
    """Store a question's grader and its scores, in place of `replacing` and all of its scores.

    Nothing changes if the question has another grader by now, or if that would move the final
    score of an answer whose id is not among the `previewed`.
    """
    name = record.question.question_id
    with dataset.changing() as connection:
        is_question = _questions.c.dataset_pk == dataset.id, _questions.c.question_id == name
        question_pk = connection.scalar(sa.select(_questions.c.id).where(*is_question))
        current = connection.scalar(
            sa.select(_graders.c.id).where(_graders.c.question_pk == question_pk)
        )
        in_use = connection.scalars(
            sa.select(_answers.c.answer_id)
            .join(_scores)
            .where(_scores.c.grader_pk == current, _answers.c.score.is_(None))
        )
        seen = replacing.id if replacing else None
        is_as_seen = current == seen and set(in_use) <= set(previewed)
        runs = schema.runs.c
        is_kept = replacing and replacing.run_id == run_id  # then it may be in the trash
        usable = [runs.id == run_id] if is_kept else [runs.id == run_id, runs.deleted_at.is_(None)]
        has_run = not run_id or any_row(connection, *usable)
        if not (question_pk and is_as_seen and has_run):
            raise ConflictError(
                f"No score changed: the grader or the answers of question {name} have changed "
                "since this page was drawn. Look at it again."
            )
        connection.execute(_graders.delete().where(_graders.c.id == current))
        grader_pk = insert_row(
            connection,
            _graders,
            question_pk=question_pk,
            created=time.time(),
            description=to_json(record),
        )
        if run_id:
            insert_row(connection, schema.chosen_runs, grader_pk=grader_pk, run_pk=run_id)
        _add_scores(connection, grader_pk, scores)


def add_grader_scores(dataset: Dataset, grader: ChosenGrader, scores: Mapping[Answer, Any]) -> None:
    """Store scores for the answers that have none. A grader that was replaced stores nothing."""
    with dataset.changing() as connection:
        _add_scores(connection, grader.id, scores)


def _add_scores(connection: sa.Connection, grader_pk: int, scores: Mapping[Answer, Any]) -> None:
    unscored = connection.execute(
        sa.select(_answers.c.id, _answers.c.answer_id, _answers.c.text)
        .join(_graders, _graders.c.question_pk == _answers.c.question_pk)
        .where(_graders.c.id == grader_pk, ~sa.exists().where(_scores.c.answer_pk == _answers.c.id))
    )
    pks = {(row.answer_id, row.text): row.id for row in unscored}
    if rows := [
        {"answer_pk": pk, "grader_pk": grader_pk, "content": content}
        for answer, content in scores.items()
        if (pk := pks.get((answer.answer_id, answer.text)))
    ]:
        connection.execute(_scores.insert(), rows)
