"""The job that asks a run's grader again for the test answers that got no score."""

from sag_core.jobs.requests import submit
from sag_core.progress import Progress
from sag_core.store.datasets import Dataset
from sag_core.store.jobs import Job, find_unfinished
from sag_core.store.results.runs import Run, run_by_id
from sag_core.training.retrying import retry_run


def find_retrying(run: Run) -> Job | None:
    """Return the unfinished job that retries the run's calls, if there is one."""
    return find_unfinished(run.dataset, "retry", lambda job: job.payload["run_id"] == run.id)


def ensure_retrying(run: Run, allowed_calls: int) -> Job:
    """Return the job that retries the run's calls, which is queued unless there is one."""
    title = f"Retrying the calls of {run.name}"
    return find_retrying(run) or submit(
        run.dataset, "retry", title, {"run_id": run.id}, False, allowed_calls
    )


def do_retry(job: Job, dataset: Dataset, progress: Progress) -> None:
    """Retry the calls of the job's run, unless that has been deleted."""
    if run := run_by_id(job.workspace, job.payload["run_id"]):
        retry_run(run, progress)
