"""The Huey queue, beside the store. It carries nothing but the ids of jobs, as JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from huey import PostgresHuey, SqliteHuey
from huey.registry import Message
from huey.serializer import Serializer

from sag_core.errors import DiskError
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.database.failures import database_cause
from sag_core.store.jobs import Job, get_job
from sag_core.store.visitor import workspace_by_id

_HEAD_START_MINUTES = 5
"""What a job that somebody is waiting for has over one in the background."""
_EXPLAINING_FIRST_MINUTES = 0.1
"""A trained run is explained before another is begun. It is too little to stop a running job."""
ON_SCREEN = "on_screen"
"""In a payload, it says that a page shows the job's data set. That gives half the head start."""


class _JsonSerializer(Serializer):  # type: ignore[misc]
    """Stores messages as JSON, since Huey's own would unpickle whatever lay in the queue."""

    def _serialize(self, data: Any) -> bytes:
        return json.dumps(data._asdict()).encode()

    def _deserialize(self, data: bytes) -> Any:
        return Message(**json.loads(bytes(data)))


def priority(job: Job) -> float:
    """The job's priority, in minutes; higher goes first.

    Among visitors, that is whoever has used the fewest job minutes.
    """
    urgency = 1 if not job.in_background else 0.5 if job.payload.get(ON_SCREEN) else 0
    head_start = urgency * _HEAD_START_MINUTES
    if job.in_background and job.kind == "explain":
        head_start += _EXPLAINING_FIRST_MINUTES
    return head_start - job.workspace.spent("job_minutes")


class Queue:
    """The waiting jobs of one store, in SQLite or PostgreSQL as the store itself is."""

    def __init__(self, home: Path) -> None:
        self._home = home
        engine, options = open_engine(home), {"serializer": _JsonSerializer(), "results": False}
        if engine.dialect.name == "sqlite":
            self._huey = SqliteHuey(
                "sag", filename=str(home / "queue.sqlite"), timeout=60, **options
            )
        else:
            dsn = engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
            with exclusive(engine, WHOLE_STORE):  # two workers may both be making its tables
                self._huey = PostgresHuey("sag", dsn=dsn, blocking=False, **options)
        self._delivery = self._huey.task(name="job")(self._job)

    def _job(self, workspace_id: int, job_id: int) -> Job | None:
        workspace = workspace_by_id(self._home, workspace_id)
        return get_job(workspace, job_id) if workspace else None

    def put(self, job: Job) -> None:
        with _queue_errors(self._home):
            self._delivery(job.workspace.id, job.id, priority=round(priority(job) * 60))

    def take(self) -> Job | None:
        """The next job that is still waiting."""
        with _queue_errors(self._home):
            while task := self._huey.dequeue():
                job: Job | None = task.execute()
                if job and job.state == "queued":
                    return job
        return None


@cache
def open_queue(home: Path) -> Queue:
    with _queue_errors(home):
        return Queue(home)


@contextmanager
def _queue_errors(home: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Huey lets its driver's errors through
        if cause := database_cause(error, home):
            raise DiskError(f"The job queue of {home} cannot be used: {cause}.") from error
        raise
