"""The job that compares a class's answers with their model answers, and fetches the models."""

from collections.abc import Sequence

from sag_core.classroom.live_grader import store_readings
from sag_core.classroom.proposals import matcher_of
from sag_core.jobs.requests import submit
from sag_core.progress import Progress
from sag_core.records import Question
from sag_core.store.datasets import Dataset, load_questions
from sag_core.store.jobs import Job, list_jobs


def ensure_reading(dataset: Dataset, question_ids: Sequence[str]) -> Job:
    """The data set's reading job. One that failed or was cancelled does not start again."""
    for job in reversed(list_jobs(dataset)):
        is_in_the_way = job.state != "done" and question_ids[0] in job.payload.get("questions", ())
        if job.kind == "read" and (job.is_active or is_in_the_way):
            return job
    payload = {"questions": list(dict.fromkeys(question_ids))}
    return submit(dataset, "read", "Reading the answers", payload, False)


def ensure_matcher(dataset: Dataset, question: Question) -> Job:
    """Return the job that downloads the model of the question's matcher, and reads nothing."""
    wanted = {"matcher": question.matcher, "language": question.language}
    for job in reversed(list_jobs(dataset)):
        if job.kind == "read" and job.state != "done" and job.payload == wanted:
            return job
    return submit(dataset, "read", "Downloading the matcher's model", wanted, False)


def do_reading(job: Job, dataset: Dataset, progress: Progress) -> None:
    """Read the questions in turn, each as it is when its turn comes, or only fetch a matcher."""
    if "matcher" in job.payload:
        matcher_of(Question("", **job.payload), download=True)
        return
    names = job.payload["questions"]
    for index, name in enumerate(names):
        if question := load_questions(dataset).get(name):
            store_readings(dataset, question, progress.nth(index, len(names)))
