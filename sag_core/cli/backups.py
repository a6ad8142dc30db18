"""Commands that back up a workspace and restore it."""

from pathlib import Path

import typer

from sag_core.api.messages import print_notes
from sag_core.wording import plural

commands = typer.Typer()


@commands.command()
def backup(file: Path) -> None:
    """Write every data set, run and study to one file."""
    from sag_core.store.backup import back_up
    from sag_core.store.workspace import open_workspace

    copied = back_up(open_workspace(), file)
    print(
        f"Wrote {plural(len(copied.datasets), 'data set')} and "
        f"{plural(len(copied.runs), 'run')} to {file}."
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
