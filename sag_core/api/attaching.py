"""The three ways in which `Dataset.attach` makes a run."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from sag_core.api.frames import Source, cell_text, naming_indexes, uploads_of
from sag_core.api.messages import print_notes, progress_bar
from sag_core.api.reuse import equal_run
from sag_core.errors import SagError
from sag_core.formats import ReadOptions
from sag_core.formats.tables.predictions import read_predictions
from sag_core.graders.external.function import LIVE_FUNCTIONS, Function, FunctionGrader
from sag_core.store.datasets import Dataset
from sag_core.store.results.runs import Run, Unscored, check_run_name, unused_run_name
from sag_core.training import attaching, pipeline
from sag_core.training.plan import Plan, plan_training
from sag_core.training.recipe_options import make_settings

_LISTED = 10


def attach_model(
    dataset: Dataset, name: str | None, question_ids: Sequence[str], options: Mapping[str, Any]
) -> Run:
    """Copy a Hugging Face model into a run, and score the test answers with it."""
    texts = {option: _option_text(value) for option, value in options.items()}
    plan = plan_training(dataset, make_settings(attaching.MODEL, question_ids, **texts))
    if run := _stored_already(plan, name):
        return run
    name = _new_name(dataset, name, "model")
    with progress_bar() as progress:
        run = pipeline.train(plan, name, progress)
    print_notes(*run.record.notes)
    return run


def attach_predictions(
    dataset: Dataset,
    name: str | None,
    question_ids: Sequence[str],
    source: Source,
    columns: Mapping[str, str],
) -> Run:
    """Store a table of outputs as a run."""
    if isinstance(source, pd.DataFrame):
        source = _with_quotes_as_text(source, columns.get("quotes", "quotes"))
    sources = {"predictions": source}
    with naming_indexes(sources):
        uploads = uploads_of(sources)
        rows = read_predictions(uploads, ReadOptions(columns))
        files = ", ".join(PurePath(upload.name).name for upload in uploads)
        attachment = attaching.plan_predictions(dataset, rows, files, question_ids)
    return _store(attachment, name, "predictions")


def attach_function(
    dataset: Dataset, name: str | None, question_ids: Sequence[str], function: Function
) -> Run:
    """Store a function's scores as a run, and keep the function for this process to call."""
    if not callable(function):
        raise SagError(f"Give a function, and not a {type(function).__name__}.")
    grader = FunctionGrader(function)
    with progress_bar() as progress:
        attachment = attaching.plan_function(dataset, grader, question_ids, progress)
    run = _store(attachment, name, "function")
    LIVE_FUNCTIONS[run.folder] = grader
    return run


def _store(attachment: attaching.Attachment, name: str | None, kind: str) -> Run:
    plan = attachment.plan
    run = _stored_already(plan, name)
    run = run or attaching.attach(attachment, _new_name(plan.dataset, name, kind))
    print_notes(attachment.describe(), *plan.notes)
    missing = [
        f"Question {one.answer.question_id} has no row for answer {one.answer.answer_id}."
        for one in attachment.tested
        if isinstance(one, Unscored) and one.answer.key not in attachment.outputs.results
    ]
    for lines in (list(map(str, attachment.outputs.problems)), missing):
        print_notes(*(f"  {line}" for line in lines[:_LISTED]))
        if len(lines) > _LISTED:
            print_notes(f"  … and {len(lines) - _LISTED:,} more, which the run's scores list.")
    return run


def _stored_already(plan: Plan, name: str | None) -> Run | None:
    if run := equal_run(plan, name):
        print_notes(f"“{run.name}” is this very grader, so it is used again.")
    return run


def _new_name(dataset: Dataset, name: str | None, kind: str) -> str:
    return check_run_name(
        dataset.workspace, unused_run_name(dataset, kind) if name is None else name
    )


def _option_text(value: Any) -> Any:
    """Return a dictionary or a list as the command takes it: `A=0,B=1` or `a,b`."""
    if isinstance(value, Mapping):
        return ",".join(f"{cell_text(key)}={cell_text(item)}" for key, item in value.items())
    return ",".join(map(cell_text, value)) if isinstance(value, list | tuple) else value


def _with_quotes_as_text(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the frame with | between the quotations of each list, as a file has them."""
    if list(frame.columns).count(column) != 1:
        return frame
    cells = [
        "|".join(map(cell_text, cell)) if pd.api.types.is_list_like(cell) else cell
        for cell in frame[column]
    ]
    return frame.assign(**{column: cells})
