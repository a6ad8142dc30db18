"""Watching over the process that does a job, or that helps another worker with one."""

import threading
import time
from contextlib import suppress

from sag_core.errors import DiskError, QuotaError
from sag_core.jobs.processes import DISK_FAILED, Child
from sag_core.jobs.queue import open_queue, priority
from sag_core.store.disk.leftovers import remove_leftovers
from sag_core.store.jobs import Job, get_job, requeue_job, update_job
from sag_core.training.staging import discard_unfinished

POLL_SECONDS = 0.5
_SECONDS_BETWEEN_BILLS = 3
TURN_MINUTES = 1.5
"""How far a job may fall behind a waiting one before it gives way. Over most epochs' length."""
_SHORTEST_TURN_SECONDS = 60
_FOLLOWS = {"train": "explain", "explain": "explain", "grade": "highlight"}
"""For a kind of job, the kind that may follow it in its process, on the same data set."""
_ENDED_EARLY = "Its process ended early. The machine may have run out of memory."
_COULD_NOT_WRITE = "It could not write to the store: the disk was full, or read-only."


def supervise(job: Job, stopping: threading.Event, *, as_helper: bool = False) -> None:
    """Run the job in a child process, until it ends, is cancelled or must give way.

    Explanations that are due next follow in the same process, which has the libraries loaded.
    With `as_helper`, the child takes parts of a job that another worker leads.
    """
    role = "helper" if as_helper else "lead"
    child = Child(
        "sag_core.jobs.work", job.workspace.home, job.workspace.id, job.id, job.attempt, role
    )
    try:
        _watch(job, child, stopping, as_helper)
        while not (as_helper or stopping.is_set()) and (following := _take_following(job, child)):
            job = following
            child.send_line(job.id, job.attempt)
            _watch(job, child, stopping, as_helper)
    except QuotaError as error:
        update_job(job, only_if="running", state="failed", message=str(error))
    finally:
        crashed = child.poll() is not None
        child.end()
        if not as_helper:
            cause = _COULD_NOT_WRITE if child.returncode == DISK_FAILED else _ENDED_EARLY
            end_interrupted(job, crashed=crashed, cause=cause)
        elif crashed:  # having found nothing to do, or failed, it must not be sent in again
            update_job(job, open_parts=0)


def _watch(job: Job, child: Child, stopping: threading.Event, as_helper: bool) -> None:
    """Write the job's heartbeat and charge its time to the workspace, while it is to go on."""
    started = billed = time.monotonic()
    while child.poll() is None and not stopping.wait(POLL_SECONDS):
        now = get_job(job.workspace, job.id)
        if not now or now.state != "running" or now.attempt != job.attempt:
            return
        if now.cancel_requested or should_preempt(now, time.monotonic() - started):
            return
        with suppress(DiskError):  # the child meets it too, and stops in order
            if not as_helper:
                update_job(job, only_if="running")
            if (unbilled := time.monotonic() - billed) > _SECONDS_BETWEEN_BILLS:
                billed += unbilled
                job.workspace.spend("job_minutes", unbilled / 60)


def _take_following(job: Job, child: Child) -> Job | None:
    """Return the next job as now running, if it may follow this finished one in its process."""
    now = get_job(job.workspace, job.id)
    if not now or (now.state, now.attempt) != ("done", job.attempt) or child.poll() is not None:
        return None
    wanted = (job.workspace, job.dataset_id, _FOLLOWS.get(job.kind))
    queue = open_queue(job.workspace.home)
    return queue.take(lambda other: (other.workspace, other.dataset_id, other.kind) == wanted)


def end_interrupted(job: Job, *, crashed: bool, cause: str = _ENDED_EARLY) -> None:
    """Give a job whose process is gone its next state, unless it reached one itself."""
    now = get_job(job.workspace, job.id)
    if now and now.attempt != job.attempt:
        return
    if not now or now.cancel_requested:
        update_job(job, only_if="running", state="cancelled")
    elif crashed:
        update_job(job, only_if="running", state="failed", message=cause)
    elif requeue_job(now, open_queue(job.workspace.home).put):
        return
    if job.kind == "train" and (not now or now.cancel_requested):
        discard_unfinished(job.workspace, job.payload["name"])
    if not now:  # its data set is gone, whose files were in use until now
        remove_leftovers(job.workspace)


def should_preempt(job: Job, seconds_running: float) -> bool:
    """Return whether a running job should go back to the queue for one of higher priority."""

    def outranks(other: Job, its_priority: float) -> bool:
        # One that has only just been queued may yet be taken by an idle worker.
        if time.time() - other.heartbeat < 3 * POLL_SECONDS:
            return False
        is_its_turn = other.workspace == job.workspace or seconds_running > _SHORTEST_TURN_SECONDS
        return (is_its_turn or job.in_background) and its_priority > priority(job) + TURN_MINUTES

    return any(outranks(*waiting) for waiting in open_queue(job.workspace.home).waiting())
