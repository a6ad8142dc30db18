"""Opening what is stored. The folder is `SAG_HOME`, as for the commands and the dashboard."""

import pandas as pd

from sag_core.api.run import Run
from sag_core.store import datasets
from sag_core.store.results import runs
from sag_core.store.workspace import open_workspace


def open_run(name: str) -> Run:
    """Return the stored run of this name, wherever it was trained.

    Example:
        >>> sag.open_run("first").evaluate()
    """
    return Run(runs.get_run(open_workspace(), name))


def list_datasets() -> pd.DataFrame:
    """Return the stored data sets, with `name`, `questions`, `answers`, `runs` and `published`."""
    rows = []
    for dataset in datasets.list_datasets(open_workspace()):
        counts = datasets.count_answers(dataset).values()
        names = [run.name for run in runs.list_runs(dataset)]
        answers = sum(count.answers for count in counts)
        rows.append([dataset.name, len(counts), answers, names, dataset.is_published])
    return pd.DataFrame(rows, columns=["name", "questions", "answers", "runs", "published"])
