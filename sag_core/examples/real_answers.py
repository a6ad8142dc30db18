"""SciEntsBank as an example with real students' answers and a person's highlights."""

from itertools import count

from sag_core.jobs.requests import submit_training
from sag_core.progress import SILENT, Progress
from sag_core.public_data.fetching import PUBLIC_SETS, fetch
from sag_core.records import AnswerKey
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, get_dataset, list_datasets, load_annotations
from sag_core.store.handle import Workspace
from sag_core.store.jobs import list_jobs
from sag_core.store.results.runs import list_runs, unused_run_name

_NAME = "scientsbank"
SOURCE = PUBLIC_SETS[_NAME]


def add_real_answers(workspace: Workspace, progress: Progress = SILENT) -> Dataset:
    """Download SciEntsBank and queue a grader, unless that was done, and return its data set."""
    datasets = list_datasets(workspace)
    if not (dataset := next(filter(SOURCE.is_in, datasets), None)):
        taken = {other.name for other in datasets}
        names = (_NAME if number == 1 else f"{_NAME} {number}" for number in count(1))
        name = next(name for name in names if name not in taken)
        fetch(workspace, _NAME, name, progress)
        dataset = get_dataset(workspace, name)
    if not list_runs(dataset) and all(job.kind != "train" for job in list_jobs(dataset)):
        settings = TrainSettings("bert", shared=True)
        submit_training(dataset, settings, unused_run_name(dataset, "bert"), in_background=True)
    return dataset


def typical_highlighted(dataset: Dataset) -> AnswerKey | None:
    """Return an answer with the median number of spans that a person marked, if any has some."""
    marked = [one for one in load_annotations(dataset) if one.source == "human" and one.spans]
    marked.sort(key=lambda annotation: len(annotation.spans))
    return marked[len(marked) // 2].answer_key if marked else None
