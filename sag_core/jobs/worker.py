"""The worker: it takes one job at a time, and watches over the process that does it."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sag_core.jobs.processes import end, spawn, stop_with_parent
from sag_core.jobs.queue import open_queue
from sag_core.store.jobs import Job, active_jobs, get_job, update_job
from sag_core.store.workspace import list_workspaces
from sag_core.training.pipeline import discard_unfinished, sweep_unfinished

_POLL_SECONDS = 0.5
SILENCE_SECONDS = 30
"""A running job with no heartbeat for this long has lost its worker."""
_MOST_INTERRUPTIONS = 3


def serve(home: Path, stopping: threading.Event) -> None:
    queue = open_queue(home)
    for workspace in list_workspaces(home):
        sweep_unfinished(workspace)
    while not stopping.is_set():
        if not (address := queue.take()):
            _recover(home)
            stopping.wait(_POLL_SECONDS)
        elif (job := get_job(*address)) and update_job(
            job, only_if="queued", state="running", message="starting"
        ):
            _supervise(job, stopping)


@contextmanager
def own_worker(home: Path) -> Iterator[None]:
    """A worker process for as long as the block lasts."""
    worker = spawn(__name__, home)
    try:
        yield
    finally:
        end(worker, grace_seconds=10)


def _supervise(job: Job, stopping: threading.Event) -> None:
    child = spawn("sag_core.jobs.work", job.workspace.home, job.workspace.id, job.id)
    try:
        while child.poll() is None and not stopping.wait(_POLL_SECONDS):
            now = get_job(job.workspace, job.id)
            if not now or now.state != "running" or now.cancel_requested or _must_give_way(now):
                break
            update_job(job, only_if="running")
    finally:
        crashed = child.poll() is not None
        end(child)
        _settle(job, crashed)


def _settle(job: Job, crashed: bool) -> None:
    """Give a job whose process is gone its next state, unless it reached one itself."""
    now = get_job(job.workspace, job.id)
    if not now or now.cancel_requested:
        if job.kind == "train":
            discard_unfinished(job.workspace, job.payload["name"])
        update_job(job, only_if="running", state="cancelled")
    elif crashed:
        message = "Its process ended early. The machine may have run out of memory."
        update_job(job, only_if="running", state="failed", message=message)
    elif update_job(job, only_if="running", state="queued", message=""):
        open_queue(job.workspace.home).put(job)


def _must_give_way(job: Job) -> bool:
    return job.in_background and any(
        other.state == "queued" and not other.in_background for other in active_jobs(job.workspace)
    )


def _recover(home: Path) -> None:
    """With the queue empty, deliver again what it lost, and what a dead worker had taken."""
    for job in (job for workspace in list_workspaces(home) for job in active_jobs(workspace)):
        if job.state == "queued":
            open_queue(home).put(job)
        elif time.time() - job.heartbeat > SILENCE_SECONDS:
            update_job(job, only_if="running", interruptions=job.interruptions + 1)
            _settle(job, crashed=job.interruptions + 1 >= _MOST_INTERRUPTIONS)


if __name__ == "__main__":
    stop = threading.Event()
    stop_with_parent(stop.set)
    serve(Path(sys.argv[1]), stop)
