"""The state of every job. Which one is next is up to the queue, in `sag_core.jobs.queue`."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

from sag_core.progress import Epoch
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json
from sag_core.store.database.engine import open_engine
from sag_core.store.database.failures import is_disk_full
from sag_core.store.datasets import Dataset
from sag_core.store.handle import Workspace
from sag_core.store.visitor import workspace_by_id

State = Literal["queued", "running", "done", "failed", "cancelled"]
_SECONDS_UNTIL_STALLED = 10
_jobs = schema.jobs


@dataclass(frozen=True)
class Job:
    """A task for the worker, such as a training, with its progress when it was read."""

    workspace: Workspace
    id: int
    dataset_id: int
    kind: str
    title: str
    payload: dict[str, Any]
    in_background: bool
    """Whether nobody is waiting for it. It then gives way to any job that somebody waits for."""
    state: State
    fraction: float
    message: str
    """The step that it is at, or why it failed."""
    curve: list[Epoch]
    cancel_requested: bool
    interruptions: int
    created: float
    heartbeat: float
    attempt: int
    """Rises each time that a worker takes it, so that one which lost it can change nothing."""
    open_parts: int
    """How many of its models no worker has begun."""

    @property
    def is_active(self) -> bool:
        return self.state in schema.ACTIVE_STATES


def _of_workspace(workspace: Workspace) -> sa.ColumnElement[bool]:
    return _jobs.c.workspace_pk == workspace.id


def _select(workspace: Workspace, *conditions: sa.ColumnElement[bool]) -> list[Job]:
    query = _jobs.select().where(_of_workspace(workspace), *conditions).order_by(_jobs.c.id)
    with workspace.reading() as connection:
        return [_job_from(row, workspace) for row in connection.execute(query)]


def _job_from(row: sa.Row[Any], workspace: Workspace) -> Job:
    values = row._asdict()
    del values["workspace_pk"]
    values |= {"message": _message(row, workspace), "curve": from_json(list[Epoch], row.curve)}
    return Job(workspace, dataset_id=values.pop("dataset_pk"), **values)


def _message(row: sa.Row[Any], workspace: Workspace) -> str:
    """Return the job's message or, if its heartbeat has stopped, the likely cause.

    A job that cannot write cannot report that itself.
    """
    if row.state != "running" or time.time() - row.heartbeat < _SECONDS_UNTIL_STALLED:
        return str(row.message)
    if is_disk_full(workspace.home):
        return "paused, because the disk is full"
    return "waiting for its worker, or for another change to the store to finish"


def list_jobs(dataset: Dataset) -> list[Job]:
    """Return the data set's jobs, oldest first."""
    return _select(dataset.workspace, _jobs.c.dataset_pk == dataset.id)


def find_unfinished(dataset: Dataset, kind: str, fits: Callable[[Job], bool]) -> Job | None:
    """Return the newest job of this kind that `fits`, and is active, failed or cancelled."""
    is_wanted = _jobs.c.dataset_pk == dataset.id, _jobs.c.kind == kind, _jobs.c.state != "done"
    return next(filter(fits, reversed(_select(dataset.workspace, *is_wanted))), None)


def active_jobs(workspace: Workspace) -> list[Job]:
    """Return the workspace's queued and running jobs, oldest first."""
    return _select(workspace, _jobs.c.state.in_(schema.ACTIVE_STATES))


def all_active_jobs(home: Path) -> list[Job]:
    """Return the queued and running jobs of every workspace, for the worker."""
    query = (
        sa.select(_jobs.c.workspace_pk).where(_jobs.c.state.in_(schema.ACTIVE_STATES)).distinct()
    )
    with open_engine(home).connect() as connection:
        workspace_ids = connection.scalars(query).all()
    workspaces = filter(None, (workspace_by_id(home, pk) for pk in workspace_ids))
    return [job for workspace in workspaces for job in active_jobs(workspace)]


def get_job(workspace: Workspace, job_id: int) -> Job | None:
    return next(iter(_select(workspace, _jobs.c.id == job_id)), None)


def add_job(
    dataset: Dataset,
    kind: str,
    title: str,
    payload: dict[str, Any],
    in_background: bool,
    enqueue: Callable[[Job], None],
) -> Job:
    """Store a job as queued, if `enqueue` succeeds. Raises a QuotaError if there are too many."""
    with dataset.workspace.writing() as connection:
        dataset.check_exists(connection)
        dataset.workspace.check_queue(connection)
        insert = _jobs.insert().values(
            workspace_pk=dataset.workspace.id,
            dataset_pk=dataset.id,
            kind=kind,
            title=title,
            payload=payload,
            in_background=in_background,
            state="queued",
            fraction=0.0,
            message="",
            curve=[],
            cancel_requested=False,
            interruptions=0,
            created=time.time(),
            heartbeat=time.time(),
        )
        job = _job_from(connection.execute(insert.returning(_jobs)).one(), dataset.workspace)
        enqueue(job)
    return job


def take_job(job: Job) -> Job | None:
    """Return the job as now running, unless another worker was first."""
    changes: dict[str, Any] = {"state": "running", "message": "starting"}
    changes["attempt"] = job.attempt + 1
    return replace(job, **changes) if update_job(job, only_if="queued", **changes) else None


def requeue_job(job: Job, enqueue: Callable[[Job], None]) -> bool:
    """Store a running job as queued, if `enqueue` succeeds. Return whether it was still ours."""
    with job.workspace.writing(metered=False) as connection:
        if is_ours := _update(connection, job, "running", state="queued", message="", open_parts=0):
            enqueue(job)
    return is_ours


def update_job(job: Job, *, only_if: State | None = None, **values: Any) -> bool:
    """Set columns of the job, and return whether that was done.

    `only_if` is for its worker: the job must be in that state and still the worker's. The update
    then counts as a heartbeat.
    """
    with job.workspace.writing(metered=False) as connection:
        return _update(connection, job, only_if, **values)


def _update(connection: sa.Connection, job: Job, only_if: State | None, **values: Any) -> bool:
    update = _jobs.update().where(_of_workspace(job.workspace), _jobs.c.id == job.id)
    if only_if:
        update = update.where(_jobs.c.state == only_if, _jobs.c.attempt == job.attempt)
        values["heartbeat"] = time.time()
    return connection.execute(update.values(**values)).rowcount == 1


def cancel_job(job: Job) -> None:
    """Cancel a queued job at once, or ask the worker to stop a running one."""
    state = sa.case((_jobs.c.state == "queued", "cancelled"), else_=_jobs.c.state)
    update_job(job, state=state, cancel_requested=True)


def dismiss_job(job: Job) -> None:
    """Forget a job that has ended."""
    ended = _jobs.c.state.not_in(schema.ACTIVE_STATES)
    with job.workspace.writing() as connection:
        connection.execute(
            _jobs.delete().where(_of_workspace(job.workspace), _jobs.c.id == job.id, ended)
        )
