"""Commands that delete, undo an import, and list, restore or empty the trash."""

from typing import Annotated, Literal

import typer

import sag_core as sag
from sag_core.api.messages import print_notes
from sag_core.cli.common import DatasetName, print_table
from sag_core.errors import SagError
from sag_core.wording import moment, plural

commands = typer.Typer()
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


@commands.command()
def undo(dataset: DatasetName) -> None:
    """Reverse a data set's latest import."""
    from sag_core.store.deleting.undo import undo_import

    undone = undo_import(sag.open_dataset(dataset).stored)
    print(f"Undid the import of {', '.join(undone.files)}: {' '.join(undone.changes)}")


@commands.command()
def delete(kind: Literal["dataset", "run"], name: str, yes: Yes = False) -> None:
    """Move a run, or a data set with its runs, to the trash."""
    found = sag.open_dataset(name) if kind == "dataset" else sag.open_run(name)
    if not yes:
        typer.confirm(f"Move “{found.name}” to the trash?", abort=True, err=True)
    found.delete()
    print_notes(f"“{found.name}” is in the trash. `sag trash empty` removes it from the disk.")


@commands.command()
def trash(
    action: Literal["list", "restore", "empty"] = typer.Argument("list"),
    items: Annotated[
        list[str] | None,
        typer.Argument(metavar="ITEM...", help="Keys or names from the list. empty: all, if none."),
    ] = None,
    yes: Yes = False,
) -> None:
    """List what was deleted or undone, restore it, or remove it for good."""
    from sag_core.store.database.wiping import NoRoomToWipeError
    from sag_core.store.deleting.trash import (
        find_in_trash,
        has_unfinished_removal,
        list_trash,
        remove_for_good,
        restore_item,
    )
    from sag_core.store.workspace import open_workspace
    from sag_core.views.tables import ResultTable

    workspace = open_workspace()
    chosen = [find_in_trash(workspace, item) for item in items] if items else list_trash(workspace)
    if action == "list":
        rows = [(i.key, i.name, i.dataset_name, moment(i.deleted_at)) for i in chosen]
        print_table(ResultTable(["Key", "Name", "Data set", "Deleted"], rows))
        if has_unfinished_removal(workspace):
            print_notes("A removal is not finished, so some of its text may still be on the disk.")
    elif action == "restore":
        if not items:
            raise SagError("Name what to restore. `sag trash` lists it.")
        for item in chosen:
            print(f"Restored “{restore_item(item)}”.")
    else:
        if chosen and not yes:
            typer.confirm(f"Remove {plural(len(chosen), 'item')} for good?", abort=True, err=True)
        try:
            remove_for_good(workspace, chosen)
        except NoRoomToWipeError as error:  # their room is free, which a full disk needs most
            print_notes(str(error))
        print(f"Removed {plural(len(chosen), 'item')} for good.")
