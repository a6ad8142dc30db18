"""Undoing an import."""

import sqlalchemy as sa

from sag_core.errors import ConflictError, SagError
from sag_core.records import Answer, AnswerKey
from sag_core.store.contents.changes import Patch, answer_pks, select_contents
from sag_core.store.contents.drafts import select_drafts
from sag_core.store.database import schema
from sag_core.store.database.cascade import is_among
from sag_core.store.database.codec import from_json
from sag_core.store.datasets import Dataset, remove_runs, select_answers
from sag_core.store.deleting.deleted_records import (
    DeletedRecords,
    keep_for_restoring,
    trash_records,
)
from sag_core.store.deleting.set_aside import SetAsideRows, set_aside
from sag_core.store.disk.folders import clean_up_folders
from sag_core.store.grading.feedback import select_feedback
from sag_core.store.handle import Workspace
from sag_core.store.imports import PastImport, note_changed_imports
from sag_core.store.merging.merge import annotation_key
from sag_core.wording import plural, shortened


def undo_import(dataset: Dataset) -> PastImport:
    """Move to the trash the import that was the latest when `dataset` was read.

    What graders made of its answers goes with it, and so nothing of the workspace's is lost.
    Nothing changes if there has been another import or undo since.
    """
    table, datasets = schema.imports, schema.datasets.c
    with dataset.changing() as connection:
        changed = sa.select(datasets.imports_revision).where(datasets.id == dataset.id)
        if connection.execute(changed).scalar_one() > dataset.revision:
            raise ConflictError(
                f"Nothing was undone: the imports of “{dataset.name}” have changed since you "
                "saw them. Check which is the latest now."
            )
        newest = table.select().where(table.c.dataset_pk == dataset.id).order_by(table.c.id.desc())
        row = connection.execute(newest.limit(1)).first()
        if not row:
            raise SagError(f"“{dataset.name}” has no import to undo.")
        reversal = from_json(Patch, row.reversal)
        _refuse_if_work_would_be_lost(connection, dataset, reversal, row.revision)
        owners, rows = set[Workspace](), SetAsideRows()
        if reversal.removed_answers:
            owners = _remove_visitors_work(connection, dataset, row.revision)
            rows = _set_aside_dependents(connection, dataset, reversal, row.revision)
        before = select_contents(connection, dataset)
        reversal.apply(connection, dataset.id)
        after = select_contents(connection, dataset)
        records = DeletedRecords(
            Patch.between(after, before),
            Patch.between(before, after),
            tuple(row.files),
            tuple(row.changes),
            name_hashes=tuple(row.name_hashes),
            rows=rows,
        )
        trash_records(connection, dataset, "import", shortened(", ".join(row.files), 100), records)
        connection.execute(table.delete().where(table.c.id == row.id))
        note_changed_imports(connection, dataset.id)
    for owner in owners:
        clean_up_folders(owner)
    return PastImport(row.id, row.created, row.files, row.changes)


def _made_since(table: sa.Table, dataset: Dataset, revision: int) -> sa.ColumnElement[bool]:
    """Return the condition that a run or study of the data set dates from this revision on."""
    return (table.c.dataset_pk == dataset.id) & (table.c.dataset_revision >= revision)


def _audited_since(dataset: Dataset, revision: int) -> sa.ColumnElement[bool]:
    """Return the condition that an audit may quote answers that were added in this revision."""
    audits = schema.audits.c
    runs = sa.select(schema.runs.c.id).where(schema.runs.c.dataset_pk == dataset.id)
    return sa.and_(audits.run_pk.in_(runs), audits.content["revision"].as_integer() >= revision)


def _remove_visitors_work(
    connection: sa.Connection, dataset: Dataset, revision: int
) -> set[Workspace]:
    """Remove visitors' later runs and audits, which hold answers that the operator withdraws."""
    runs, audits, operator = schema.runs, schema.audits, dataset.workspace
    connection.execute(
        audits.delete().where(
            _audited_since(dataset, revision), audits.c.workspace_pk != operator.id
        )
    )
    later = _made_since(runs, dataset, revision)
    return remove_runs(connection, operator, later, runs.c.workspace_pk != operator.id)


def _set_aside_dependents(
    connection: sa.Connection, dataset: Dataset, reversal: Patch, revision: int
) -> SetAsideRows:
    """Take out the rows that hang on the removed answers, and return those that go with them.

    Each later run and study, all of which are in the trash by now, keeps its rows for itself.
    """
    keys = set(reversal.removed_answers)
    answers = [answer for answer in select_answers(connection, dataset.id) if answer.key in keys]
    pks = [pk for key, pk in answer_pks(connection, dataset.id).items() if key in keys]
    predictions, audits, questions = schema.predictions, schema.audits, schema.questions
    for table in (schema.runs, schema.studies):
        later = sa.select(table.c.id).where(_made_since(table, dataset, revision))
        for pk in connection.scalars(later).all():
            rows = SetAsideRows()
            if table is schema.runs:
                on_removed = (predictions.c.run_pk == pk) & is_among(predictions.c.answer_pk, pks)
                of_run = [(predictions, on_removed), (audits, audits.c.run_pk == pk)]
                rows = set_aside(connection, dataset, of_run)
            keep_for_restoring(connection, dataset, table, pk, answers, rows)
    is_removed = questions.c.question_id.in_(reversal.removed_questions)
    of_import = [
        (schema.answers, is_among(schema.answers.c.id, pks)),
        (questions, (questions.c.dataset_pk == dataset.id) & is_removed),
        (audits, _audited_since(dataset, revision)),
    ]
    return set_aside(connection, dataset, of_import)


def _refuse_if_work_would_be_lost(
    connection: sa.Connection, dataset: Dataset, reversal: Patch, revision: int
) -> None:
    """Raise a SagError if a later run, study, annotation, draft, score or feedback needs it.

    What was made in the app is not part of any import, so restoring could not bring it back.
    """
    for what, table in (("run", schema.runs), ("study", schema.studies)):
        later = sa.select(table.c.name).where(
            _made_since(table, dataset, revision),
            table.c.deleted_at.is_(None),
            schema.owned_by(table, dataset.workspace.id),
        )
        if reversal.removed_answers and (name := connection.scalar(later)):
            raise SagError(
                f"That import added answers, and the {what} “{name}” came after it. "
                "Delete that first. It stays in the trash, and can be restored after the import."
            )
    marks = schema.annotations.c
    drawn = connection.execute(
        sa.select(schema.questions.c.question_id, schema.answers.c.answer_id, marks.annotator)
        .select_from(schema.annotations.join(schema.answers).join(schema.questions))
        .where(schema.questions.c.dataset_pk == dataset.id, marks.drawn_at >= revision)
    )
    touched = {
        *reversal.removed_answers,
        *reversal.removed_annotations,
        *map(annotation_key, reversal.annotations),
    }
    if lost := sum(tuple(key) in touched or tuple(key[:2]) in touched for key in drawn):
        raise SagError(
            f"Undoing that import would lose {plural(lost, 'annotation')} drawn here since."
        )
    if drafts := [d for d in select_drafts(connection, dataset) if d.answer_key in touched]:
        names = shortened(", ".join(sorted({draft.annotator for draft in drafts})), 100)
        raise SagError(
            f"Undoing that import would lose {plural(len(drafts), 'draft')} of marks by {names}. "
            "Drafts can be deleted on the Annotate page."
        )
    if lost := len(select_feedback(connection, dataset.id).keys() & set(reversal.removed_answers)):
        raise SagError(f"Undoing that import would lose your feedback on {plural(lost, 'answer')}.")
    then: dict[AnswerKey, Answer | None] = dict.fromkeys(reversal.removed_answers)
    then |= {answer.key: answer for answer in reversal.answers}
    levels = {q.question_id: q.scale.levels if q.scale else () for q in reversal.questions}

    def survives(now: Answer) -> bool:
        old = then.get(now.key, now)
        is_on_scale = now.question_id not in levels or now.score in levels[now.question_id]
        return old is not None and old.score == now.score and is_on_scale

    answers = select_answers(connection, dataset.id)
    if lost := sum(answer.is_reviewed and not survives(answer) for answer in answers):
        raise SagError(f"Undoing that import would lose {plural(lost, 'score')} given here since.")
