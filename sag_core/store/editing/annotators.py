"""What each annotator has stored: listing it, moving it to the trash, and erasing it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from sag_core.common.grouping import grouped
from sag_core.errors import ConflictError
from sag_core.records import Annotation, AnswerKey
from sag_core.store.contents.annotations import (
    erase_annotations,
    is_erasable,
    remove_annotations,
    select_writable_annotations,
)
from sag_core.store.contents.changes import ANNOTATOR, Patch, without_ticked_words
from sag_core.store.contents.drafts import Draft, select_drafts
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, select_answers, select_datasets
from sag_core.store.deleting.deleted_records import DeletedRecords, trash_annotations
from sag_core.store.handle import update_row
from sag_core.wording import plural, shortened

_CHANGED = "Nothing was deleted: those annotations have changed since you saw them."


@dataclass(frozen=True)
class Work:
    """One annotator's annotations and drafts, as far as the handle may change them."""

    annotator: str
    annotations: list[Annotation] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)

    @property
    def answer_keys(self) -> list[AnswerKey]:
        keys = [a.answer_key for a in self.annotations] + [d.answer_key for d in self.drafts]
        return list(dict.fromkeys(keys))

    def on_answer(self, key: AnswerKey) -> "Work":
        """Return the part of it that is on one answer."""
        return Work(
            self.annotator,
            [annotation for annotation in self.annotations if annotation.answer_key == key],
            [draft for draft in self.drafts if draft.answer_key == key],
        )

    def describe(self) -> str:
        """Return how much it is in words, such as "3 annotations and 1 draft"."""
        counts = {"annotation": len(self.annotations), "draft": len(self.drafts)}
        return " and ".join(plural(count, noun) for noun, count in counts.items() if count)


def _select_work(
    connection: sa.Connection, dataset: Dataset, annotator: str | None = None
) -> list[Work]:
    table = schema.annotation_drafts
    is_wanted = sa.true() if annotator is None else table.c.annotator == annotator
    writable = select_writable_annotations(connection, dataset, annotator)
    annotations = grouped(writable, lambda annotation: annotation.annotator)
    drafts = grouped(select_drafts(connection, dataset, is_wanted), lambda draft: draft.annotator)
    return [Work(name, annotations[name], drafts[name]) for name in sorted({*annotations, *drafts})]


def list_annotators(dataset: Dataset) -> list[Work]:
    """Return each annotator's work, by name."""
    with dataset.workspace.reading() as connection:
        return _select_work(connection, dataset)


def load_work(dataset: Dataset, annotator: str) -> Work:
    with dataset.workspace.reading() as connection:
        return next(iter(_select_work(connection, dataset, annotator)), Work(annotator))


def delete_work(dataset: Dataset, seen: Work, answer_key: AnswerKey | None = None) -> None:
    """Move an annotator's work to the trash: all of it, or that on one answer.

    Raises `ConflictError` if what would go differs from `seen`.
    """
    with dataset.workspace.writing() as connection:
        dataset.check_exists(connection)
        work = next(iter(_select_work(connection, dataset, seen.annotator)), Work(seen.annotator))
        name = seen.annotator
        if answer_key:
            work, seen = work.on_answer(answer_key), seen.on_answer(answer_key)
            name += f" on answer {shortened(answer_key[1], 40)}"
        if work != seen or not work.answer_keys:
            raise ConflictError(_CHANGED)
        _move_to_trash(connection, dataset, f"{name}: {work.describe()}", [work])


def delete_private_annotations(dataset: Dataset) -> None:
    """Move the handle's annotations and drafts on a read-only data set to the trash."""
    with dataset.workspace.writing() as connection:
        now = {d.id: d.private_revision for d in select_datasets(connection, dataset.workspace)}
        if not dataset.private_revision or now.get(dataset.id) != dataset.private_revision:
            raise ConflictError(_CHANGED)
        _move_to_trash(connection, dataset, "My annotations", _select_work(connection, dataset))


def _move_to_trash(
    connection: sa.Connection, dataset: Dataset, name: str, works: Sequence[Work]
) -> None:
    annotations = [annotation for work in works for annotation in work.annotations]
    drafts = [draft for work in works for draft in work.drafts]
    trash_annotations(connection, dataset, name, annotations, drafts)
    marked = [(key, work.annotator) for work in works for key in work.answer_keys]
    remove_annotations(connection, dataset, marked)


def remove_annotator(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    """Remove every copy of an annotator's marks that the handle reaches. A wipe has to follow."""
    erase_annotations(connection, dataset, annotator)
    _remove_from_trash(connection, dataset, annotator)
    if not dataset.is_read_only:
        _remove_from_imports(connection, dataset, annotator)
        if annotator == ANNOTATOR:
            ticked = (answer for answer in select_answers(connection, dataset.id) if answer.ticks)
            Patch(answers=tuple(map(without_ticked_words, ticked))).apply(connection, dataset.id)


def _remove_from_imports(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    """Remove the annotator's marks from what imports keep for their undo.

    An import that replaced their marks holds the old ones, which an undo would bring back.
    """
    table = schema.imports
    for row in connection.execute(table.select().where(table.c.dataset_pk == dataset.id)).all():
        reversal = from_json(Patch, row.reversal)
        if (rest := reversal.without_annotator(annotator)) != reversal:
            files = [_without_name(file, annotator) for file in row.files]
            update_row(connection, table, row.id, reversal=to_json(rest), files=files)


def _remove_from_trash(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    table = schema.deleted_records
    query = table.select().where(table.c.dataset_pk == dataset.id, is_erasable(table, dataset))
    for row in connection.execute(query).all():
        records = from_json(DeletedRecords, row.content)
        rest = replace(
            records,
            patch=records.patch.without_annotator(annotator),
            reversal=records.reversal.without_annotator(annotator),
            drafts=tuple(draft for draft in records.drafts if draft.annotator != annotator),
        )
        if rest == records:
            continue
        if rest.patch == Patch() and not rest.drafts:
            connection.execute(table.delete().where(table.c.id == row.id))
            continue
        rest = replace(rest, files=tuple(_without_name(file, annotator) for file in rest.files))
        name = shortened(", ".join(rest.files), 100) or row.name
        update_row(connection, table, row.id, name=name, content=to_json(rest))


def _without_name(file_name: str, annotator: str) -> str:
    """Return the file's name with the annotator's erased, as tools name files after them."""
    whole_word = rf"(?<![^\W_]){re.escape(annotator)}(?![^\W_])"
    return re.sub(whole_word, "(erased)", file_name, flags=re.IGNORECASE)
