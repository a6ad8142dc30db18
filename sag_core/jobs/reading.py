"""The job that compares a class's answers with their model answers, and fetches the models."""

from collections.abc import Sequence

from sag_core.classroom.live_grader import store_readings
from sag_core.classroom.proposals import matcher_of
from sag_core.jobs.requests import submit
from sag_core.progress import Progress
from sag_core.records import Question
from sag_core.store.datasets import Dataset, load_questions
from sag_core.store.jobs import Job, find_unfinished


def ensure_reading(dataset: Dataset, question_ids: Sequence[str]) -> Job:
    """Return the data set's reading job. A failed or cancelled one does not start again."""
    payload = {"questions": list(dict.fromkeys(question_ids))}
    found = find_unfinished(
        dataset, "read", lambda j: j.is_active or question_ids[0] in j.payload.get("questions", ())
    )
    return found or submit(dataset, "read", "Reading the answers", payload, False)


def ensure_matcher(dataset: Dataset, question: Question) -> Job:
    """Return the job that downloads the model of the question's matcher, and reads nothing."""
    wanted = {"matcher": question.matcher, "language": question.language}
    found = find_unfinished(dataset, "read", lambda job: job.payload == wanted)
    return found or submit(dataset, "read", "Downloading the matcher's model", wanted, False)


def do_reading(job: Job, dataset: Dataset, progress: Progress) -> None:
    """Read the questions in turn, each as it is when its turn comes, or only fetch a matcher."""
    if "matcher" in job.payload:
        matcher_of(Question("", **job.payload), download=True)
        return
    names = job.payload["questions"]
    for index, name in enumerate(names):
        if question := load_questions(dataset).get(name):
            store_readings(dataset, question, progress.nth(index, len(names)))
