"""The command that hands a graded class back."""

from pathlib import Path
from typing import Annotated

import typer

import sag_core as sag
from sag_core.cli import common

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
        float | None, typer.Option(help="Scale the gradebooks' totals to this. It is stored.")
    ] = None,
    column: common.Columns = None,
    answer_column: common.AnswerColumns = None,
    encoding: common.Encoding = None,
    yes: common.Yes = False,
) -> None:
    """Write a class's grade sheet, feedback pages, and files for Canvas and Moodle."""
    back = sag.open_dataset(dataset).hand_back(
        *(files or ()),
        title=title,
        out_of=out_of,
        columns=common.parse_columns(column),
        answer_columns=answer_column,
        encoding=encoding,
    )
    print(*back.save(out), sep="\n")
