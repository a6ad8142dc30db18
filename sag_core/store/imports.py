"""Imports: previewed, saved in one transaction, and undone."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from sag_core import limits
from sag_core.config import read_config
from sag_core.errors import ReadOnlyError, SagError, UnmatchedError
from sag_core.formats import Bundle, Entry
from sag_core.records import Annotation, Answer, AnswerKey, Question, RubricRow
from sag_core.store import schema
from sag_core.store.changes import Patch, describe
from sag_core.store.codec import from_json, to_json
from sag_core.store.datasets import (
    Dataset,
    load_answers,
    remove_runs,
    select_annotations,
    select_answers,
    select_datasets,
    select_questions,
)
from sag_core.store.folders import settle_folders
from sag_core.store.matching import ImportOptions
from sag_core.store.merge import Contents, annotation_key, merge
from sag_core.store.private_marks import write_private_annotations
from sag_core.store.workspace import Workspace, checked_name, insert_row
from sag_core.wording import plural

_PREVIEWED = 8


@dataclass(frozen=True)
class ImportReport:
    changes: list[str]
    """Empty when the data set already holds everything in the files."""
    notes: list[str]
    questions: list[Question]
    """The questions that are new or changed."""
    unmatched: list[str]
    """The annotations that fit no answer, each with its place and the cause."""
    annotations: list[tuple[Answer, Annotation]]
    """The first few that are new or changed, for a preview."""


@dataclass(frozen=True)
class PastImport:
    id: int
    created: float
    files: list[str]
    changes: list[str]


def preview_import(
    workspace: Workspace, name: str, bundle: Bundle, options: ImportOptions | None = None
) -> ImportReport:
    """What `import_bundle` would do if it skipped the unmatched, or the error it would raise."""
    _check_visitors_bundle(workspace, bundle)
    with workspace.reading() as connection:
        dataset = _find(connection, workspace, name)
        before = _contents(connection, dataset)
    options = replace(options or ImportOptions(), skip_unmatched=True)
    return _plan(dataset, before, bundle, options)[1]


def import_bundle(
    workspace: Workspace,
    name: str,
    bundle: Bundle,
    options: ImportOptions | None = None,
    *,
    is_example: bool = False,
) -> ImportReport:
    """Add the bundle to the data set `name`, which is made if it is new."""
    _check_visitors_bundle(workspace, bundle)
    with workspace.writing() as connection:
        dataset = _find(connection, workspace, name)
        before = _contents(connection, dataset)
        after, report = _plan(dataset, before, bundle, options or ImportOptions())
        if not report.changes:
            return report
        if dataset and dataset.is_prepared:
            write_private_annotations(connection, dataset, Patch.between(before, after).annotations)
            return report
        dataset_pk = (
            dataset.id
            if dataset
            else insert_row(
                connection,
                schema.datasets,
                workspace_pk=workspace.id,
                name=name.strip(),
                revision=0,
                is_example=is_example,
            )
        )
        Patch.between(before, after).apply(connection, dataset_pk)
        insert_row(
            connection,
            schema.imports,
            dataset_pk=dataset_pk,
            revision=next_revision(connection, dataset_pk),
            created=time.time(),
            files=bundle.files,
            changes=report.changes,
            reversal=to_json(Patch.between(after, before)),
        )
    return report


def _check_visitors_bundle(workspace: Workspace, bundle: Bundle) -> None:
    """Before the write lock, which a large import would hold only to be refused."""
    if not workspace.is_visitor:
        return
    rows = len([*bundle.answers, *bundle.questions, *bundle.annotations, *bundle.markups])
    texts = [
        *(e.record.text for e in bundle.answers),
        *(e.record.text or "" for e in bundle.markups),
    ]
    keyphrases = Counter(entry.record[0] for entry in bundle.rubric)
    limits.check(rows, read_config().quota.rows, "This demo cannot take {} rows at once")
    limits.check(
        max(map(len, texts), default=0),
        limits.DEMO_ANSWER_LENGTH,
        "This demo cannot take an answer of {} characters",
    )
    check_visitors_rubric(max(keyphrases.values(), default=0))


def check_visitors_rubric(keyphrases: int) -> None:
    limits.check(
        keyphrases, limits.DEMO_KEYPHRASES, "This demo cannot take {} keyphrases for a question"
    )


def save_rubric(dataset: Dataset, question_id: str, rows: Sequence[RubricRow]) -> ImportReport:
    """Replace a question's rubric, as an import that can be undone."""
    entries = [Entry((question_id, row), f"row {number}") for number, row in enumerate(rows, 1)]
    return import_bundle(
        dataset.workspace, dataset.name, Bundle(["the rubric editor"], rubric=entries)
    )


def set_scale(dataset: Dataset, question: Question, top: float, step: float) -> ImportReport:
    """From 0 to `top`, as an import that can be undone. Scores already given stay on it."""
    answers = load_answers(dataset, [question.question_id])
    given = {s for a in answers for s in (a.score, a.score2) if s is not None and s <= top}
    levels = tuple(sorted({*(n * step for n in range(int(top / step) + 1)), top, *given}))
    stated = replace(question, min_score=levels[0], max_score=top, levels=levels)
    entry = Entry(stated, "the scale", frozenset({"min_score", "max_score", "levels"}))
    return import_bundle(
        dataset.workspace, dataset.name, Bundle(["the Grade page"], questions=[entry])
    )


def list_imports(dataset: Dataset) -> list[PastImport]:
    """Newest first. The operator's file names are not for visitors."""
    if dataset.is_prepared:
        return []
    columns = schema.imports.c
    query = sa.select(columns.id, columns.created, columns.files, columns.changes)
    with dataset.workspace.reading() as connection:
        rows = connection.execute(
            query.where(columns.dataset_pk == dataset.id).order_by(columns.id.desc())
        )
        return [PastImport(*row) for row in rows]


def undo_import(dataset: Dataset) -> PastImport:
    """Reverse the newest import, which no later one can have built on."""
    table = schema.imports
    with dataset.changing() as connection:
        newest = table.select().where(table.c.dataset_pk == dataset.id).order_by(table.c.id.desc())
        row = connection.execute(newest.limit(1)).first()
        if not row:
            raise SagError(f"“{dataset.name}” has no import to undo.")
        reversal = from_json(Patch, row.reversal)
        _refuse_if_built_on(connection, dataset, reversal, row.revision)
        # Visitors' runs cannot hold the operator up, and would no longer be whole.
        runs = schema.runs.c
        theirs = runs.workspace_pk != dataset.workspace.id, runs.dataset_revision >= row.revision
        owners = remove_runs(connection, dataset, *theirs) if reversal.removed_answers else set()
        reversal.apply(connection, dataset.id)
        connection.execute(table.delete().where(table.c.id == row.id))
        next_revision(connection, dataset.id)
    for owner in owners:
        settle_folders(owner)
    return PastImport(row.id, row.created, row.files, row.changes)


def next_revision(connection: sa.Connection, dataset_pk: int) -> int:
    table = schema.datasets
    raised = table.update().where(table.c.id == dataset_pk).values(revision=table.c.revision + 1)
    return int(connection.execute(raised.returning(table.c.revision)).scalar_one())


def _refuse_if_built_on(
    connection: sa.Connection, dataset: Dataset, reversal: Patch, revision: int
) -> None:
    """What was made in the app is no import, so an undo could not bring it back."""
    for what, table in (("run", schema.runs), ("study", schema.studies)):
        later = sa.select(table.c.name).where(
            table.c.dataset_pk == dataset.id,
            table.c.dataset_revision >= revision,
            schema.owned_by(table, dataset.workspace.id),
        )
        if reversal.removed_answers and (name := connection.scalar(later)):
            raise SagError(
                f"That import added answers, and the {what} “{name}” came after it. "
                "Delete that first."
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
    then: dict[AnswerKey, Answer | None] = dict.fromkeys(reversal.removed_answers)
    then |= {answer.key: answer for answer in reversal.answers}
    levels = {q.question_id: q.scale.levels if q.scale else () for q in reversal.questions}

    def survives(now: Answer) -> bool:
        old = then.get(now.key, now)
        return bool(
            old and old.score == now.score and now.score in levels.get(now.question_id, [now.score])
        )

    if lost := sum(
        a.is_reviewed and not survives(a) for a in select_answers(connection, dataset.id)
    ):
        raise SagError(f"Undoing that import would lose {plural(lost, 'score')} given here since.")


def _find(connection: sa.Connection, workspace: Workspace, name: str) -> Dataset | None:
    name = checked_name(name, "data set")
    return next((d for d in select_datasets(connection, workspace) if d.name == name), None)


def _contents(connection: sa.Connection, dataset: Dataset | None) -> Contents:
    if not dataset:
        return Contents()
    return Contents(
        select_questions(connection, dataset.id),
        {answer.key: answer for answer in select_answers(connection, dataset.id)},
        {annotation_key(a): a for a in select_annotations(connection, dataset)},
    )


def _plan(
    dataset: Dataset | None, before: Contents, bundle: Bundle, options: ImportOptions
) -> tuple[Contents, ImportReport]:
    merged = merge(before, bundle, options)
    after, notes = merged.contents, merged.notes
    if merged.unmatched and not options.skip_unmatched:
        raise UnmatchedError(merged.unmatched)
    if not after.questions and not merged.unmatched:
        raise SagError(f"{', '.join(bundle.files)}: there are no rows to import.")
    patch = Patch.between(before, after)
    if dataset and dataset.is_prepared and (patch.questions or patch.answers):
        raise ReadOnlyError(dataset.name)
    inferred: dict[str, list[str]] = {}
    for question in patch.questions:
        old = before.questions.get(question.question_id, Question(""))
        if question.scale and question.scale_is_inferred and question.scale != old.scale:
            inferred.setdefault(str(question.scale), []).append(question.question_id)
        if question.split_is_drawn and not old.split_is_drawn:
            notes.append(
                f"Question {question.question_id} was split 8:1:1 into train, dev and test."
            )
    notes += [
        f"The scale {scale} was inferred from the scores of question {', '.join(ids[:8])}"
        + (f" and {len(ids) - 8} more." if len(ids) > 8 else ".")
        for scale, ids in inferred.items()
    ]
    marked = sorted(patch.annotations, key=lambda annotation: not annotation.spans)[:_PREVIEWED]
    samples = [(after.answers[annotation.answer_key], annotation) for annotation in marked]
    changes = describe(before, patch)
    return after, ImportReport(changes, notes, list(patch.questions), merged.unmatched, samples)
