"""The arguments and output that commands share."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from sag_core.errors import SagError

if TYPE_CHECKING:
    from sag_core.progress import Progress
    from sag_core.store.datasets import Dataset
    from sag_core.store.runs import Run
    from sag_core.views.exhibit import Exhibit
    from sag_core.views.tables import ResultTable

DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help="A data set's name.")]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print exact figures as JSON.")]
Questions = Annotated[
    list[str] | None,
    typer.Option("--question", metavar="ID", help="Only this question. Repeatable."),
]
Encoder = Annotated[
    str | None, typer.Option(help="A Hugging Face model's name, or a folder that holds one.")
]
Epochs = Annotated[int | None, typer.Option(help="By default, set by the number of answers.")]
WordVectors = Annotated[
    str | None, typer.Option(metavar="FILE", help="A word2vec file, for bilstm.")
]


def dataset_named(name: str) -> "Dataset":
    from sag_core.store.datasets import get_dataset
    from sag_core.store.workspace import open_workspace

    return get_dataset(open_workspace(), name)


def run_named(name: str) -> "Run":
    from sag_core.store.runs import get_run
    from sag_core.store.workspace import open_workspace

    return get_run(open_workspace(), name)


def pairs_of(options: Sequence[str] | None, usage: str) -> dict[str, str]:
    pairs = [option.partition("=") for option in options or ()]
    if not all(name and sign for name, sign, _ in pairs):
        raise SagError(usage)
    return {name.strip(): value.strip() for name, _, value in pairs}


def tell(message: str) -> None:
    """What is not a result goes to standard error."""
    print(message, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_table(table: "ResultTable", title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from sag_core.views.tables import cell_text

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
    console.print(shown, table.footnote)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A bar in a terminal; in a log, a line every so often."""
    import time

    from rich import progress as bars
    from rich.console import Console

    from sag_core.config import share_cores
    from sag_core.progress import Epoch, Progress

    share_cores()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    bar = bars.Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    task, logged = bar.add_task("", total=1), time.monotonic()

    def step(fraction: float, message: str) -> None:
        nonlocal logged
        bar.update(task, completed=fraction, description=message)
        if not console.is_terminal and time.monotonic() - logged > 30:
            logged = time.monotonic()
            console.print(f"{fraction:.0%} {message}")

    def epoch(point: Epoch) -> None:
        qwk = "undefined" if point.dev_qwk is None else f"{point.dev_qwk:.3f}"
        console.print(
            f"{point.series}{', ' * bool(point.series)}epoch {point.number}: dev QWK {qwk}"
        )

    with bar:
        yield Progress(step, epoch)


def print_exhibit(exhibit: "Exhibit", *, with_caption: bool = False) -> None:
    if exhibit.table:
        print_table(exhibit.table, exhibit.title)
    if with_caption:
        print(exhibit.caption, end="\n\n")
