"""Annotations that are drawn in the app: a draft after each change, an annotation at the end."""

from dataclasses import dataclass

import sqlalchemy as sa

from sag_core.errors import ConflictError, SagError
from sag_core.records import Annotation, Answer
from sag_core.store.contents.annotations import write_annotations
from sag_core.store.contents.drafts import Draft, Marks, insert_draft, remove_draft, select_drafts
from sag_core.store.database import schema
from sag_core.store.datasets import Dataset, select_annotations_where
from sag_core.store.handle import checked_name

MARKS_CONFLICT = (
    "Your marks are not saved: another tab, or someone else, has changed this answer's marks. "
    "Choose which to keep."
)


@dataclass(frozen=True)
class StoredMarks:
    """One annotator's annotation of an answer, and their draft of it."""

    finished: Marks | None
    draft: Draft | None

    @property
    def latest(self) -> Marks | None:
        """The draft, unless the annotation has changed since, as by an import."""
        if self.draft and self.draft.base == self.finished:
            return self.draft.marks
        return self.finished


def load_marks(dataset: Dataset, answer: Answer, annotator: str) -> StoredMarks:
    """Return the annotator's finished marks on the answer, and their draft."""
    with dataset.workspace.reading() as connection:
        answer_pk = _find_answer(connection, dataset, Annotation(*answer.key, annotator)).id
        return _select_marks(connection, dataset, answer_pk, annotator)


def save_draft(
    dataset: Dataset, answer: Answer, annotator: str, marks: Marks, seen: Marks | None
) -> Marks | None:
    """Keep marks in progress, and return the latest marks, which the next save passes as `seen`.

    Raises `ConflictError` if others than `seen` are the latest. Marks that are back to where
    they started leave no draft.
    """
    with dataset.workspace.writing() as connection:
        answer_pk, stored = _check_save(connection, dataset, answer, annotator, marks, seen)
        remove_draft(connection, dataset, answer_pk, annotator)
        if marks == (stored.finished or Marks()):
            return stored.finished
        draft = Draft(answer.key, annotator, marks, stored.finished)
        insert_draft(connection, dataset, answer_pk, draft)
    return marks


def finish_marks(
    dataset: Dataset, answer: Answer, annotator: str, marks: Marks, seen: Marks | None
) -> Marks:
    """Store the marks as an annotation in place of the draft, and return them.

    Raises `ConflictError` if others than `seen` are the latest.
    """
    with dataset.workspace.writing() as connection:
        answer_pk, stored = _check_save(connection, dataset, answer, annotator, marks, seen)
        remove_draft(connection, dataset, answer_pk, annotator)
        if marks != stored.finished:
            write_annotation(connection, dataset, marks.as_annotation(answer.key, annotator))
    return marks


def write_annotation(connection: sa.Connection, dataset: Dataset, annotation: Annotation) -> None:
    """Add the annotation, or replace its annotator's, whatever is stored."""
    _find_answer(connection, dataset, annotation)  # which refuses what may not be stored
    write_annotations(connection, dataset, [annotation])


def _find_answer(
    connection: sa.Connection, dataset: Dataset, annotation: Annotation
) -> sa.Row[int, str]:
    """Return the id and text of the annotation's answer, if a person may annotate it so."""
    answers, questions, marks = schema.answers.c, schema.questions.c, schema.annotations.c
    answer = connection.execute(
        sa.select(answers.id, answers.text)
        .join_from(schema.answers, schema.questions)
        .where(questions.dataset_pk == dataset.id, questions.question_id == annotation.question_id)
        .where(answers.answer_id == annotation.answer_id)
    ).first()
    if not answer or not all(0 <= s.start < s.end <= len(answer.text) for s in annotation.spans):
        raise SagError("That answer is no longer stored, or the marks lie outside it.")
    same_annotator = marks.answer_pk == answer.id, marks.annotator == annotation.annotator
    if connection.scalar(sa.select(marks.source).where(*same_annotator)) == "model":
        raise SagError(
            f"“{annotation.annotator}” names model-labelled annotations. Use another name."
        )
    return answer


def _check_save(
    connection: sa.Connection,
    dataset: Dataset,
    answer: Answer,
    annotator: str,
    marks: Marks,
    seen: Marks | None,
) -> tuple[int, StoredMarks]:
    """Return the answer's primary key and its stored marks, if they are what the author saw."""
    checked_name(annotator, "annotator")
    dataset.check_exists(connection)
    answer_pk, text = _find_answer(connection, dataset, marks.as_annotation(answer.key, annotator))
    if text != answer.text:
        raise ConflictError("Your marks are not saved: another answer now has this one's id.")
    stored = _select_marks(connection, dataset, answer_pk, annotator)
    if stored.latest not in (seen, marks):
        raise ConflictError(MARKS_CONFLICT)
    return answer_pk, stored


def _select_marks(
    connection: sa.Connection, dataset: Dataset, answer_pk: int, annotator: str
) -> StoredMarks:
    def by_annotator(table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.answer_pk == answer_pk) & (table.c.annotator == annotator)

    found = select_annotations_where(connection, dataset, by_annotator)
    finished = Marks(found[0].spans, found[0].score) if found else None
    drafts = select_drafts(connection, dataset, by_annotator(schema.annotation_drafts))
    return StoredMarks(finished, drafts[0] if drafts else None)
