"""Commands that grade answers and evaluate a run's scores."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.cli.common import parse_columns, print_results
from sag_core.cli.output import write_stdout
from sag_core.errors import NoScoreError
from sag_core.records import NoScoreCount

if TYPE_CHECKING:
    from sag_core.formats import ReadOptions

commands = typer.Typer()


@commands.command()
def grade(
    run: common.RunName,
    file: Path,
    column: common.Columns = None,
    answer_column: common.AnswerColumns = None,
    encoding: common.Encoding = None,
    review: Annotated[
        bool, typer.Option("--review/--no-review", help="Say why an answer needs a person.")
    ] = True,
    questions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a shared grader: a table of new questions."),
    ] = None,
    yes: common.Yes = False,
) -> None:
    """Print a file's rows with predicted scores, and why any needs a person."""
    from sag_core.api.run import tell_no_scores
    from sag_core.classroom.new_questions import read_new_questions
    from sag_core.formats import gather_files

    found, options = sag.open_run(run), _read_options(column, answer_column, encoding)
    new = read_new_questions(gather_files([questions])) if questions else []
    counts: list[NoScoreCount] = []
    sheet = found.grade_sheet(
        gather_files([file]), options, review=review, questions=new, on_no_scores=counts.append
    )
    write_stdout(sheet.to_csv())
    [no_scores] = counts
    if no_scores.is_all:
        raise NoScoreError(no_scores.describe("answer"), no_scores.reason)
    tell_no_scores(no_scores)


@commands.command()
def scores(
    dataset: common.DatasetName,
    file: Annotated[Path | None, typer.Argument(help="The imported file, for its names.")] = None,
    column: common.Columns = None,
    answer_column: common.AnswerColumns = None,
    encoding: common.Encoding = None,
    yes: common.Yes = False,
) -> None:
    """Print a class's final scores, as in the Grade page's sheet."""
    from sag_core.formats import gather_files

    options = _read_options(column, answer_column, encoding)
    uploads = gather_files([file] if file else [])
    write_stdout(sag.open_dataset(dataset).final_sheet(uploads, options).to_csv())


@commands.command()
def evaluate(
    run: common.RunName,
    as_json: common.AsJson = False,
    group: common.Group = None,
    include_zero: Annotated[
        bool,
        typer.Option("--include-zero", help="Also check justifications where an item scored 0."),
    ] = False,
    current_scores: common.CurrentScores = False,
    show: common.Show = None,
    save: common.Save = None,
) -> None:
    """Agreement with the true scores of the test answers."""
    results = sag.open_run(run).score_results(
        group=group, include_zero=include_zero, current_scores=current_scores
    )
    print_results(results, as_json, show, save)


def _read_options(
    columns: list[str] | None, answer_columns: list[str] | None, encoding: str | None
) -> "ReadOptions":
    from sag_core.formats import ReadOptions

    return ReadOptions(parse_columns(columns), tuple(answer_columns or ()), encoding=encoding or "")
