"""The three ways in which `Dataset.attach` makes a run."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import PurePath
from typing import Any

import pandas as pd

from sag_core.analysis.quotes import store_quotation_origins
from sag_core.api.frames import Source, cell_text, in_callers_terms, uploads_of
from sag_core.api.messages import print_notes, progress_bar
from sag_core.api.reuse import equal_run
from sag_core.errors import SagError
from sag_core.formats import ReadOptions
from sag_core.formats.files.sheets import header_key
from sag_core.formats.tables.predictions import read_predictions
from sag_core.graders.external.function import LIVE_FUNCTIONS, Function, FunctionGrader
from sag_core.graders.external.output_runs import rows_where
from sag_core.progress import SILENT
from sag_core.store.datasets import Dataset
from sag_core.store.results.runs import Run, Unscored, check_run_name, list_runs, unused_run_name
from sag_core.training import attaching, pipeline
from sag_core.training.attaching import Attachment
from sag_core.training.plan import plan_training
from sag_core.training.recipe_options import make_settings
from sag_core.views.provenance import about_runs
from sag_core.wording import first_few

_LISTED = 10


def attach_model(
    dataset: Dataset, name: str | None, question_ids: Sequence[str], options: Mapping[str, Any]
) -> Run:
    """Copy a Hugging Face model into a run, and score the test answers with it."""
    texts = {option: _option_text(value) for option, value in options.items()}
    plan = plan_training(dataset, make_settings(attaching.MODEL, question_ids, **texts))
    if run := equal_run(plan, name):
        print_notes(_used_again([run.name]))
        return run
    name = unused_run_name(dataset, "model") if name is None else name
    name = check_run_name(dataset.workspace, name)
    with progress_bar() as progress:
        run = pipeline.train(plan, name, progress)
    print_notes(*run.record.notes)
    return run


def refuse_model_options(options: Mapping[str, Any]) -> None:
    """Raise SagError if any of the options, which only a model takes, has been given."""
    if given := [key for key, value in options.items() if value is not None]:
        raise SagError(f"“{given[0].replace('_', ' ')}” is no setting of outputs or functions.")


def attach_predictions(
    dataset: Dataset,
    name: str | None,
    question_ids: Sequence[str],
    source: Source | Sequence[Source],
    columns: Mapping[str, str],
    where: Mapping[str, object],
) -> list[Run]:
    """Store tables of outputs as a run for each grader, condition and repeat."""
    tables = list(source) if isinstance(source, list | tuple) else [source]
    sources: dict[str, Any] = {
        f"predictions{f' {number}' if tables[1:] else ''}": (
            _with_quotes_as_text(table, columns.get("quotes", "quotes"))
            if isinstance(table, pd.DataFrame)
            else table
        )
        for number, table in enumerate(tables, 1)
    }
    # A column that is read under a name of ours can be asked for by its own header too.
    our_names = {header_key(theirs): ours for ours, theirs in columns.items()}
    wanted = {our_names.get(header_key(h), h): cell_text(value) for h, value in where.items()}
    with in_callers_terms(sources):
        uploads = uploads_of(sources)
        rows = rows_where(read_predictions(uploads, ReadOptions(columns)), wanted)
        files = ", ".join(PurePath(upload.name).name for upload in uploads)
        attachments = attaching.plan_predictions(dataset, rows, files, question_ids)
    return _store(attachments, name, "predictions")


def attach_function(
    dataset: Dataset, name: str | None, question_ids: Sequence[str], function: Function
) -> Run:
    """Store a function's scores as a run, and keep the function for this process to call."""
    if not callable(function):
        raise SagError(f"Give a function, and not a {type(function).__name__}.")
    grader = FunctionGrader(function)
    with progress_bar() as progress:
        attachment = attaching.plan_function(dataset, grader, question_ids, progress)
    [run] = _store([attachment], name, "function")
    LIVE_FUNCTIONS[run.folder] = grader
    return run


def _store(attachments: Sequence[Attachment], name: str | None, kind: str) -> list[Run]:
    """Return a run for each attachment. One that is stored already is used again."""
    earlier = list_runs(attachments[0].plan.dataset)
    runs = [
        equal_run(one.plan, None if name is None else one.label.run_name(name), earlier)
        for one in attachments
    ]
    if used_again := [run.name for run in runs if run]:
        print_notes(_used_again(used_again))
    if new := [one for one, run in zip(attachments, runs, strict=True) if not run]:
        prefix = attaching.unused_prefix(new, kind) if name is None else name
        with progress_bar() if new[1:] else nullcontext(SILENT) as progress:
            made = iter(attaching.attach_all(new, prefix, progress))
        runs = [run or next(made) for run in runs]
    stored = list(filter(None, runs))
    store_quotation_origins(stored)
    notes = {run.name: one.plan.notes for run, one in zip(stored, attachments, strict=True)}
    print_notes(attaching.describe_attachments(attachments), *attachments[0].skipped)
    print_notes(*first_few(about_runs(notes), 2 * _LISTED))
    _print_gaps(attachments)
    return stored


def _print_gaps(attachments: Sequence[Attachment]) -> None:
    """Print the first rows that could not be used and, for one run, the answers with no row."""
    first = attachments[0]
    missing = [
        f"Question {one.answer.question_id} has no row for answer {one.answer.answer_id}."
        for one in (() if attachments[1:] else first.tested)
        if isinstance(one, Unscored) and one.answer.key not in first.outputs.results
    ]
    problems = [str(problem) for one in attachments for problem in one.outputs.problems]
    for lines in (problems, missing):
        print_notes(*(f"  {line}" for line in lines[:_LISTED]))
        if len(lines) > _LISTED:
            print_notes(f"  … and {len(lines) - _LISTED:,} more, which the run's scores list.")


def _used_again(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"“{names[0]}” is this very grader, so it is used again."
    return f"{len(names)} runs have these very scores, so they are used again."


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
