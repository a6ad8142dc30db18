"""The two bundled data sets. A model wrote and labelled them, so they prove nothing."""

from pathlib import Path

from sag_core.formats import gather_files, read_files
from sag_core.jobs.requests import submit_training
from sag_core.settings import TrainSettings
from sag_core.store.datasets import get_dataset, list_datasets
from sag_core.store.handle import Workspace
from sag_core.store.imports import import_bundle
from sag_core.store.results.runs import unused_run_name
from sag_core.store.workspace import claim_examples

EXAMPLES = {
    "English example": Path(__file__).parent / "english",
    "Japanese example": Path(__file__).parent / "japanese",
}
# Six of the multilingual encoder's twelve layers grade this example as well, in half the time.
_GRADER = TrainSettings("bert", supervision="rubric", layers=6)


def add_examples(workspace: Workspace) -> None:
    """Import the examples and queue a grader for each, on a workspace's first start only."""
    taken = {dataset.name for dataset in list_datasets(workspace)}
    for name, folder in EXAMPLES.items() if claim_examples(workspace) else ():
        if name not in taken:
            import_bundle(workspace, name, read_files(gather_files([folder])), is_example=True)
            dataset = get_dataset(workspace, name)
            submit_training(dataset, _GRADER, unused_run_name(dataset, "bert"), in_background=True)
