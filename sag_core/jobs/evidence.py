"""The job in which `evidence` learns from more annotations than a page can wait for."""

from contextlib import suppress

from sag_core.errors import DownloadError
from sag_core.explain.explainer import Explainer
from sag_core.jobs.requests import submit
from sag_core.progress import Progress
from sag_core.store.datasets import Dataset
from sag_core.store.jobs import Job, list_jobs
from sag_core.store.results.runs import run_by_id


def ensure_evidence(dataset: Dataset, explainer: Explainer) -> Job:
    """Return the job that the explainer waits for. A failed or cancelled one does not restart."""
    wanted = {
        "run_id": explainer.run and explainer.run.id,
        "counts_negations": explainer.counts_negations,
    }
    for job in reversed(list_jobs(dataset)):
        if job.kind == "evidence" and job.state != "done" and job.payload == wanted:
            return job
    return submit(dataset, "evidence", "Learning from the highlights", wanted, False)


def do_evidence(job: Job, dataset: Dataset, progress: Progress) -> None:
    """Store the fits, with the matchers that a page will find once this has tried to fetch them."""
    run = run_by_id(job.workspace, run_id) if (run_id := job.payload["run_id"]) else None
    fetching = Explainer(dataset, run)
    with suppress(DownloadError):
        for question in fetching.questions.values():
            fetching.matcher_for(question)
    explainer = Explainer(dataset, run, download=False)
    explainer.counting_negations(job.payload["counts_negations"]).store_evidence_fits(progress)
