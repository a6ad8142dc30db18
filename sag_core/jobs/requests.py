"""Putting jobs in the queue, and the payloads that say what each is to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sag_core.errors import SagError
from sag_core.jobs.queue import ON_SCREEN, open_queue
from sag_core.records import AnswerKey
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, list_datasets
from sag_core.store.jobs import (
    Job,
    active_jobs,
    add_job,
    dismiss_job,
    find_unfinished,
    list_jobs,
    update_job,
)
from sag_core.store.results.runs import Run, check_run_name

_SHORTEST_JOB_MINUTES = 0.1


@dataclass(frozen=True)
class TrainRequest:
    """The payload of a job that trains a run."""

    name: str
    settings: TrainSettings
    is_for_class: bool = False
    """Whether the proposals for its questions are then to start from the run."""


@dataclass(frozen=True)
class ExplainRequest:
    """The payload of a job that computes word weights, or tests their faithfulness."""

    run_id: int
    methods: tuple[str, ...]
    answers: tuple[AnswerKey, ...] = ()
    """In the order in which they are wanted. Empty is every test answer."""
    faithfulness: bool = False
    focus: AnswerKey | None = None
    """The answer that a page is showing now. It goes first, also in a job that is under way."""
    quote_deletion: bool = False
    """Whether to test what the grader quoted by deleting it, and compute no weights."""

    def covers(self, other: "ExplainRequest") -> bool:
        """Return whether doing this also does all that `other` asks for."""
        return (
            self.run_id == other.run_id
            and self.faithfulness == other.faithfulness
            and self.quote_deletion == other.quote_deletion
            and set(self.methods) >= set(other.methods)
            and (not self.answers or set(self.answers) >= set(other.answers))
        )


@dataclass(frozen=True)
class GradeRequest:
    """The payload of a job that proposes scores for ungraded answers, or highlights them."""

    run_id: int
    question_ids: tuple[str, ...]


def allowed_calls_of(job: Job) -> int:
    """Return how many calls to an expensive grader the user allowed when asking for this job."""
    return int(job.payload.get("allowed_calls", 0))


def submit(
    dataset: Dataset,
    kind: str,
    title: str,
    payload: Any,
    in_background: bool,
    allowed_calls: int = 0,
) -> Job:
    """Store a job and put it in the queue."""
    if allowed_calls:
        payload = {**payload, "allowed_calls": allowed_calls}
    dataset.workspace.spend("job_minutes", _SHORTEST_JOB_MINUTES, only_ask=True)
    queue = open_queue(dataset.workspace.home)
    return add_job(dataset, kind, title, payload, in_background, queue.put)


def names_in_training(dataset: Dataset) -> list[str]:
    """Return the names that runs in training will get, as far as the workspace may know them."""
    workspace = dataset.workspace
    visible = {stored.id for stored in list_datasets(workspace)}
    jobs = active_jobs(workspace)
    jobs += [job for job in active_jobs(workspace.operators) if job.dataset_id in visible]
    return sorted({job.payload["name"] for job in jobs if job.kind == "train"})


def submit_training(
    dataset: Dataset,
    settings: TrainSettings,
    name: str,
    *,
    in_background: bool = False,
    allowed_calls: int = 0,
    is_for_class: bool = False,
) -> Job:
    """Queue a training. Raises SagError if the name is taken, also by a run in training."""
    name = check_run_name(dataset.workspace, name)
    if name in names_in_training(dataset):
        raise SagError(f"A run “{name}” is being trained already.")
    return submit(
        dataset,
        "train",
        f"{'Grading with' if is_for_class else 'Training'} {name}",
        to_json(TrainRequest(name, settings, is_for_class)),
        in_background,
        allowed_calls,
    )


def class_trainings(dataset: Dataset) -> list[Job]:
    """Return the unfinished jobs that make a run for the class's proposals to start from."""
    unfinished = (job for job in list_jobs(dataset) if job.kind == "train" and job.state != "done")
    return [job for job in unfinished if job.payload.get("is_for_class")]


def put_first(dataset: Dataset) -> None:
    """Let this data set's background trainings go before other data sets', since it is shown."""
    for job in active_jobs(dataset.workspace):
        is_shown = job.dataset_id == dataset.id
        was_shown = job.payload.get(ON_SCREEN, False)
        if job.kind == "train" and job.in_background and is_shown != was_shown:
            changed = replace(job, payload=job.payload | {ON_SCREEN: is_shown})
            update_job(job, payload=changed.payload)
            open_queue(dataset.workspace.home).put(changed)


def submit_curve(dataset: Dataset, design: CurveDesign, allowed_calls: int = 0) -> None:
    """Queue a learning curve. It may take hours and resumes where it stopped, so it gives way."""
    submit(dataset, "curve", "Learning curve", to_json(design), True, allowed_calls)


def submit_explaining(run: Run, methods: Sequence[str]) -> Job:
    """Queue the explanation of every test answer, in the background."""
    request = ExplainRequest(run.id, tuple(methods))
    return submit(run.dataset, "explain", f"Explaining {run.name}", to_json(request), True)


def find_explaining(run: Run, request: ExplainRequest) -> Job | None:
    """Return a job that will do what is asked soon, or that was to and failed or was cancelled."""

    def covers(job: Job) -> bool:
        its = from_json(ExplainRequest, job.payload)
        is_on_it = job.state == "running" and len(run.record.questions) == 1
        return its.covers(request) and (bool(its.answers) or is_on_it)

    return find_unfinished(run.dataset, "explain", covers)


def ensure_explaining(run: Run, request: ExplainRequest, allowed_calls: int = 0) -> Job:
    """Return the job that a page waits for. A failed or cancelled one does not start again."""
    if job := find_explaining(run, request):
        its = from_json(ExplainRequest, job.payload)
        if request.focus not in (None, its.focus):
            update_job(job, payload=job.payload | to_json(replace(its, focus=request.focus)))
        return job
    is_test = request.faithfulness or request.quote_deletion
    title = f"{'Testing the explanations of' if is_test else 'Explaining'} {run.name}"
    return submit(run.dataset, "explain", title, to_json(request), False, allowed_calls)


def find_grading(dataset: Dataset, run: Run) -> Job | None:
    """Return the unfinished job that proposes this run's scores, if there is one."""
    return find_unfinished(dataset, "grade", lambda job: job.payload["run_id"] == run.id)


def ensure_grading(
    dataset: Dataset, run: Run, question_ids: Sequence[str], allowed_calls: int = 0
) -> Job:
    """Return the job that proposes scores. A failed or cancelled one does not start again."""
    if job := find_grading(dataset, run):
        return job
    request = to_json(GradeRequest(run.id, tuple(question_ids)))
    return submit(dataset, "grade", f"Grading with {run.name}", request, False, allowed_calls)


def submit_highlighting(dataset: Dataset, request: GradeRequest) -> None:
    """Queue the highlighting of a run's proposals, in the background."""
    submit(dataset, "highlight", "Highlighting the answers", to_json(request), True)


def retry(dataset: Dataset, job: Job) -> None:
    """Queue a failed or cancelled job again, in its place."""
    submit(dataset, job.kind, job.title, job.payload, job.in_background)
    dismiss_job(job)
