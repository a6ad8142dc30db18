"""The job that audits a run, or finds one answer's counterfactuals."""

from dataclasses import dataclass

from sag_core.audit.auditing import AuditPlan
from sag_core.audit.counterfactuals import store_counterfactuals
from sag_core.explain.explainer import Explainer
from sag_core.jobs.requests import submit
from sag_core.progress import Progress
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset
from sag_core.store.jobs import Job, find_unfinished
from sag_core.store.results.runs import Run, run_by_id


@dataclass(frozen=True)
class AuditRequest:
    """The payload of a job that audits a run."""

    run_id: int
    question_id: str | None = None
    answer_id: str | None = None
    """If set, the job only finds this answer's counterfactuals."""


def find_auditing(run: Run, request: AuditRequest) -> Job | None:
    """Return the unfinished job that does what is asked, if there is one."""
    return find_unfinished(
        run.dataset, "audit", lambda j: from_json(AuditRequest, j.payload) == request
    )


def ensure_auditing(run: Run, request: AuditRequest, allowed_calls: int = 0) -> Job:
    """Return the job for the request. A failed or cancelled one does not start again."""
    title = f"Auditing {run.name}" if request.answer_id is None else "Looking for counterfactuals"
    return find_auditing(run, request) or submit(
        run.dataset, "audit", title, to_json(request), False, allowed_calls
    )


def do_audit(job: Job, dataset: Dataset, progress: Progress) -> None:
    """Carry out an `AuditRequest`, and store what it finds."""
    request = from_json(AuditRequest, job.payload)
    if not (run := run_by_id(job.workspace, request.run_id)):
        return
    if request.answer_id is None:
        AuditPlan(run, request.question_id).carry_out(progress)
        return
    for case in Explainer(dataset, run).test_cases([request.question_id or ""]):
        if case.answer.answer_id == request.answer_id:
            store_counterfactuals(run, case)
