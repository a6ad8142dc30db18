"""The `sag` command, which wraps the calls of `sag_core.api`.

Each command imports what it needs when it runs, so that help is instant.
"""

import atexit
import gc
import sys
from typing import Annotated

import typer

from sag_core.api.messages import as_command
from sag_core.cli import (
    attach,
    backups,
    data,
    experiments,
    explanations,
    hand_back,
    runs,
    serving,
    train,
    trash,
)
from sag_core.cli.common import confirm_calls
from sag_core.cli.output import checked_stdout
from sag_core.errors import SagError, disk_errors
from sag_core.training.calls import allow_calls

app = typer.Typer(
    help="Grade short answers, and see which words the grader, the rubric and people look at.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_OBJECTS_BETWEEN_COLLECTIONS = 700_000
_MODULES = (
    data,
    trash,
    train,
    attach,
    runs,
    hand_back,
    explanations,
    experiments,
    backups,
    serving,
)
for module in _MODULES:
    app.add_typer(module.commands)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"SAG Lens {version('sag-lens')}")
        raise typer.Exit


@app.callback()
def _take_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def main() -> None:
    """Run the command line. An error that the user can put right prints with no traceback."""
    # Commands build many small records and few cycles. Python's default would spend a fifth of
    # their time on looking for some, and another search at exit can take a second.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        with disk_errors(), checked_stdout(), as_command(), allow_calls(ask=confirm_calls):
            app(prog_name="sag")
    except SagError as error:
        sys.exit(f"Error: {error}")
