"""The Huey queue. It carries nothing but the ids of jobs, as JSON."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from huey import SqliteHuey
from huey.registry import Message
from huey.serializer import Serializer

from sag_core.store.jobs import Job
from sag_core.store.workspace import Workspace


class _JsonSerializer(Serializer):  # type: ignore[misc]
    """Huey's own would unpickle whatever lay in the queue."""

    def _serialize(self, data: Any) -> bytes:
        return json.dumps(data._asdict()).encode()

    def _deserialize(self, data: bytes) -> Any:
        return Message(**json.loads(bytes(data)))


class Queue:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._huey = SqliteHuey(
            "sag",
            filename=str(home / "queue.sqlite"),
            serializer=_JsonSerializer(),
            results=False,
            timeout=60,
        )
        self._delivery = self._huey.task(name="job")(self._address)

    def _address(self, workspace_id: int, job_id: int) -> tuple[Workspace, int]:
        return Workspace(self._home, workspace_id), job_id

    def put(self, job: Job) -> None:
        self._delivery(job.workspace.id, job.id, priority=0 if job.in_background else 1)

    def take(self) -> tuple[Workspace, int] | None:
        task = self._huey.dequeue()
        return task and task.execute()  # type: ignore[no-any-return]


@cache
def open_queue(home: Path) -> Queue:
    return Queue(home)
