"""What each kind of job does, inside the process that was spawned for it."""

import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sag_core.analysis.faithfulness import Faithfulness
from sag_core.analysis.quote_deletion import QuoteDeletion
from sag_core.classroom.proposals import store_highlights, store_proposals
from sag_core.classroom.whole_class import start_class_from
from sag_core.errors import DownloadError, NoScoreError, QuotaError, SagError, disk_errors
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import highlighter_of, usual_methods
from sag_core.jobs.auditing import do_audit
from sag_core.jobs.evidence import do_evidence
from sag_core.jobs.processes import exit_on_disk_error, stop_with_parent
from sag_core.jobs.reading import do_reading
from sag_core.jobs.requests import (
    ExplainRequest,
    GradeRequest,
    TrainRequest,
    allowed_calls_of,
    submit_explaining,
    submit_highlighting,
)
from sag_core.jobs.retrying import do_retry
from sag_core.progress import Epoch, Progress
from sag_core.records import NoScoreCount
from sag_core.settings import CurveDesign
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, list_datasets
from sag_core.store.jobs import Job, get_job, update_job
from sag_core.store.results.curves import link_job
from sag_core.store.results.runs import list_runs, run_by_id
from sag_core.store.visitor import workspace_by_id
from sag_core.training.calls import allow_calls
from sag_core.training.curve import help_with_curve, plan_curve, run_curve
from sag_core.training.pipeline import help_train, train
from sag_core.training.plan import plan_training

_SECONDS_BETWEEN_REPORTS = 0.5
_AT_ONCE = 8


def _train(job: Job, dataset: Dataset, progress: Progress) -> None:
    request = from_json(TrainRequest, job.payload)
    # The run is there already if the job was stopped between storing it and saying so.
    stored = [
        run
        for run in list_runs(dataset)
        if run.name == request.name and run.created > job.created and not run.is_read_only
    ]
    run = (
        stored[0]
        if stored
        else train(plan_training(dataset, request.settings), request.name, progress)
    )
    if request.is_for_class:
        start_class_from(dataset, run, progress)
    with suppress(QuotaError):  # a page asks again for what it needs
        submit_explaining(run, usual_methods(run))


def _explain(job: Job, dataset: Dataset, progress: Progress) -> None:
    request = from_json(ExplainRequest, job.payload)
    for run in [run for run in list_runs(dataset) if run.id == request.run_id]:
        explainer = Explainer(dataset, run, recompute=not request.faithfulness)
        known = {case.answer.key: case for case in explainer.cases()}
        marks = explainer.gold().marks
        annotated_first = sorted(known, key=lambda key: key not in marks)
        cases = [known[key] for key in request.answers or annotated_first if key in known]
        if request.quote_deletion:
            QuoteDeletion(run, cases).compute(progress)
            return
        for question in {case.question for case in cases}:
            # Fetches the word vectors, which a page never does. A page says if they are missing.
            with suppress(DownloadError):
                explainer.matcher_for(question)
        if request.faithfulness:
            Faithfulness(explainer, cases, request.methods).compute(progress)
        else:
            _explain_in_turn(job, explainer, request.methods, cases, progress)


def _explain_in_turn(
    job: Job,
    explainer: Explainer,
    methods: Sequence[str],
    cases: Sequence[Case],
    progress: Progress,
) -> None:
    """Compute every method for a few answers at a time, first the one that a page waits for.

    Answers that the grader fails on do not stop the others. The job fails for them at its end.
    """
    # Going model by model saves loading each fold's again and again.
    in_order = [
        *cases[:_AT_ONCE],
        *sorted(cases[_AT_ONCE:], key=lambda c: c.graded.model if c.graded else 0),
    ]
    pending = {case.answer.key: case for case in in_order}
    failure = None
    while pending:
        done = len(cases) - len(pending)
        progress.step(done / len(cases), f"{done:,} of {len(cases):,} answers")
        now = get_job(job.workspace, job.id) or job
        focus = from_json(ExplainRequest, now.payload).focus
        keys = [focus] if focus and focus in pending else list(islice(pending, _AT_ONCE))
        batch = [pending.pop(key) for key in keys]
        for method in methods:
            try:
                explainer.compute(method, batch)
            except NoScoreError as error:
                failure = error
    if failure:
        failed = sum(any(explainer.missing(m, [case]) for m in methods) for case in cases)
        counted = NoScoreCount(failed, len(cases), failure.reason).describe("answer")
        raise NoScoreError(f"{counted} The others' weights are stored.", failure.reason)


def _grade(job: Job, dataset: Dataset, progress: Progress) -> None:
    """Store the proposals, then queue their highlights, which take longer. Or store those."""
    request = from_json(GradeRequest, job.payload)
    if not (run := run_by_id(job.workspace, request.run_id)):
        return
    store = store_highlights if job.kind == "highlight" else store_proposals
    for index, name in enumerate(request.question_ids):
        store(dataset, run, name, progress.nth(index, len(request.question_ids)))
    if job.kind == "grade" and highlighter_of(run):
        with suppress(QuotaError):
            submit_highlighting(dataset, request)


def _curve(job: Job, dataset: Dataset, progress: Progress) -> None:
    plan = plan_curve(dataset, from_json(CurveDesign, job.payload))
    link_job(job, plan.save())
    run_curve(plan, progress)


_KINDS: dict[str, Callable[[Job, Dataset, Progress], None]] = {
    "train": _train,
    "explain": _explain,
    "audit": do_audit,
    "curve": _curve,
    "grade": _grade,
    "highlight": _grade,
    "read": do_reading,
    "evidence": do_evidence,
    "retry": do_retry,
}


def _progress_of(job: Job) -> Progress:
    curve: list[Epoch] = []
    reported = -_SECONDS_BETWEEN_REPORTS

    def step(fraction: float, message: str) -> None:
        nonlocal reported
        if time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            update_job(job, only_if="running", fraction=min(1.0, fraction), message=message)

    def epoch(point: Epoch) -> None:
        curve.append(point)
        update_job(job, only_if="running", curve=[to_json(point) for point in curve])

    def open_parts(count: int) -> None:
        update_job(job, only_if="running", open_parts=count)

    return Progress(step, epoch, open_parts)


def _dataset_of(job: Job) -> Dataset:
    for dataset in list_datasets(job.workspace):
        if dataset.id == job.dataset_id:
            return dataset
    raise SagError("Its data set is no longer available.")


def help_with(job: Job) -> None:
    """Train some of the models of a job that another process runs.

    An error is left to that process, which meets it too and reports it.
    """
    with suppress(SagError), allow_calls(allowed_calls_of(job)):
        if job.kind == "curve":
            help_with_curve(plan_curve(_dataset_of(job), from_json(CurveDesign, job.payload)))
        else:
            request = from_json(TrainRequest, job.payload)
            help_train(plan_training(_dataset_of(job), request.settings), request.name)


def carry_out(job: Job) -> None:
    """Do the job, and store whether it is done or why it failed."""
    try:
        with disk_errors(), allow_calls(allowed_calls_of(job)):
            _KINDS[job.kind](job, _dataset_of(job), _progress_of(job))
        update_job(job, only_if="running", state="done", fraction=1.0, message="")
    except SagError as error:
        update_job(job, only_if="running", state="failed", message=str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", job.title)
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        update_job(
            job, only_if="running", state="failed", message=f"{cause}. The server's log has more."
        )


def main(home: str, workspace_id: str, job_id: str, attempt: str, role: str) -> None:
    """Do a job, and then each one that the worker names in a line of standard input."""
    workspace = workspace_by_id(Path(home), int(workspace_id))

    def do(job_id: str, attempt: str) -> None:
        if (job := workspace and get_job(workspace, int(job_id))) and job.attempt == int(attempt):
            (help_with if role == "helper" else carry_out)(job)

    with exit_on_disk_error():
        do(job_id, attempt)
        while role == "lead" and (following := sys.stdin.readline()):
            do(*following.split())


if __name__ == "__main__":
    stop_with_parent()
    if sys.platform != "win32":
        os.nice(10)  # pages go first
    main(*sys.argv[1:])
