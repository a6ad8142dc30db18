"""The command that hands a graded class back."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.wording import number

commands = typer.Typer()


@commands.command("hand-back")
def hand_back(
    dataset: common.DatasetName,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the files.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="The imported files, for their names."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(help="On the pages, and Canvas's assignment. It is stored.")
    ] = None,
    out_of: Annotated[
        float | None,
        typer.Option(help="What the grade is out of in Canvas or Moodle. It is stored."),
    ] = None,
    column: common.Columns = None,
    answer_column: common.AnswerColumns = None,
    encoding: common.Encoding = None,
    yes: common.Yes = False,
) -> None:
    """Write a class's grade sheet, feedback pages, and files for Canvas and Moodle."""
    back = sag.open_dataset(dataset).hand_back(
        *(files or ()),
        columns=common.parse_columns(column),
        answer_columns=answer_column,
        encoding=encoding,
    )
    if out_of is None and back.lacks_out_of and sys.stdin and sys.stdin.isatty():
        points = number(back.points_possible)
        question = f"The totals are out of {points}. What is the grade out of in Canvas or Moodle?"
        out_of = typer.prompt(question, type=float, prompt_suffix=" ", err=True)
    print(*back.save(out, title=title, out_of=out_of), sep="\n")
