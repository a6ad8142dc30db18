"""Commands that grade answers and evaluate a run's scores."""

from pathlib import Path
from typing import Annotated

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.cli.common import parse_columns
from sag_core.errors import NoScoreError
from sag_core.records import NoScoreCount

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
    from sag_core.api.run import note_no_scores

    counts: list[NoScoreCount] = []
    graded = sag.open_run(run).grade(
        file,
        review=review,
        columns=parse_columns(column),
        answer_columns=answer_column,
        questions=questions,
        encoding=encoding,
        as_text=True,
        on_no_scores=counts.append,
    )
    common.print_csv(graded)
    [no_scores] = counts
    if no_scores.is_all:
        raise NoScoreError(no_scores.describe("answer"), no_scores.reason)
    note_no_scores(no_scores)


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
    sheet = sag.open_dataset(dataset).final_scores(
        file,
        columns=parse_columns(column),
        answer_columns=answer_column,
        encoding=encoding,
        as_text=True,
    )
    common.print_csv(sheet)


@commands.command()
@common.prints_results
def evaluate(
    run: common.RunName,
    group: common.Group = None,
    include_zero: Annotated[
        bool,
        typer.Option("--include-zero", help="Also check justifications where an item scored 0."),
    ] = False,
    current_scores: common.CurrentScores = False,
) -> "sag.Results":
    """Agreement with the true scores of the test answers."""
    return sag.open_run(run).score_results(
        group=group, include_zero=include_zero, current_scores=current_scores
    )
