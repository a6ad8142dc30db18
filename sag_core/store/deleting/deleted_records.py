"""Deleted annotations and undone imports, as they wait in the trash."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from sag_core.errors import ConflictError
from sag_core.records import Annotation, Answer, AnswerKey
from sag_core.store.contents.annotations import select_writable_annotations, write_annotations
from sag_core.store.contents.changes import Patch, answer_pks, select_contents
from sag_core.store.contents.drafts import Draft, insert_draft, select_drafts
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.database.deletion import note_deletion, set_aside_for, set_aside_kind
from sag_core.store.datasets import Dataset, next_revision, select_answers
from sag_core.store.deleting.set_aside import SetAsideRows, put_back
from sag_core.store.handle import insert_row, update_row
from sag_core.store.imports import record_import
from sag_core.store.merging.merge import annotation_key
from sag_core.wording import plural

_table = schema.deleted_records


@dataclass(frozen=True)
class DeletedRecords:
    """The content of a trash item that is no row of its own: annotations, or an undone import."""

    patch: Patch
    """What restoring it writes."""
    reversal: Patch
    """The state that the deletion left. Restoring needs it to hold, so it overwrites nothing."""
    files: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """With `files`, how an undone import is listed once it is back."""
    checksums: tuple[tuple[AnswerKey, int], ...] = ()
    """A CRC of each text that its annotations point into, as an answer's id can be reused."""
    drafts: tuple[Draft, ...] = ()
    name_hashes: tuple[str, ...] = ()
    """What an undone import kept of the names that it left out."""
    rows: SetAsideRows = field(default_factory=SetAsideRows)
    """What hung on the answers that an undo removed, such as their graders' scores."""


def trash_records(
    connection: sa.Connection,
    dataset: Dataset,
    kind: str,
    name: str,
    records: DeletedRecords,
) -> None:
    """List "annotations" or an "import" in the trash, in the transaction that deletes them."""
    marked = {annotation.answer_key for annotation in records.patch.annotations}
    marked |= {draft.answer_key for draft in records.drafts}
    answers = select_answers(connection, dataset.id, {question_id for question_id, _ in marked})
    checksums = tuple((a.key, _checksum(a)) for a in answers if a.key in marked)
    _insert(connection, dataset, kind, name, replace(records, checksums=checksums))
    note_deletion(connection, dataset.workspace.id)


def keep_for_restoring(
    connection: sa.Connection,
    dataset: Dataset,
    table: sa.Table,
    pk: int,
    answers: Sequence[Answer],
    rows: SetAsideRows,
) -> None:
    """Note that a deleted run or study needs these answers back, and then these rows."""
    checksums = tuple((answer.key, _checksum(answer)) for answer in answers)
    records = DeletedRecords(Patch(), Patch(), checksums=checksums, rows=rows)
    _insert(connection, dataset, set_aside_kind(table, pk), "", records)


def restore_kept_rows(
    connection: sa.Connection, dataset: Dataset, table: sa.Table, pk: int, name: str
) -> None:
    """Give a deleted run or study what undos took from it, or raise if its answers are missing."""
    removal = _table.delete().where(set_aside_for(table, pk)).returning(_table.c.content)
    if not (kept := [from_json(DeletedRecords, row) for row in connection.scalars(removal)]):
        return
    present = {(answer.key, _checksum(answer)) for answer in select_answers(connection, dataset.id)}
    if missing := {needed for records in kept for needed in records.checksums} - present:
        raise ConflictError(
            f"“{name}” needs {plural(len(missing), 'answer')} that an undo removed from "
            f"“{dataset.name}”. Restore that import first, or import the same answers again."
        )
    for records in kept:
        put_back(connection, dataset, records.rows)
    # It now counts as later than the import that brought them back, which guards it from an undo.
    update_row(connection, table, pk, dataset_revision=next_revision(connection, dataset.id))


def _insert(
    connection: sa.Connection, dataset: Dataset, kind: str, name: str, records: DeletedRecords
) -> None:
    insert_row(
        connection,
        _table,
        workspace_pk=dataset.workspace.id,
        dataset_pk=dataset.id,
        kind=kind,
        name=name,
        deleted_at=time.time(),
        content=to_json(records),
    )


def _checksum(answer: Answer) -> int:
    return zlib.crc32(answer.text.encode())


def trash_annotations(
    connection: sa.Connection,
    dataset: Dataset,
    name: str,
    annotations: Sequence[Annotation],
    drafts: Sequence[Draft],
) -> None:
    """List annotations in the trash under `name`, in the transaction that deletes their rows."""
    patch = Patch(annotations=tuple(annotations))
    reversal = Patch(removed_annotations=tuple(map(annotation_key, annotations)))
    records = DeletedRecords(patch, reversal, drafts=tuple(drafts))
    trash_records(connection, dataset, "annotations", name, records)


def restore_records(connection: sa.Connection, dataset: Dataset, pk: int) -> None:
    """Write the records back, unless that would overwrite something made since."""
    row = connection.execute(_table.select().where(_table.c.id == pk)).one()
    records = from_json(DeletedRecords, row.content)
    patch, now = records.patch, select_contents(connection, dataset)
    now.annotations = {
        annotation_key(a): a for a in select_writable_annotations(connection, dataset)
    }
    has_same_texts = all(
        key in now.answers and _checksum(now.answers[key]) == checksum
        for key, checksum in records.checksums
    )
    drafted = {(draft.answer_key, draft.annotator) for draft in select_drafts(connection, dataset)}
    is_free = records.reversal.is_applied_to(now) and drafted.isdisjoint(
        (draft.answer_key, draft.annotator) for draft in records.drafts
    )
    if not (has_same_texts and is_free and patch.fits(now)):
        raise ConflictError(
            f"“{row.name}” was not restored: what it would change in “{dataset.name}” has been "
            "changed or removed since."
        )
    connection.execute(_table.delete().where(_table.c.id == pk))
    pks = answer_pks(connection, dataset.id)
    for draft in records.drafts:
        insert_draft(connection, dataset, pks[draft.answer_key], draft)
    if row.kind == "import":
        _restore_import(connection, dataset, records)
    else:
        write_annotations(connection, dataset, patch.annotations)


def _restore_import(connection: sa.Connection, dataset: Dataset, records: DeletedRecords) -> None:
    records.patch.apply(connection, dataset.id)
    record_import(
        connection,
        dataset.id,
        records.files,
        records.changes,
        records.reversal,
        records.name_hashes,
    )
    # An audit must date from this import for the next undo to find it, and not pass for current.
    for audit in records.rows.by_table.get(schema.audits.name, []):
        audit["content"]["revision"] = next_revision(connection, dataset.id) - 1
    put_back(connection, dataset, records.rows)
