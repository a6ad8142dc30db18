"""The queue, which alone decides which job is next. It is Huey's, and holds jobs' ids as JSON.

Huey's SQL storages forget a message as they hand it out. So a worker only looks at the first one,
which is removed once the `jobs` table says that its job no longer waits. And a message is written
before its job is committed as queued. Wherever a process dies, no waiting job lacks its message.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from huey import PostgresHuey, SqliteHuey
from huey.registry import Message
from huey.serializer import Serializer

from sag_core.errors import DiskError, disk_errors
from sag_core.store.database.engine import WHOLE_STORE, exclusive, open_engine
from sag_core.store.database.failures import database_cause
from sag_core.store.jobs import Job, all_active_jobs, get_job, take_job
from sag_core.store.visitor import workspace_by_id

_HEAD_START_MINUTES = 5
"""What a job that somebody is waiting for has over one in the background."""
_EXPLAINING_FIRST_MINUTES = 0.1
"""A trained run is explained before another is begun. It is too little to stop a running job."""
_IS_FILLED = "filled"
ON_SCREEN = "on_screen"
"""In a payload, it says that a page shows the job's data set. That gives half the head start."""


class _JsonSerializer(Serializer):  # type: ignore[misc]
    """Stores messages as JSON, since Huey's own would unpickle whatever lay in the queue."""

    def _serialize(self, data: Any) -> bytes:
        return json.dumps(data._asdict()).encode()

    def _deserialize(self, data: bytes) -> Any:
        return Message(**json.loads(bytes(data)))


def priority(job: Job) -> float:
    """Return the job's priority, in minutes; higher goes first.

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
        self._home, self._lock = home, FileLock(home / "queue.lock")
        engine, options = open_engine(home), {"serializer": _JsonSerializer(), "results": False}
        if engine.dialect.name == "sqlite":
            self._huey = SqliteHuey(
                "sag", filename=str(home / "queue.sqlite"), timeout=60, **options
            )
        else:
            dsn = engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
            with exclusive(engine, WHOLE_STORE):  # two workers may both be making its tables
                self._huey = PostgresHuey("sag", dsn=dsn, blocking=False, **options)
        self._send = self._huey.task(name="job")(self._job)
        # A queue may be newer than its store, as when only the store's own file was copied.
        if not self._huey.storage.has_data_for_key(_IS_FILLED):
            for job in all_active_jobs(home):
                self.put(job)
            self._huey.storage.put_data(_IS_FILLED, b"")

    def _job(self, workspace_id: int, job_id: int) -> Job | None:
        """Return a message's job, once the transaction that wrote the message has ended."""
        if not (workspace := workspace_by_id(self._home, workspace_id)):
            return None
        with workspace.writing(metered=False):
            return get_job(workspace, job_id)

    def put(self, job: Job) -> None:
        """Queue the job with its present priority. Of several messages for it, the first counts."""
        with _queue_errors(self._home), self._lock:
            self._send(job.workspace.id, job.id, priority=priority(job))

    def take(self, accepts: Callable[[Job], bool] = lambda _: True) -> Job | None:
        """Return the next job as now running, or None if none waits or `accepts` refuses it."""
        with _queue_errors(self._home):
            while first := self._huey.pending(limit=1):
                job: Job | None = first[0].execute()
                if job and job.state == "queued":
                    if priority(job) < first[0].priority:  # its owner has had a turn meanwhile
                        self.put(job)
                    elif not accepts(job):
                        return None
                    elif taken := take_job(job):
                        return taken
                    else:
                        continue
                with self._lock:  # so that nothing gets ahead of the message that is to go
                    if self._huey.pending(limit=1) == first:
                        self._huey.dequeue()
        return None

    def waiting(self) -> list[tuple[Job, float]]:
        """Return the waiting jobs, each with the priority at which it would be taken."""
        with _queue_errors(self._home):
            # The highest comes last, and so stays.
            sent = {task.args[1]: task.priority for task in reversed(self._huey.pending())}
        jobs = [job for job in all_active_jobs(self._home) if job.state == "queued"]
        return [(job, min(sent[job.id], priority(job))) for job in jobs if job.id in sent]


@cache
def open_queue(home: Path) -> Queue:
    with _queue_errors(home):
        return Queue(home)


@contextmanager
def _queue_errors(home: Path) -> Iterator[None]:
    try:
        with disk_errors(f"The job queue of {home} cannot be used"):
            yield
    except Exception as error:  # Huey lets its driver's errors through
        if cause := database_cause(error, home):
            raise DiskError(f"The job queue of {home} cannot be used: {cause}.") from error
        raise
