"""The arguments that commands share, and the printing of their results."""

import inspect
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sag_core as sag
from sag_core.api.messages import print_notes
from sag_core.cli.output import write_stdout
from sag_core.common.grouping import grouped
from sag_core.errors import SagError
from sag_core.wording import plural

if TYPE_CHECKING:
    from pandas import DataFrame

    from sag_core.api.results import Results
    from sag_core.views.tables import ResultTable

DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help="A data set's name.")]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print exact figures as JSON.")]
Questions = Annotated[
    list[str] | None,
    typer.Option("--question", metavar="ID", help="Only this question. Repeatable."),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of files that are not Unicode; by default, detected."),
]
Encoder = Annotated[
    str | None, typer.Option(help="A Hugging Face model's name, or a folder that holds one.")
]
Epochs = Annotated[int | None, typer.Option(help="By default, set by the number of answers.")]
WordVectors = Annotated[
    str | None, typer.Option(metavar="FILE", help="A word2vec file, for bilstm.")
]
Matcher = Annotated[
    str | None,
    typer.Option(help="semantic, levenshtein or regexp; by default, the run's or the rubric's."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="OURS=THEIRS", help="Map a column, as in text=Response. Repeatable."),
]
AnswerColumns = Annotated[
    list[str] | None,
    typer.Option(metavar="HEADER", help="With one row a student: a question's column. Repeatable."),
]
CurrentScores = Annotated[
    bool,
    typer.Option(
        "--current-scores", help="Use today's true scores, not those from when the run was made."
    ),
]
Group = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Also by this column of the answers.")
]
Show = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Another table of the page, or `all`. Repeatable."),
]
Save = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Write the tables and charts there too.")
]
Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help="What --save writes: csv, tex, html, pdf or svg; by default the first three. "
        "Repeatable.",
    ),
]
Width = Annotated[
    float | None,
    typer.Option(metavar="INCHES", help="Of a PDF or an SVG; by default 3.3, a paper's column."),
]


def confirm_calls(description: str = "") -> bool:
    """Ask on the terminal whether to call an expensive grader. Raises SagError unless so."""
    with suppress(typer.Abort):  # there is no input, or the user pressed Ctrl-C
        if sys.stdin and typer.confirm(f"{description} Make these calls?".strip(), err=True):
            return True
    print_notes("")  # the question's line is still open
    raise SagError("These calls were not made. To make them without being asked, add --yes.")


def _allow_all_calls(context: typer.Context, is_given: bool) -> None:
    if is_given:
        context.with_resource(sag.allow_calls(ask=lambda description: True))


Yes = Annotated[
    bool,
    typer.Option(
        "--yes", help="Call an expensive grader without asking first.", callback=_allow_all_calls
    ),
]


def parse_pairs(options: Sequence[str] | None, usage: str) -> dict[str, str]:
    """Return repeated `NAME=VALUE` options by name. `usage` is the error for any other form."""
    pairs = [option.partition("=") for option in options or ()]
    if not all(name and sign for name, sign, _ in pairs):
        raise SagError(usage)
    for name, values in grouped(pairs, lambda pair: pair[0].strip()).items():
        if len({value.strip() for _, _, value in values}) > 1:
            raise SagError(f"“{name}” is given twice, and only one can be used. {usage}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def parse_columns(options: Sequence[str] | None) -> dict[str, str]:
    """Return the `--column` options, from our column names to the file's headers."""
    usage = "--column takes our name, = and the file's header, as in text=Response."
    return parse_pairs(options, usage)


def print_json(value: object) -> None:
    """Print one line of strict JSON."""
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_csv(frame: "DataFrame") -> None:
    """Print a DataFrame of text as CSV."""
    write_stdout(frame.to_csv(index=False, lineterminator="\r\n"))


def print_table(table: "ResultTable", title: str = "") -> None:
    """Print a table in aligned columns. Its footnote says why any rows or columns are left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from sag_core.views.tables import cell_text

    footnote, table = table.footnote, table.without_undefined()
    columns = (
        Column(name, justify="right" if table.is_numeric(i) else "left")
        for i, name in enumerate(table.header)
    )
    shown = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for row in table.rows:
        shown.add_row(*map(cell_text, row))
    console = Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 240
    )
    console.print(shown, footnote)


def prints_results(call: Callable[..., "Results"]) -> Callable[..., None]:
    """Return a command that prints the `Results` of `call`, and has the options for that."""
    _, *added = inspect.signature(_print_results).parameters.values()

    @wraps(call)
    def command(**given: Any) -> None:
        printing = {parameter.name: given.pop(parameter.name) for parameter in added}
        _print_results(lambda: call(**given), **printing)

    # Typer reads a command's options from its function's signature.
    parameters = [*inspect.signature(call).parameters.values(), *added]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _print_results(
    compute: Callable[[], "Results"],
    as_json: AsJson = False,
    show: Show = None,
    save: Save = None,
    formats: Formats = None,
    width: Width = None,
) -> None:
    """Print the main results or those named by `--show`, and write them for `--save`."""
    if not save and (formats or width is not None):
        raise SagError("--format and --width apply to the files of --save FOLDER.")
    results = compute()
    if save:
        written = results.save(save, show or ["all"], formats=formats, width=width)
        print_notes(f"Wrote {plural(len(written), 'file')} to {save}.")
    if as_json:
        print_json(results.as_json(show or ()))
        return
    for exhibit in results.exhibits(show).values() if show else results.main_exhibits():
        if exhibit.table:
            print_table(exhibit.table, exhibit.title)
        if exhibit.caption:
            print(exhibit.caption, end="\n\n")
