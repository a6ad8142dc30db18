"""Commands that back up a workspace and restore it."""

from pathlib import Path
from typing import Annotated

import typer

from sag_core.api.messages import print_notes
from sag_core.wording import plural

commands = typer.Typer()


@commands.command()
def backup(
    file: Path,
    dataset: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this data set, with its runs. Repeatable."),
    ] = None,
    run: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this run, with its data set. Repeatable."),
    ] = None,
) -> None:
    """Write every data set, run and study to one file, or just some of them for a reviewer."""
    from sag_core.store.backup import back_up
    from sag_core.store.excerpts import Excerpt
    from sag_core.store.workspace import open_workspace

    workspace = open_workspace()
    excerpt = Excerpt.of(workspace, dataset or (), run or ()) if dataset or run else None
    copied = back_up(workspace, file, excerpt)
    print(
        f"Wrote {plural(len(copied.datasets), 'data set')} and "
        f"{plural(len(copied.runs), 'run')} to {file}."
    )
    if excerpt:
        print_notes(
            "It is for someone else, so it has no feedback to students, no links of participants, "
            "no undo history, and nothing that ties answers to names."
        )


@commands.command()
def restore(file: Path) -> None:
    """Add a backup's data sets, runs and studies to the workspace."""
    from sag_core.store import backup
    from sag_core.store.workspace import open_workspace

    copied = backup.restore(open_workspace(), file)
    print(
        f"Restored {plural(len(copied.datasets), 'data set')} and "
        f"{plural(len(copied.runs), 'run')}."
    )
    for line in copied.damaged:
        print_notes(line)
