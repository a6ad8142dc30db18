"""Runs: their record, their predictions and their model folders."""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sag_core.errors import ReadOnlyError, SagError
from sag_core.progress import Epoch
from sag_core.records import Answer, AnswerKey, CallCost, NoScore, Prediction, Question
from sag_core.settings import TrainSettings
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.database.deletion import free_names, mark_deleted
from sag_core.store.database.reserve import release_reserve
from sag_core.store.datasets import (
    ANSWER_COLUMNS,
    Dataset,
    answer_from,
    select_datasets,
)
from sag_core.store.disk.folders import clean_up_folders, folder_size, mark_for_cleanup
from sag_core.store.handle import Workspace, any_row, checked_name, insert_row, not_found

TRUE_SCORES = ("score", "score2", "item_scores", "rater_scores")
"""The columns of an answer that each of its predictions has a copy of."""


@dataclass(frozen=True)
class ModelRecord:
    """What is stored about one model of a run: that of one question, or of one fold."""

    label: str
    question_ids: tuple[str, ...]
    abilities: frozenset[str]
    train_count: int
    dev_count: int
    chosen: dict[str, int | float | str]
    """What training chose, such as the epoch that was kept."""
    curve: tuple[Epoch, ...]
    justification_gaps: dict[str, float]
    """For each item, how far under the highest attention a word may be and still be selected."""
    notes: tuple[str, ...]
    seconds: float


@dataclass(frozen=True)
class RunRecord:
    """How a run was made, and what its grader can do. It is stored as JSON."""

    settings: TrainSettings
    questions: dict[str, Question]
    """The questions as they were at training, rubrics included."""
    models: tuple[ModelRecord, ...]
    cross_validated: tuple[str, ...]
    """The ids of the questions that had no test split."""
    versions: dict[str, str]
    notes: tuple[str, ...]
    scores_new_text: bool = True
    """False if the grader has only the predictions that are stored with the run."""
    call_cost: CallCost | None = None
    """None if the grader is cheap enough to be called without asking."""
    is_function: bool = False
    """Whether it was a Python function. Only the process that attached it `scores_new_text`."""
    proposes_for: tuple[str, ...] = ()
    """The questions whose ungraded answers have predictions that are stored with the run."""

    @property
    def abilities(self) -> frozenset[str]:
        """The abilities that all of its models have, and `new-text` if it `scores_new_text`.

        A function's run always has that one, so that the weights that it computed can be shown.
        """
        shared = frozenset.intersection(*(model.abilities for model in self.models))
        return shared | {"new-text"} if self.scores_new_text or self.is_function else shared


@dataclass(frozen=True)
class Run:
    """A stored run: a trained grader, with its record and the folder of its models."""

    dataset: Dataset
    id: int
    name: str
    created: float
    folder: Path
    record: RunRecord = field(compare=False, repr=False)
    is_read_only: bool = False
    """Whether it belongs to another workspace, which has published its data set."""
    uses_current_scores: bool = False
    """Whether its test answers are read with today's true scores, and not those at training."""

    @property
    def shareable(self) -> "Run":
        """A handle that is equal for all who may see the run. It has no annotations of theirs."""
        return replace(self, dataset=self.dataset.as_published) if self.is_read_only else self


@dataclass(frozen=True)
class Graded:
    """A test answer with its prediction. Its true scores are by default those at training."""

    answer: Answer
    prediction: Prediction
    model: int
    """The position in `RunRecord.models` of the model that scored it."""
    majority: float | None
    """The commonest training score of its question: the guess to beat."""
    id: int = 0


@dataclass(frozen=True)
class Unscored:
    """A test answer that the grader left for a person. No figure counts it."""

    answer: Answer
    prediction: NoScore
    model: int


def tested_answer(
    answer: Answer, result: Prediction | NoScore, model: int, majority: float | None
) -> Graded | Unscored:
    """Return a test answer with what the model of this number made of it."""
    if isinstance(result, Prediction):
        return Graded(answer, result, model, majority)
    return Unscored(answer, result, model)


def check_run_name(workspace: Workspace, name: str) -> str:
    """Return the name, trimmed. Raises SagError if it is invalid or taken."""
    name = checked_name(name, "run")
    runs = schema.runs.c
    with workspace.reading() as connection:  # a visitor's may be on a data set that is now hidden
        is_taken = any_row(connection, runs.workspace_pk == workspace.id, runs.name == name)
    if is_taken or name in run_names(workspace):
        raise SagError(f"There is already a run “{name}”. Choose another name, or delete it.")
    return name


def unused_run_name(dataset: Dataset, grader: str, also_taken: Collection[str] = ()) -> str:
    """Return a name such as “class bert 2” that no run has."""
    taken = {*run_names(dataset.workspace), *also_taken}
    names = (f"{dataset.name[:60]} {grader} {number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _readable(workspace: Workspace) -> sa.ColumnElement[bool]:
    runs = schema.runs.c
    return runs.workspace_pk.in_(workspace.readable_ids) & runs.deleted_at.is_(None)


def _own_and_newest_first(workspace: Workspace) -> list[sa.UnaryExpression[Any]]:
    return [(schema.runs.c.workspace_pk == workspace.id).desc(), schema.runs.c.id.desc()]


def run_names(workspace: Workspace) -> list[str]:
    """Return the names of the runs that the workspace can see, oldest first."""
    runs = schema.runs.c
    with workspace.reading() as connection:
        visible = [dataset.id for dataset in select_datasets(connection, workspace)]
        query = sa.select(runs.name).where(_readable(workspace), runs.dataset_pk.in_(visible))
        return list(connection.scalars(query.order_by(runs.id)))


def save_run(
    dataset: Dataset,
    name: str,
    record: RunRecord,
    trained_on: Sequence[dict[str, list[AnswerKey]]],
    graded: Sequence[Graded | Unscored],
    models: Path,
) -> Run:
    """Move the finished folder `models` into place and list the run, both or neither."""
    workspace = dataset.workspace
    folder = workspace.models_folder / uuid.uuid4().hex
    try:
        with workspace.writing() as connection:
            stored = _pks_by_text(connection, dataset)
            now = next(
                (d for d in select_datasets(connection, workspace) if d.id == dataset.id), None
            )
            keys = [(*g.answer.key, g.answer.text) for g in graded]
            if not now or not stored.keys() >= set(keys):
                raise SagError(f"Answers were removed from “{dataset.name}” during training.")
            run_pk = insert_row(
                connection,
                schema.runs,
                workspace_pk=workspace.id,
                dataset_pk=dataset.id,
                name=check_run_name(workspace, name),
                folder=folder.name,
                dataset_revision=now.revision,
                created=time.time(),
                record=to_json(record),
                trained_on=trained_on,
                disk_bytes=folder_size(models),
            )
            if rows := [
                _prediction_row(g, run_pk, stored[k]) for g, k in zip(graded, keys, strict=True)
            ]:
                connection.execute(schema.predictions.insert(), rows)
            mark_for_cleanup([folder])
            models.rename(folder)
    finally:
        clean_up_folders(workspace)
    return get_run(workspace, name)


def _pks_by_text(connection: sa.Connection, dataset: Dataset) -> dict[tuple[str, str, str], int]:
    """Return each answer's primary key, by its question's id, its own id and its text."""
    answers, questions = schema.answers.c, schema.questions.c
    query = (
        sa.select(questions.question_id, answers.answer_id, answers.text, answers.id)
        .join_from(schema.answers, schema.questions)
        .where(questions.dataset_pk == dataset.id)
    )
    return {(name, answer_id, text): pk for name, answer_id, text, pk in connection.execute(query)}


def _prediction_row(graded: Graded | Unscored, run_pk: int, answer_pk: int) -> dict[str, object]:
    return {
        "run_pk": run_pk,
        "answer_pk": answer_pk,
        "model": graded.model,
        "score": graded.answer.score,
        "score2": graded.answer.score2,
        "item_scores": graded.answer.item_scores,
        "rater_scores": graded.answer.rater_scores,
        "prediction": to_json(graded.prediction),
        "majority": graded.majority if isinstance(graded, Graded) else None,
    }


def _select_runs(workspace: Workspace, condition: sa.ColumnElement[bool]) -> list[Run]:
    runs = schema.runs.c
    columns = [column for column in runs if column is not runs.trained_on]  # which is large
    query = sa.select(*columns).where(_readable(workspace), condition)
    query = query.order_by(*_own_and_newest_first(workspace))
    with workspace.reading() as connection:
        datasets = {dataset.id: dataset for dataset in select_datasets(connection, workspace)}
        return [
            Run(
                datasets[row.dataset_pk],
                row.id,
                row.name,
                row.created,
                Workspace(workspace.home, row.workspace_pk).models_folder / row.folder,
                from_json(RunRecord, row.record),
                row.workspace_pk != workspace.id,
            )
            for row in connection.execute(query)
            if row.dataset_pk in datasets
        ]


def every_run(workspace: Workspace) -> list[Run]:
    """Return the runs that the workspace can see: its own first, and then newest first."""
    return _select_runs(workspace, sa.true())


def run_by_id(workspace: Workspace, run_id: int) -> Run | None:
    return next(iter(_select_runs(workspace, schema.runs.c.id == run_id)), None)


def list_runs(dataset: Dataset) -> list[Run]:
    """Return the data set's runs, newest first."""
    return _select_runs(dataset.workspace, schema.runs.c.dataset_pk == dataset.id)


def run_ids(dataset: Dataset) -> dict[str, int]:
    """Return the ids of `list_runs` by name, without reading their records, which is slow.

    A visitor's own come first, and win a shared name.
    """
    runs, workspace = schema.runs.c, dataset.workspace
    query = sa.select(runs.name, runs.id).where(_readable(workspace), runs.dataset_pk == dataset.id)
    ids: dict[str, int] = {}
    with workspace.reading() as connection:
        for name, pk in connection.execute(query.order_by(*_own_and_newest_first(workspace))):
            ids.setdefault(name, pk)
    return ids


def get_run(workspace: Workspace, name: str) -> Run:
    """Return the named run. If there is none, the error lists the names that there are."""
    if runs := _select_runs(workspace, schema.runs.c.name == name.strip()):
        return runs[0]
    raise not_found("run", name, run_names(workspace))


def delete_run(run: Run) -> None:
    """Move it to the trash, and stop its jobs. The scores that it gave on the Grade page stay."""
    if run.is_read_only:
        raise ReadOnlyError(run.name)
    workspace, jobs = run.dataset.workspace, schema.jobs
    release_reserve(workspace.home)
    with workspace.writing() as connection:
        mark_deleted(connection, schema.runs, run.id)
        free_names(connection, schema.runs, schema.runs.c.id == run.id)
        of_workspace = connection.execute(jobs.select().where(jobs.c.workspace_pk == workspace.id))
        of_run = [job.id for job in of_workspace if job.payload.get("run_id") == run.id]
        connection.execute(jobs.delete().where(jobs.c.id.in_(of_run)))


def load_trained_on(run: Run) -> list[dict[str, list[AnswerKey]]]:
    """Return the keys of each model's `train` and `dev` answers."""
    with run.dataset.workspace.reading() as connection:
        stored = connection.scalar(
            sa.select(schema.runs.c.trained_on).where(schema.runs.c.id == run.id)
        )
    return from_json(list[dict[str, list[AnswerKey]]], stored)


def training_keys(run: Run) -> set[AnswerKey]:
    """Return the keys of the train and dev answers of all the run's models."""
    return {key for model in load_trained_on(run) for part in model.values() for key in part}


def load_graded(run: Run, question_ids: Collection[str] | None = None) -> list[Graded]:
    """Return the run's test answers that got a score, in the order of their import."""
    return [found for found in load_tested(run, question_ids) if isinstance(found, Graded)]


def load_unscored(run: Run, question_ids: Collection[str] | None = None) -> list[Unscored]:
    """Return the run's test answers that got no score, in the order of their import."""
    return [found for found in load_tested(run, question_ids) if isinstance(found, Unscored)]


def load_tested(
    run: Run, question_ids: Collection[str] | None = None, answer_id: str | None = None
) -> list[Graded | Unscored]:
    """Return the run's test answers, with or without a score, in the order of their import."""
    if answer_id is not None:
        return _select_tested(run, question_ids, answer_id)
    if question_ids is not None and not run.record.questions.keys() <= set(question_ids):
        return list(_last_tested(run, frozenset(question_ids), _last_change(run)))
    return list(_last_tested(run, None, _last_change(run)))


def _last_change(run: Run) -> tuple[object, ...]:
    """Return a value that changes with the run's predictions or answers, however old the handle."""
    runs = schema.runs.c
    query = sa.select(runs.created, schema.datasets.c.revision).where(
        runs.id == run.id, runs.dataset_pk == schema.datasets.c.id
    )
    with run.dataset.workspace.reading() as connection:
        return tuple(connection.execute(query).first() or ())


@lru_cache(maxsize=2)
def _last_tested(
    run: Run, question_ids: frozenset[str] | None, last_change: object
) -> list[Graded | Unscored]:
    """Return the test answers, read once for all the figures of a page or a command."""
    return _select_tested(run, question_ids)


def _select_tested(
    run: Run, question_ids: Collection[str] | None, answer_id: str | None = None
) -> list[Graded | Unscored]:
    table = schema.predictions
    then = {} if run.uses_current_scores else {name: table.c[name] for name in TRUE_SCORES}
    columns = [then.get(column.name, column) for column in ANSWER_COLUMNS]
    query = (
        sa.select(table.c.id, table.c.model, table.c.majority, table.c.prediction, *columns)
        .select_from(table.join(schema.answers).join(schema.questions))
        .where(table.c.run_pk == run.id)
        .order_by(schema.answers.c.id)
    )
    if question_ids is not None:
        query = query.where(schema.questions.c.question_id.in_(list(question_ids)))
    if answer_id is not None:
        query = query.where(schema.answers.c.answer_id == answer_id)
    with run.dataset.workspace.reading() as connection:
        return [
            Graded(answer_from(cells), from_json(Prediction, prediction), model, majority, pk)
            if "score" in prediction
            else Unscored(answer_from(cells), from_json(NoScore, prediction), model)
            for pk, model, majority, prediction, *cells in connection.execute(query)
        ]
