"""A run's proposals for ungraded answers, and the marks that a person gives in the app."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from sag_core.errors import ConflictError, SagError
from sag_core.records import Annotation, Answer, AnswerKey, Tick
from sag_core.store.contents.changes import ANNOTATOR, annotation_row, answer_pks, answer_row
from sag_core.store.database import schema
from sag_core.store.datasets import (
    ANSWER_COLUMNS,
    Dataset,
    answer_from,
    next_revision,
    select_questions,
)
from sag_core.store.grading.grader_scores import ChosenGrader
from sag_core.store.handle import any_row
from sag_core.store.results.runs import Run
from sag_core.wording import number

_proposals = schema.proposals
_SCORE_FIELDS = ("score", "is_reviewed", "score_revision", "corrected_score")


def load_proposals(dataset: Dataset, run: Run, question_id: str) -> dict[AnswerKey, Any]:
    """Return the scores that the run has proposed for a question's answers, as JSON."""
    questions = schema.questions.c
    query = (
        sa.select(schema.answers.c.answer_id, _proposals.c.content)
        .select_from(_proposals.join(schema.answers).join(schema.questions))
        .where(questions.dataset_pk == dataset.id, questions.question_id == question_id)
        .where(_proposals.c.run_pk == run.id)
    )
    with dataset.workspace.reading() as connection:
        return {(question_id, row.answer_id): row.content for row in connection.execute(query)}


def count_proposals(dataset: Dataset) -> int:
    """Return how many scores all runs have proposed for the data set's answers."""
    query = (
        sa.select(sa.func.count())
        .select_from(_proposals.join(schema.answers).join(schema.questions))
        .where(schema.questions.c.dataset_pk == dataset.id)
    )
    with dataset.workspace.reading() as connection:
        return connection.execute(query).scalar_one()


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
    """Scores or ticks that a person has just given, as `undo_scores` needs them."""

    before: tuple[Answer, ...]
    after: tuple[Answer, ...]


def give_scores(
    dataset: Dataset, seen: Sequence[Answer], score: float | None, along: Collection[Answer] = ()
) -> ScoreChange:
    """Give answers a person's total in place of any ticks, or take their mark back with None."""
    new = []
    for answer in seen:
        imported = {} if answer.ticks and answer.is_reviewed else answer.item_scores
        new.append(replace(answer, score=score, item_scores=imported, ticks=()))
    return give_marks(dataset, seen, new, along)


def give_marks(
    dataset: Dataset, seen: Sequence[Answer], new: Sequence[Answer], along: Collection[Answer] = ()
) -> ScoreChange:
    """Give answers the score, item scores and ticks of `new`, as a person's.

    Those of `seen` that are in `along` are stored as `is_marked_along`. Nothing changes if one of
    them has been scored, or removed, since it was `seen`.
    """
    along_keys = {answer.key for answer in new if answer.score is not None} & {a.key for a in along}
    marked = [
        replace(_as_marked(old, answer), is_marked_along=old.key in along_keys)
        for old, answer in zip(seen, new, strict=True)
    ]
    with dataset.changing() as connection:
        revision = next_revision(connection, dataset.id)
        after = tuple(replace(answer, score_revision=revision) for answer in marked)
        return ScoreChange(_replace_marks(connection, dataset, seen, after), after)


def _as_marked(old: Answer, new: Answer) -> Answer:
    """Return `new` as a person's mark. Taking one back brings back the score that it corrected."""
    imported = old.corrected_score if old.is_reviewed else old.score
    if new.score is not None:
        return replace(new, is_reviewed=True, corrected_score=imported)
    if imported is not None and not old.is_reviewed:
        raise SagError(f"Answer {old.answer_id} has a score from a file, and no mark to take back.")
    return replace(new, score=imported, is_reviewed=False, corrected_score=None)


def save_ticks(dataset: Dataset, seen: Answer, ticks: tuple[Tick, ...]) -> ScoreChange:
    """Keep the ticks of an answer that is being marked. It gets no score by them yet."""
    after = (replace(seen, ticks=ticks),)
    with dataset.changing() as connection:
        next_revision(connection, dataset.id)
        return ScoreChange(_replace_marks(connection, dataset, [seen], after), after)


def undo_scores(dataset: Dataset, change: ScoreChange) -> None:
    """Put back the marks from before `change`, unless someone has scored those answers again."""
    with dataset.changing() as connection:
        next_revision(connection, dataset.id)
        _replace_marks(connection, dataset, change.after, change.before)


def _replace_marks(
    connection: sa.Connection, dataset: Dataset, seen: Sequence[Answer], new: Sequence[Answer]
) -> tuple[Answer, ...]:
    """Write the marks of `new`, and return the answers as they were stored.

    Raises a ConflictError unless the scores of `seen` are stored.
    """
    table, replaced = schema.answers, []
    questions = select_questions(connection, dataset.id)
    pks = answer_pks(connection, dataset.id, {answer.question_id for answer in seen})
    rows = sa.select(*ANSWER_COLUMNS).join_from(table, schema.questions)
    for old, answer in zip(seen, new, strict=True):
        is_answer = table.c.id == pks.get(old.key)
        row = connection.execute(rows.where(is_answer)).first()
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
        values = answer_row(answer)
        marks = {
            name: values[name]
            for name in (*_SCORE_FIELDS, "item_scores", "ticks", "is_marked_along")
        }
        connection.execute(table.update().where(is_answer).values(marks))
        replaced.append(answer_from(row))
        annotation, drawn = _annotation_of(answer), schema.annotations
        if annotation or _annotation_of(replaced[-1]):
            is_theirs = drawn.c.answer_pk == pks[old.key], drawn.c.annotator == ANNOTATOR
            connection.execute(drawn.delete().where(*is_theirs))
        if annotation:
            values = annotation_row(annotation, pks[old.key]) | {"drawn_at": answer.score_revision}
            connection.execute(drawn.insert().values(values))
    return tuple(replaced)


def _annotation_of(answer: Answer) -> Annotation | None:
    """Return the words of a marked answer's ticks as an annotation. None if there are none."""
    spans = sorted((span for tick in answer.ticks for span in tick.spans), key=lambda s: s.start)
    if answer.score is None or not spans:
        return None
    return Annotation(*answer.key, ANNOTATOR, tuple(spans), answer.score)
