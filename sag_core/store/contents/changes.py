"""The difference between two states of a data set: to apply, to reverse and to tell the user."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Self

import sqlalchemy as sa

from sag_core.records import Annotation, Answer, AnswerKey, Question
from sag_core.store.database import schema
from sag_core.store.database.codec import to_json
from sag_core.store.datasets import Dataset, select_annotations, select_answers, select_questions
from sag_core.store.merging.merge import AnnotationKey, Contents, annotation_key
from sag_core.wording import plural

ANNOTATOR = "Grade page"
"""The annotator under whose name the words of the teacher's ticks are stored."""

_ANSWER_COLUMNS = [field.name for field in fields(Answer) if field.name != "question_id"]
_BATCH = 1000
"""How many records are written or hashed at once, which bounds the copies in memory."""


@dataclass(frozen=True)
class Patch:
    """A change to a data set: the records to write, and the keys of those to remove."""

    questions: tuple[Question, ...] = ()
    answers: tuple[Answer, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    removed_questions: tuple[str, ...] = ()
    removed_answers: tuple[AnswerKey, ...] = ()
    removed_annotations: tuple[AnnotationKey, ...] = ()

    @classmethod
    def between(cls, old: Contents, new: Contents) -> Self:
        """Return the patch that turns `old` into `new`."""
        return cls(
            tuple(q for key, q in new.questions.items() if old.questions.get(key) != q),
            tuple(a for key, a in new.answers.items() if old.answers.get(key) != a),
            tuple(a for key, a in new.annotations.items() if old.annotations.get(key) != a),
            tuple(key for key in old.questions if key not in new.questions),
            tuple(key for key in old.answers if key not in new.answers),
            tuple(key for key in old.annotations if key not in new.annotations),
        )

    def digest(self) -> str:
        """Return a SHA-256 of all that it writes and removes."""
        digest = hashlib.sha256()
        for name, records in vars(self).items():
            for start in range(0, len(records), _BATCH):
                part = to_json(replace(Patch(), **{name: records[start : start + _BATCH]}))
                digest.update(json.dumps(part).encode())
        return digest.hexdigest()

    def is_applied_to(self, contents: Contents) -> bool:
        """Return whether applying it would change nothing."""
        return (
            all(contents.questions.get(q.question_id) == q for q in self.questions)
            and all(contents.answers.get(a.key) == a for a in self.answers)
            and all(contents.annotations.get(annotation_key(a)) == a for a in self.annotations)
            and contents.questions.keys().isdisjoint(self.removed_questions)
            and contents.answers.keys().isdisjoint(self.removed_answers)
            and contents.annotations.keys().isdisjoint(self.removed_annotations)
        )

    def fits(self, contents: Contents) -> bool:
        """Return whether, once applied, every answer has a question and a score on its scale."""
        questions = contents.questions | {q.question_id: q for q in self.questions}
        answers = contents.answers | {answer.key: answer for answer in self.answers}
        for answer in answers.values():
            if not (question := questions.get(answer.question_id)):
                return False
            if answer.score not in (None, *(question.scale.levels if question.scale else ())):
                return False
        return True

    def without_annotator(self, annotator: str) -> Self:
        answers = (
            map(without_ticked_words, self.answers) if annotator == ANNOTATOR else self.answers
        )
        return replace(
            self,
            answers=tuple(answers),
            annotations=tuple(a for a in self.annotations if a.annotator != annotator),
            removed_annotations=tuple(k for k in self.removed_annotations if k[2] != annotator),
        )

    def apply(self, connection: sa.Connection, dataset_pk: int) -> None:
        """Write it to the data set."""
        question_pks = select_question_pks(connection, dataset_pk)
        write_rows(
            connection,
            schema.questions,
            (
                (question_pks.get(q.question_id), _question_row(q, dataset_pk))
                for q in self.questions
            ),
        )
        question_pks = select_question_pks(connection, dataset_pk)
        pks = answer_pks(connection, dataset_pk)
        write_rows(
            connection,
            schema.answers,
            (
                (pks.get(a.key), answer_row(a) | {"question_pk": question_pks[a.question_id]})
                for a in self.answers
            ),
        )
        if self.annotations:
            pks = answer_pks(connection, dataset_pk)
        annotation_pks = _annotation_pks(connection, dataset_pk)
        write_rows(
            connection,
            schema.annotations,
            (
                (annotation_pks.get(annotation_key(a)), annotation_row(a, pks[a.answer_key]))
                for a in self.annotations
            ),
        )
        removed = [annotation_pks.get(key) for key in self.removed_annotations]
        _remove(connection, schema.annotations, removed)
        _remove(connection, schema.answers, [pks.get(k) for k in self.removed_answers])
        _remove(connection, schema.questions, [question_pks.get(k) for k in self.removed_questions])


def without_ticked_words(answer: Answer) -> Answer:
    """Return the answer without the words of its ticks, of which an annotation is a copy."""
    return replace(answer, ticks=tuple(replace(tick, spans=()) for tick in answer.ticks))


def select_contents(connection: sa.Connection, dataset: Dataset | None) -> Contents:
    """Return all of a data set's records, by key. None is a data set that is not made yet."""
    if not dataset:
        return Contents()
    return Contents(
        select_questions(connection, dataset.id),
        {answer.key: answer for answer in select_answers(connection, dataset.id)},
        {annotation_key(a): a for a in select_annotations(connection, dataset)},
    )


def describe(before: Contents, patch: Patch) -> list[str]:
    """Return one sentence for the user about each kind of change that the patch makes."""
    counts: Counter[tuple[str, str]] = Counter()
    for question in patch.questions:
        old = before.questions.get(question.question_id)
        old_rubric = old.rubric.rows if old else ()
        if not old or {**vars(old), "rubric": None} != {**vars(question), "rubric": None}:
            counts["Updated" if old else "Added", "question"] += 1
        if question.rubric.rows != old_rubric:
            counts["Replaced the rubric of" if old_rubric else "Added a rubric to", "question"] += 1
    for answer in patch.answers:
        counts[_answer_change(before.answers.get(answer.key), answer), "answer"] += 1
    for annotation in patch.annotations:
        is_known = annotation_key(annotation) in before.annotations
        noun = "annotation" if annotation.source == "human" else "model-labelled annotation"
        counts["Replaced" if is_known else "Added", noun] += 1
    return [f"{verb} {plural(count, noun)}." for (verb, noun), count in counts.items()]


def _answer_change(old: Answer | None, new: Answer) -> str:
    if not old:
        return "Added"
    if old.score is not None and new.score is None:
        return "Cleared the score of"
    if (old.score2 is not None and new.score2 is None) or (
        len(new.item_scores) < len(old.item_scores)
    ):
        return "Cleared a second or item score of"
    if len(new.rater_scores) < len(old.rater_scores):
        return "Cleared a rater's score of"
    if old.true_scores != new.true_scores:
        return "Updated the scores of"
    if old.split and not new.split:
        return "Dropped the drawn split of"
    return "Set the split of" if old.split != new.split else "Updated other columns of"


def _question_row(question: Question, dataset_pk: int) -> dict[str, object]:
    row = {"dataset_pk": dataset_pk, "question_id": question.question_id}
    return {**row, "definition": to_json(question)}


def answer_row(answer: Answer) -> dict[str, object]:
    """Return the answer as the values of its row, all but those that say where it belongs."""
    # Not `vars`, which would give every answer a dictionary of its own for good.
    row = {name: getattr(answer, name) for name in _ANSWER_COLUMNS}
    return row | {"ticks": [to_json(tick) for tick in answer.ticks]}


def annotation_row(annotation: Annotation, answer_pk: int) -> dict[str, object]:
    return {
        "answer_pk": answer_pk,
        "annotator": annotation.annotator,
        "source": annotation.source,
        "score": annotation.score,
        "spans": [vars(span) for span in annotation.spans],
    }


def select_question_pks(connection: sa.Connection, dataset_pk: int) -> dict[str, int]:
    """Return the primary key of each of the data set's questions, by its id."""
    columns = schema.questions.c
    query = sa.select(columns.question_id, columns.id).where(columns.dataset_pk == dataset_pk)
    return {row.question_id: row.id for row in connection.execute(query)}


def answer_pks(
    connection: sa.Connection,
    dataset_pk: int,
    question_ids: Collection[str] = (),
    answer_ids: Collection[str] = (),
) -> dict[AnswerKey, int]:
    """Return the answers' primary keys, narrowed to the questions and ids that are given."""
    query = (
        sa.select(schema.questions.c.question_id, schema.answers.c.answer_id, schema.answers.c.id)
        .join_from(schema.answers, schema.questions)
        .where(schema.questions.c.dataset_pk == dataset_pk)
    )
    if question_ids:
        query = query.where(schema.questions.c.question_id.in_(list(question_ids)))
    if answer_ids:
        query = query.where(schema.answers.c.answer_id.in_(list(answer_ids)))
    return {(row.question_id, row.answer_id): row.id for row in connection.execute(query)}


def _annotation_pks(connection: sa.Connection, dataset_pk: int) -> dict[AnnotationKey, int]:
    table, questions, answers = schema.annotations, schema.questions.c, schema.answers.c
    query = (
        sa.select(questions.question_id, answers.answer_id, table.c.annotator, table.c.id)
        .select_from(table.join(schema.answers).join(schema.questions))
        .where(schema.questions.c.dataset_pk == dataset_pk)
    )
    return {(r.question_id, r.answer_id, r.annotator): r.id for r in connection.execute(query)}


def write_rows(
    connection: sa.Connection, table: sa.Table, rows: Iterator[tuple[int | None, dict[str, object]]]
) -> None:
    """Update each row that comes with a primary key, and insert the others."""
    while batch := list(islice(rows, _BATCH)):
        if new := [row for pk, row in batch if pk is None]:
            connection.execute(table.insert(), new)
        if known := [{**row, "pk": pk} for pk, row in batch if pk is not None]:
            connection.execute(table.update().where(table.c.id == sa.bindparam("pk")), known)


def _remove(connection: sa.Connection, table: sa.Table, pks: list[int | None]) -> None:
    if present := [{"pk": pk} for pk in pks if pk is not None]:
        connection.execute(table.delete().where(table.c.id == sa.bindparam("pk")), present)
