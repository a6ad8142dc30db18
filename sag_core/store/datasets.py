"""Reading, publishing and deleting data sets."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import sqlalchemy as sa

from sag_core.errors import ConflictError, ReadOnlyError
from sag_core.records import Annotation, Answer, AnswerKey, Question, Span, Tick
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json
from sag_core.store.database.deletion import free_names, mark_deleted
from sag_core.store.database.reserve import release_reserve
from sag_core.store.disk.folders import mark_for_cleanup
from sag_core.store.handle import Workspace, any_row, not_found, update_row

_ANSWER_FIELDS = [field.name for field in fields(Answer)]
ANSWER_COLUMNS = [schema.questions.c.question_id, *schema.answers.c[*_ANSWER_FIELDS[1:]]]
"""The column of each of an answer's fields."""


@dataclass(frozen=True)
class Dataset:
    """A handle to a stored data set, as it was when the handle was read."""

    workspace: Workspace
    id: int
    name: str
    revision: int
    """Rises with every change, so a handle is also a cache key."""
    is_example: bool
    is_read_only: bool = False
    """Whether another workspace has published it. Annotations on it are then kept privately."""
    private_revision: int = 0
    """Rises with the handle's private annotations; 0 while it has none."""
    is_published: bool = False
    """Whether a demo's visitors see it."""
    uid: str = ""
    """What later classes know it by. Unlike its id and name, it outlasts a backup and the trash."""

    @contextmanager
    def changing(self) -> Iterator[sa.Connection]:
        """Open a transaction that may change the data set. It fails if that has been deleted."""
        if self.is_read_only:
            raise ReadOnlyError(self.name)
        with self.workspace.writing() as connection:
            self.check_exists(connection)
            yield connection

    def check_exists(self, connection: sa.Connection) -> None:
        """Raise a ConflictError if the data set has been deleted."""
        columns = schema.datasets.c
        if not any_row(connection, columns.id == self.id, columns.deleted_at.is_(None)):
            raise ConflictError(f"Nothing changed: the data set “{self.name}” has been deleted.")

    @property
    def as_published(self) -> "Dataset":
        """A read-only data set as everyone sees it, with no private annotations."""
        return replace(self, workspace=self.workspace.anonymous, private_revision=0)

    @property
    def shareable(self) -> "Dataset":
        """A handle that is equal for all who see the same, so that they share caches."""
        return self.as_published if self.is_read_only and not self.private_revision else self


@dataclass(frozen=True)
class QuestionCounts:
    """How many answers a question has, in all and of each kind."""

    answers: int = 0
    graded: int = 0
    test: int = 0
    annotated: int = 0
    reviewed: int = 0
    """Those that a person scored in the app."""

    @property
    def is_marked_here(self) -> bool:
        """Whether some answers came without a score, or were given one in the app."""
        return self.graded < self.answers or self.reviewed > 0


def select_datasets(connection: sa.Connection, workspace: Workspace) -> list[Dataset]:
    """Return the data sets that the workspace sees, the read-only ones first.

    One of the workspace's own hides a read-only one of the same name.
    """
    table = schema.datasets
    query = table.select().where(
        table.c.workspace_pk.in_(workspace.readable_ids), table.c.deleted_at.is_(None)
    )
    private = {}
    if workspace != workspace.operators:
        # A study's participants could otherwise look up the true scores.
        in_a_study = (
            sa.select(schema.studies.c.dataset_pk)
            .join(schema.participants)
            .where(schema.participants.c.token.is_not(None), schema.studies.c.deleted_at.is_(None))
        )
        is_public = table.c.is_published & table.c.id.not_in(in_a_study)
        query = query.where((table.c.workspace_pk == workspace.id) | is_public)
        private = _private_revisions(connection, workspace)
    by_name = {
        row.name: Dataset(
            workspace,
            row.id,
            row.name,
            row.revision,
            row.is_example,
            row.workspace_pk != workspace.id,
            private.get(row.id, 0),
            row.is_published,
            row.uid,
        )
        for row in connection.execute(
            query.order_by(table.c.workspace_pk == workspace.id, table.c.id)
        )
    }
    return list(by_name.values())


def _private_revisions(connection: sa.Connection, workspace: Workspace) -> dict[int, int]:
    marks = schema.private_annotations
    query = (
        sa.select(schema.questions.c.dataset_pk, schema.workspaces.c.private_revision)
        .select_from(marks.join(schema.answers).join(schema.questions))
        .join(schema.workspaces, schema.workspaces.c.id == marks.c.workspace_pk)
        .where(marks.c.workspace_pk == workspace.id)
    )
    return {row[0]: row[1] for row in connection.execute(query.distinct())}


def list_datasets(workspace: Workspace) -> list[Dataset]:
    with workspace.reading() as connection:
        return select_datasets(connection, workspace)


def get_dataset(workspace: Workspace, name: str) -> Dataset:
    """Return the data set of this name, or raise a SagError that lists the others."""
    known = {dataset.name: dataset for dataset in list_datasets(workspace)}
    if name.strip() not in known:
        raise not_found("data set", name, list(known))
    return known[name.strip()]


def next_revision(connection: sa.Connection, dataset_pk: int) -> int:
    """Raise the data set's revision by one, and return it."""
    table = schema.datasets
    raised = table.update().where(table.c.id == dataset_pk).values(revision=table.c.revision + 1)
    return int(connection.execute(raised.returning(table.c.revision)).scalar_one())


def publish_dataset(dataset: Dataset, is_published: bool = True) -> None:
    """Show it, with its runs, to a demo's visitors, or hide it again."""
    with dataset.changing() as connection:
        update_row(connection, schema.datasets, dataset.id, is_published=is_published)


def delete_dataset(dataset: Dataset) -> None:
    """Move it to the trash with its annotations, runs and studies, and stop its jobs."""
    runs, jobs = schema.runs, schema.jobs
    release_reserve(dataset.workspace.home)
    with dataset.changing() as connection:
        mark_deleted(connection, schema.datasets, dataset.id)
        free_names(connection, schema.datasets, schema.datasets.c.id == dataset.id)
        own_runs = runs.c.dataset_pk == dataset.id, runs.c.workspace_pk == dataset.workspace.id
        free_names(connection, runs, *own_runs)
        connection.execute(jobs.delete().where(jobs.c.dataset_pk == dataset.id))


def remove_runs(
    connection: sa.Connection, workspace: Workspace, *which: sa.ColumnElement[bool]
) -> set[Workspace]:
    """Remove runs for good, and return their workspaces, for `clean_up_folders`.

    There may be several, as visitors can have runs on a published data set.
    """
    runs = schema.runs
    removal = runs.delete().where(*which)
    removed = connection.execute(removal.returning(runs.c.workspace_pk, runs.c.folder))
    owned = [(Workspace(workspace.home, pk), folder) for pk, folder in removed]
    mark_for_cleanup(owner.models_folder / folder for owner, folder in owned)
    return {owner for owner, _ in owned}


def select_questions(connection: sa.Connection, dataset_pk: int) -> dict[str, Question]:
    table = schema.questions
    query = table.select().where(table.c.dataset_pk == dataset_pk).order_by(table.c.id)
    return {
        row.question_id: from_json(Question, row.definition) for row in connection.execute(query)
    }


def _in_questions(dataset_pk: int, question_ids: Collection[str] | None) -> sa.ColumnElement[bool]:
    of_dataset = schema.questions.c.dataset_pk == dataset_pk
    if question_ids is None:
        return of_dataset
    return of_dataset & schema.questions.c.question_id.in_(list(question_ids))


def answer_from(cells: Sequence[Any]) -> Answer:
    """Return the answer in a row of `ANSWER_COLUMNS`. Reading its cells by name would be slow."""
    values = dict(zip(_ANSWER_FIELDS, cells, strict=True))
    values["word_ends"] = tuple(values["word_ends"])
    values["ticks"] = tuple(from_json(Tick, tick) for tick in values["ticks"])
    return Answer(**values)


def select_answers(
    connection: sa.Connection, dataset_pk: int, question_ids: Collection[str] | None = None
) -> list[Answer]:
    query = (
        sa.select(*ANSWER_COLUMNS)
        .join_from(schema.answers, schema.questions)
        .where(_in_questions(dataset_pk, question_ids))
        .order_by(schema.answers.c.id)
    )
    return [answer_from(row) for row in connection.execute(query)]


def select_annotations(
    connection: sa.Connection, dataset: Dataset, question_ids: Collection[str] | None = None
) -> list[Annotation]:
    """Return the annotations that the handle sees, on these questions or on all."""
    return select_annotations_where(
        connection, dataset, lambda _table: _in_questions(dataset.id, question_ids)
    )


def select_annotations_where(
    connection: sa.Connection,
    dataset: Dataset,
    condition: Callable[[sa.Table], sa.ColumnElement[bool]],
) -> list[Annotation]:
    """Return the annotations that the handle sees. A private one hides its annotator's other."""
    found = select_annotations_in(connection, schema.annotations, condition(schema.annotations))
    if dataset.is_read_only:
        private = schema.private_annotations
        is_visible = private.c.workspace_pk == dataset.workspace.id
        found += select_annotations_in(connection, private, condition(private), is_visible)
    return list({(a.answer_key, a.annotator): a for a in found}.values())


def select_annotations_in(
    connection: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]
) -> list[Annotation]:
    """Return the annotations in `table`, the shared or the private one, oldest first."""
    query = (
        sa.select(schema.questions.c.question_id, schema.answers.c.answer_id, table)
        .select_from(table.join(schema.answers).join(schema.questions))
        .where(*conditions)
        .order_by(table.c.id)
    )
    found = []
    for row in connection.execute(query):
        key = row.question_id, row.answer_id, row.annotator
        spans = tuple(Span(**span) for span in row.spans)
        found.append(Annotation(*key, spans, row.score, row.source))
    return found


def load_questions(dataset: Dataset) -> dict[str, Question]:
    with dataset.workspace.reading() as connection:
        return select_questions(connection, dataset.id)


def load_answers(dataset: Dataset, question_ids: Collection[str] | None = None) -> list[Answer]:
    """Return the answers to these questions, or to all, in the order of their import."""
    with dataset.workspace.reading() as connection:
        return select_answers(connection, dataset.id, question_ids)


def load_annotations(
    dataset: Dataset, question_ids: Collection[str] | None = None
) -> list[Annotation]:
    """Return the annotations that the handle sees, on these questions or on all."""
    with dataset.workspace.reading() as connection:
        return select_annotations(connection, dataset, question_ids)


def load_annotators_scores(dataset: Dataset) -> dict[AnswerKey, dict[str, float]]:
    """Return the scores that people gave with their annotations, by answer and by annotator."""
    with dataset.workspace.reading() as connection:
        annotations = select_annotations_where(
            connection,
            dataset,
            lambda table: _in_questions(dataset.id, None) & table.c.score.is_not(None),
        )
    scores: dict[AnswerKey, dict[str, float]] = {}
    for one in annotations:
        if one.source == "human" and one.score is not None:
            scores.setdefault(one.answer_key, {})[one.annotator] = one.score
    return scores


def count_answers(dataset: Dataset) -> dict[str, QuestionCounts]:
    """Return the counts of each question, by its id."""
    answers = schema.answers.c
    is_annotated = sa.exists().where(schema.annotations.c.answer_pk == answers.id)
    private = schema.private_annotations.c
    is_marked_privately = sa.exists().where(
        private.workspace_pk == dataset.workspace.id, private.answer_pk == answers.id
    )
    query = (
        sa.select(
            schema.questions.c.question_id,
            sa.func.count(answers.id),
            sa.func.count(answers.score),
            sa.func.count(answers.score).filter(answers.split == "test"),
            sa.func.count(answers.id).filter(is_annotated | is_marked_privately),
            sa.func.count(answers.id).filter(answers.is_reviewed),
        )
        .select_from(schema.questions.outerjoin(schema.answers))
        .where(schema.questions.c.dataset_pk == dataset.id)
        .group_by(schema.questions.c.id)
        .order_by(schema.questions.c.id)
    )
    with dataset.workspace.reading() as connection:
        return {row[0]: QuestionCounts(*row[1:]) for row in connection.execute(query)}
