"""The worker: it takes one job at a time, and with none waiting helps another worker's."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sag_core.errors import DiskError
from sag_core.jobs.processes import Child, stop_with_parent
from sag_core.jobs.queue import open_queue
from sag_core.jobs.supervision import POLL_SECONDS, end_interrupted, supervise
from sag_core.store.disk.leftovers import remove_leftovers
from sag_core.store.handle import Workspace, workspaces_with_models
from sag_core.store.hosted.visitors import delete_expired
from sag_core.store.jobs import Job, active_jobs, all_active_jobs, get_job, update_job
from sag_core.store.visitor import workspace_by_id
from sag_core.store.workspace import open_workspace
from sag_core.training.staging import discard_all_unfinished

SILENCE_SECONDS = 30
"""A running job with no heartbeat for this long has lost its worker."""
_SECONDS_FOR_A_HELD_UP_HEARTBEAT = 3
_MOST_INTERRUPTIONS = 3
_SECONDS_BETWEEN_SWEEPS = 600
_SECONDS_AFTER_AN_ERROR = 5
_SECONDS_BEFORE_A_NEW_WORKER = 2


def serve(home: Path, stopping: threading.Event) -> None:
    """Do the store's jobs until `stopping` is set. After an error, it logs and tries again."""
    swept, reported = -float("inf"), ""
    while not stopping.is_set():
        try:
            if time.monotonic() - swept > _SECONDS_BETWEEN_SWEEPS:
                swept = time.monotonic()
                sweep(home)
            _work_once(home, stopping)
            reported = ""
        except DiskError as error:
            if str(error) != reported:  # once, or the log would fill what is left of the disk
                reported = str(error)
                logging.getLogger(__name__).error("%s The worker will try again.", error)
            stopping.wait(_SECONDS_AFTER_AN_ERROR)
        except Exception:  # such as a database that is restarting, which must not end the worker
            logging.getLogger(__name__).exception("The worker will try again")
            stopping.wait(_SECONDS_AFTER_AN_ERROR)


@contextmanager
def own_worker(home: Path) -> Iterator[None]:
    """Run a worker process for as long as the block lasts, and start it again if it dies."""
    stopping = threading.Event()

    def keep_one_running() -> None:
        while not stopping.is_set():
            worker = Child(__name__, home)
            while not stopping.wait(POLL_SECONDS) and worker.poll() is None:
                pass
            worker.end(grace_seconds=10)
            stopping.wait(_SECONDS_BEFORE_A_NEW_WORKER)

    keeper = threading.Thread(target=keep_one_running, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def sweep(home: Path) -> None:
    """Remove the files that interrupted work left behind, and expired visitors' workspaces."""
    for workspace in {open_workspace(home), *workspaces_with_models(home)}:
        remove_leftovers(workspace)
        _drop_checkpoints(workspace_by_id(home, workspace.id))
    delete_expired(home)  # last, since it needs room to write and the rest makes room


def _drop_checkpoints(workspace: Workspace | None) -> None:
    """Remove the checkpoints that the workspace may not keep, but for those of active jobs."""
    if workspace and not workspace.may_keep_checkpoints:
        jobs = active_jobs(workspace)
        if all(job.kind != "curve" for job in jobs):
            discard_all_unfinished(
                workspace, all_but=[j.payload["name"] for j in jobs if j.kind == "train"]
            )


def _has_lost_its_worker(job: Job, stopping: threading.Event) -> bool:
    """Return whether a running job is silent although its worker could write a heartbeat."""
    if job.state != "running" or time.time() - job.heartbeat <= SILENCE_SECONDS:
        return False
    with job.workspace.writing(metered=False):  # wait out a long write, which holds heartbeats up
        pass
    if stopping.wait(_SECONDS_FOR_A_HELD_UP_HEARTBEAT):
        return False
    with job.workspace.writing(metered=False):
        now = get_job(job.workspace, job.id)
    return now is not None and now.heartbeat == job.heartbeat


def _work_once(home: Path, stopping: threading.Event) -> None:
    """Recover the jobs of dead workers, then do the next job or help with a running one."""
    for job in all_active_jobs(home):
        if _has_lost_its_worker(job, stopping):
            update_job(job, only_if="running", interruptions=job.interruptions + 1)
            end_interrupted(job, crashed=job.interruptions + 1 >= _MOST_INTERRUPTIONS)
    if taken := open_queue(home).take():
        supervise(taken, stopping)
        _drop_checkpoints(taken.workspace)
        return
    if shared := [j for j in all_active_jobs(home) if j.open_parts and not j.cancel_requested]:
        supervise(shared[0], stopping, as_helper=True)
    stopping.wait(POLL_SECONDS)


if __name__ == "__main__":
    stop = threading.Event()
    stop_with_parent(stop.set)
    serve(Path(sys.argv[1]), stop)
