"""Imports: previewed, and saved in one transaction."""

import hashlib
import json
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from sag_core.errors import ConflictError, ReadOnlyError, SagError, UnmatchedError
from sag_core.formats import Bundle
from sag_core.formats.doubts import require_replies
from sag_core.formats.people.name_hashes import NameHashes
from sag_core.formats.question_ids import with_known_question_ids
from sag_core.records import Annotation, Answer, Question
from sag_core.store.contents.annotations import write_annotations
from sag_core.store.contents.changes import Patch, describe, select_contents
from sag_core.store.contents.names import add_to_earlier_import
from sag_core.store.contents.reuploads import select_id_key
from sag_core.store.database import schema
from sag_core.store.database.codec import to_json
from sag_core.store.datasets import Dataset, next_revision, select_datasets
from sag_core.store.handle import Workspace, checked_name, insert_row, update_row
from sag_core.store.merging.answer_ids import recognise
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.merging.merge import Contents, merge
from sag_core.wording import plural

_PREVIEWED = 8


@dataclass(frozen=True)
class ImportReport:
    """What an import changed or, for a preview, would change."""

    changes: list[str]
    """A sentence for each kind of change. Empty if the data set already holds everything."""
    notes: list[str]
    questions: list[Question]
    """The questions that are new or changed."""
    unmatched: list[str]
    """The annotations that fit no answer, each with its place and the cause."""
    annotations: list[tuple[Answer, Annotation]]
    """The first few annotations that are new or changed, with their answers, for a preview."""
    fingerprint: str
    """A hash of the data set's id, of all that would be written, and of all that it replaces."""
    bundle: Bundle = field(repr=False, compare=False)
    """The files' contents, with the ids that their answers have in the data set."""
    clearable: int = 0
    """How many rows have an empty cell where a value is stored. See `clear_empty`."""
    inferred_matches: int = 0
    """How many answers were taken for stored ones by their text. See `new_students`."""


@dataclass(frozen=True)
class PastImport:
    """An entry in a data set's history of imports."""

    id: int
    created: float
    files: list[str]
    changes: list[str]


@dataclass(frozen=True)
class _Target:
    """A data set as an import finds it. `dataset` is None if it is not made yet."""

    dataset: Dataset | None
    contents: Contents
    id_key: str
    has_graders: bool

    def plan(self, bundle: Bundle, options: ImportOptions) -> tuple[Contents, ImportReport]:
        stored = self.contents.answers
        bundle = with_known_question_ids(bundle, self.contents.questions.values())
        found = recognise(bundle, stored, self.id_key, may_infer=not options.new_students)
        after, report = plan_import(
            self.dataset, self.contents, found.bundle, options, has_graders=self.has_graders
        )
        if found.doubt and report.changes and not options.same_students:
            require_replies([found.doubt])
        return after, replace(report, inferred_matches=found.inferred)


def preview_import(
    workspace: Workspace, name: str, bundle: Bundle, options: ImportOptions | None = None
) -> ImportReport:
    """Return what `import_bundle` would do if it skipped the unmatched, or raise its error."""
    workspace.check_import(bundle)
    with workspace.reading() as connection:
        target = _select_target(connection, workspace, name)
    return target.plan(bundle, replace(options or ImportOptions(), skip_unmatched=True))[1]


def import_bundle(
    workspace: Workspace,
    name: str,
    bundle: Bundle,
    options: ImportOptions | None = None,
    *,
    is_example: bool = False,
    previewed: ImportReport | None = None,
) -> ImportReport:
    """Add the bundle to the data set `name`, which is made if it is new.

    With `previewed`, nothing changes unless the import does just what that report said.
    """
    workspace.check_import(bundle)
    with workspace.writing() as connection:
        target = _select_target(connection, workspace, name)
        dataset, before = target.dataset, target.contents
        after, report = target.plan(bundle, options or ImportOptions())
        hashes = NameHashes(target.id_key).with_names(bundle.names).hashes
        if not report.changes:
            if hashes and dataset and not dataset.is_read_only:
                update_row(connection, schema.datasets, dataset.id, id_key=target.id_key)
                answers = {entry.record.key for entry in report.bundle.answers}
                add_to_earlier_import(connection, dataset.id, answers, hashes)
            return report
        if previewed and previewed.fingerprint != report.fingerprint:
            raise ConflictError(
                f"Nothing was saved: “{name.strip()}” has changed since the preview. "
                "Check what the files would change now, and save again."
            )
        if dataset and dataset.is_read_only:
            write_annotations(connection, dataset, Patch.between(before, after).annotations)
            return report
        if not dataset:
            pk = insert_row(
                connection,
                schema.datasets,
                workspace_pk=workspace.id,
                name=name.strip(),
                revision=0,
                is_example=is_example,
                is_published=is_example,
            )
            dataset = Dataset(workspace, pk, name.strip(), 0, is_example)
        update_row(connection, schema.datasets, dataset.id, id_key=target.id_key)
        write_import(connection, dataset, before, after, bundle.files, report.changes, hashes)
    return report


def write_import(
    connection: sa.Connection,
    dataset: Dataset,
    before: Contents,
    after: Contents,
    files: Sequence[str],
    changes: Sequence[str],
    name_hashes: Collection[str] = (),
) -> None:
    """Change the data set from `before` to `after`, in a way that can be undone."""
    Patch.between(before, after).apply(connection, dataset.id)
    reversal = Patch.between(after, before)
    record_import(connection, dataset.id, files, changes, reversal, name_hashes)
    if dataset.is_example and _adds_answers(dataset, before, after):  # they may be real students'
        update_row(connection, schema.datasets, dataset.id, is_published=False)


def record_import(
    connection: sa.Connection,
    dataset_pk: int,
    files: Sequence[str],
    changes: Sequence[str],
    reversal: Patch,
    name_hashes: Collection[str] = (),
) -> None:
    """List an import that has just been applied, with the patch that would undo it."""
    insert_row(
        connection,
        schema.imports,
        dataset_pk=dataset_pk,
        revision=note_changed_imports(connection, dataset_pk),
        created=time.time(),
        files=list(files),
        changes=list(changes),
        reversal=to_json(reversal),
        name_hashes=sorted(name_hashes),
    )


def note_changed_imports(connection: sa.Connection, dataset_pk: int) -> int:
    """Raise the revision and return it. It is noted, so that an earlier undo request is refused."""
    revision = next_revision(connection, dataset_pk)
    update_row(connection, schema.datasets, dataset_pk, imports_revision=revision)
    return revision


def list_imports(dataset: Dataset) -> list[PastImport]:
    """Return the data set's imports, newest first.

    A read-only data set shows none, since its owner's file names are private.
    """
    if dataset.is_read_only:
        return []
    columns = schema.imports.c
    query = sa.select(columns.id, columns.created, columns.files, columns.changes)
    with dataset.workspace.reading() as connection:
        rows = connection.execute(
            query.where(columns.dataset_pk == dataset.id).order_by(columns.id.desc())
        )
        return [PastImport(*row) for row in rows]


def has_added_answers(dataset: Dataset) -> bool:
    """Return whether any import but the data set's first has added answers."""
    changes = (change for past in list_imports(dataset)[:-1] for change in past.changes)
    return any(re.fullmatch(r"Added [0-9,]+ answers?\.", change) for change in changes)


def _select_target(connection: sa.Connection, workspace: Workspace, name: str) -> _Target:
    name = checked_name(name, "data set")
    dataset = next((d for d in select_datasets(connection, workspace) if d.name == name), None)
    return _Target(
        dataset,
        select_contents(connection, dataset),
        select_id_key(connection, workspace, dataset),
        dataset is not None and _has_graders(connection, dataset),
    )


def _has_graders(connection: sa.Connection, dataset: Dataset) -> bool:
    """Return whether a run was trained on the data set, or any grader has scored its answers."""
    questions = schema.questions
    in_dataset = questions.c.dataset_pk == dataset.id
    queries = (
        schema.runs.select().where(schema.runs.c.dataset_pk == dataset.id),
        schema.chosen_graders.join(questions).select().where(in_dataset),
        schema.proposals.join(schema.answers).join(questions).select().where(in_dataset),
    )
    return any(connection.scalar(sa.select(query.exists())) for query in queries)


def plan_import(
    dataset: Dataset | None,
    before: Contents,
    bundle: Bundle,
    options: ImportOptions,
    start: Contents | None = None,
    *,
    has_graders: bool = True,
) -> tuple[Contents, ImportReport]:
    """Return what the data set would hold, and the report. `start` is `before` with edits."""
    merged = merge(start or before, bundle, options, has_graders=has_graders)
    after, notes = merged.contents, merged.notes
    if merged.unmatched and not options.skip_unmatched:
        raise UnmatchedError(merged.unmatched)
    if not after.questions and not merged.unmatched:
        causes = "".join(f"\n{doubt}" for doubt in bundle.doubts)
        raise SagError(f"{', '.join(bundle.files)}: there are no rows to import.{causes}")
    patch = Patch.between(before, after)
    if dataset and dataset.is_read_only and (patch.questions or patch.answers):
        raise ReadOnlyError(dataset.name)
    notes += _inference_notes(before, patch.questions)
    if merged.clearable and not options.clear_empty:
        rows = plural(merged.clearable, "row")
        notes.append(f"Stored values are kept where a cell is empty, in {rows}.")
    marked = sorted(patch.annotations, key=lambda annotation: not annotation.spans)[:_PREVIEWED]
    samples = [(after.answers[annotation.answer_key], annotation) for annotation in marked]
    changes = describe(before, patch)
    is_public_example = dataset and dataset.is_example and dataset.is_published
    if dataset and is_public_example and _adds_answers(dataset, before, after):
        notes.append("With these answers in it, the example is hidden from a demo's visitors.")
    change = dataset and dataset.id, patch.digest(), Patch.between(after, before).digest()
    fingerprint = hashlib.sha256(json.dumps(change).encode()).hexdigest()
    questions = list(patch.questions)
    return after, ImportReport(
        changes, notes, questions, merged.unmatched, samples, fingerprint, bundle, merged.clearable
    )


def _inference_notes(before: Contents, changed: Sequence[Question]) -> list[str]:
    """Tell the user of each split that was drawn and each scale that was inferred."""
    notes = []
    inferred: dict[str, list[str]] = {}
    for question in changed:
        name = question.question_id
        old = before.questions.get(name, Question(""))
        if question.scale and question.scale_is_inferred and question.scale != old.scale:
            scale = f"{question.scale}, in place of {old.scale}," if old.scale else question.scale
            inferred.setdefault(str(scale), []).append(name)
        if question.split_is_drawn and not old.split_is_drawn:
            notes.append(f"Question {name} was split 8:1:1 into train, dev and test.")
    for scale, ids in inferred.items():
        shown = (f"“{name}”" if " " in name else name for name in ids[:8])
        listed = ", ".join(shown) + (f" and {len(ids) - 8} more" if len(ids) > 8 else "")
        notes.append(f"The scale {scale} was inferred from the scores of question {listed}.")
    return notes


def _adds_answers(dataset: Dataset, before: Contents, after: Contents) -> bool:
    """Return whether an import after the data set's very first one brings answers or texts."""
    texts = {key: answer.text for key, answer in before.answers.items()}
    return dataset.revision > 0 and any(texts.get(k) != a.text for k, a in after.answers.items())
