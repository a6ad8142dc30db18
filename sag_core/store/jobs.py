"""The state of every job. The queue only delivers ids, so this table is the truth."""

import time
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from sag_core.progress import Epoch
from sag_core.store import schema
from sag_core.store.codec import from_json
from sag_core.store.datasets import Dataset
from sag_core.store.workspace import Workspace, insert_row

State = Literal["queued", "running", "done", "failed", "cancelled"]
ACTIVE = ("queued", "running")
_jobs = schema.jobs


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    id: int
    dataset_id: int
    kind: str
    title: str
    payload: dict[str, Any]
    in_background: bool
    """Nobody is waiting for it, so it gives way to any job that somebody is waiting for."""
    state: State
    fraction: float
    message: str
    """The step that it is at, or why it failed."""
    curve: list[Epoch]
    cancel_requested: bool
    interruptions: int
    created: float
    heartbeat: float

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE


def _of_workspace(workspace: Workspace) -> sa.ColumnElement[bool]:
    own = sa.select(schema.datasets.c.id).where(schema.datasets.c.workspace_pk == workspace.id)
    return _jobs.c.dataset_pk.in_(own)


def _select(workspace: Workspace, *conditions: sa.ColumnElement[bool]) -> list[Job]:
    query = _jobs.select().where(_of_workspace(workspace), *conditions).order_by(_jobs.c.id)
    with workspace.reading() as connection:
        return [
            Job(
                workspace,
                row.id,
                row.dataset_pk,
                row.kind,
                row.title,
                row.payload,
                row.in_background,
                row.state,
                row.fraction,
                row.message,
                from_json(list[Epoch], row.curve),
                row.cancel_requested,
                row.interruptions,
                row.created,
                row.heartbeat,
            )
            for row in connection.execute(query)
        ]


def list_jobs(dataset: Dataset) -> list[Job]:
    """Oldest first."""
    return _select(dataset.workspace, _jobs.c.dataset_pk == dataset.id)


def active_jobs(workspace: Workspace) -> list[Job]:
    return _select(workspace, _jobs.c.state.in_(ACTIVE))


def get_job(workspace: Workspace, job_id: int) -> Job | None:
    return next(iter(_select(workspace, _jobs.c.id == job_id)), None)


def add_job(
    dataset: Dataset, kind: str, title: str, payload: dict[str, Any], in_background: bool
) -> int:
    with dataset.workspace.writing() as connection:
        return insert_row(
            connection,
            _jobs,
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


def update_job(job: Job, *, only_if: State | None = None, **values: Any) -> bool:
    """Whether it was updated. `only_if` makes a change of state atomic."""
    update = _jobs.update().where(_of_workspace(job.workspace), _jobs.c.id == job.id)
    if only_if:
        update = update.where(_jobs.c.state == only_if)
    with job.workspace.writing() as connection:
        return connection.execute(update.values(**values, heartbeat=time.time())).rowcount == 1


def cancel_job(job: Job) -> None:
    if not update_job(job, only_if="queued", state="cancelled"):
        update_job(job, only_if="running", cancel_requested=True)


def dismiss_job(job: Job) -> None:
    """Forget a job that has ended."""
    ended = _jobs.c.state.not_in(ACTIVE)
    with job.workspace.writing() as connection:
        connection.execute(
            _jobs.delete().where(_of_workspace(job.workspace), _jobs.c.id == job.id, ended)
        )
