"""The options that say how to read a file, which `import` and `grade` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from sag_core.cli.common import pairs_of

if TYPE_CHECKING:
    from sag_core.formats import ReadOptions

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="OURS=THEIRS", help="Map a column, as in text=Response. Repeatable."
    ),
]
AnswerColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--answer-column",
        metavar="HEADER",
        help="With one row a student: a question's column. Repeatable.",
    ),
]


def read_options(columns: list[str] | None, answer_columns: list[str] | None) -> "ReadOptions":
    from sag_core.formats import ReadOptions

    usage = "--column takes our name, = and the file's header, as in text=Response."
    return ReadOptions(pairs_of(columns, usage), tuple(answer_columns or ()))
