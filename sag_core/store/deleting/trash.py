"""The trash: listing what was deleted, restoring it, and removing it for good."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import sqlalchemy as sa

from sag_core.errors import ConflictError, disk_errors
from sag_core.store.database import schema
from sag_core.store.database.deletion import name_before_deletion
from sag_core.store.database.reserve import keep_reserve
from sag_core.store.datasets import select_datasets
from sag_core.store.deleting.deleted_records import restore_kept_rows, restore_records
from sag_core.store.deleting.removal import Removal, carry_out_removals, noted_removals, trash_lock
from sag_core.store.deleting.wipe_schedule import is_wipe_pending, wipe
from sag_core.store.disk.unfinished import is_kept_for_training
from sag_core.store.handle import Workspace, not_found, update_row

_TABLES = {
    "data set": schema.datasets,
    "run": schema.runs,
    "study": schema.studies,
    "learning curve": schema.curves,
    "annotations": schema.deleted_records,
    "import": schema.deleted_records,
}


@dataclass(frozen=True)
class TrashItem:
    """Something that was deleted and can be restored."""

    workspace: Workspace
    kind: str
    """"data set", "run", "study", "learning curve", "annotations", or an undone "import"."""
    id: int
    name: str
    dataset_id: int
    dataset_name: str
    deleted_at: float

    @property
    def key(self) -> str:
        """What names it in a command, such as `run-12`."""
        return f"{self.kind.replace(' ', '-')}-{self.id}"

    @property
    def removal(self) -> Removal:
        """The request to remove it for good."""
        return Removal(self.workspace.id, _TABLES[self.kind], self.id, self.deleted_at)


def _select_trash(connection: sa.Connection, workspace: Workspace) -> list[TrashItem]:
    datasets, items = schema.datasets, []
    for kind, table in _TABLES.items():
        name = table.c.name if "name" in table.c else sa.literal("Learning curve")
        query = sa.select(table.c.id, name, datasets.c.id, datasets.c.name, table.c.deleted_at)
        query = query.where(schema.owned_by(table, workspace.id), table.c.deleted_at.is_not(None))
        if table is not datasets:
            query = query.where(table.c.dataset_pk == datasets.c.id)
        if table is schema.deleted_records:
            query = query.where(table.c.kind == kind)
        for pk, own_name, dataset_pk, dataset_name, when in connection.execute(query):
            own_name, dataset_name = map(name_before_deletion, (own_name, dataset_name))
            items.append(TrashItem(workspace, kind, pk, own_name, dataset_pk, dataset_name, when))
    return sorted(items, key=lambda item: item.deleted_at, reverse=True)


def list_trash(workspace: Workspace) -> list[TrashItem]:
    """Return what the workspace has deleted, the latest first."""
    with workspace.reading() as connection:
        return _select_trash(connection, workspace)


def find_in_trash(workspace: Workspace, key_or_name: str) -> TrashItem:
    """Return the item with this key, or the one of this name that was deleted last."""
    items = list_trash(workspace)
    for item in items:
        if key_or_name in (item.key, item.name):
            return item
    raise not_found("deleted item", key_or_name, [item.key for item in items])


def restore_item(item: TrashItem) -> str:
    """Bring it back, and return its name: a data set or run whose name is taken gets another."""
    workspace, table = item.workspace, _TABLES[item.kind]
    with disk_errors(), trash_lock(workspace.home), workspace.writing() as connection:
        if item.removal in noted_removals(workspace.home):
            raise ConflictError(f"“{item.name}” is being removed for good.")
        if item not in _select_trash(connection, workspace):
            raise ConflictError(f"“{item.name}” is no longer in the trash.")
        datasets = {dataset.id: dataset for dataset in select_datasets(connection, workspace)}
        if table is not schema.datasets and item.dataset_id not in datasets:
            raise ConflictError(f"Restore its data set, “{item.dataset_name}”, first.")
        if table is schema.deleted_records:
            restore_records(connection, datasets[item.dataset_id], item.id)
            return item.name
        name = item.name
        if table in (schema.runs, schema.studies):
            restore_kept_rows(connection, datasets[item.dataset_id], table, item.id, name)
        if table in (schema.datasets, schema.runs):
            name = _take_name_back(connection, workspace, table, item.id, item.name)
        update_row(connection, table, item.id, deleted_at=None)
        if table is schema.datasets:
            runs = schema.runs.c
            its_runs = sa.select(runs.id, runs.name).where(
                runs.dataset_pk == item.id,
                runs.workspace_pk == workspace.id,
                runs.deleted_at.is_(None),
            )
            for pk, run_name in connection.execute(its_runs).all():
                _take_name_back(
                    connection, workspace, schema.runs, pk, name_before_deletion(run_name)
                )
        return name


def _take_name_back(
    connection: sa.Connection, workspace: Workspace, table: sa.Table, pk: int, name: str
) -> str:
    """Give the row its name again, numbered if a row or a training has that, and return it."""
    others = sa.select(table.c.name).where(table.c.workspace_pk == workspace.id, table.c.id != pk)
    taken = set(connection.scalars(others))

    def is_free(option: str) -> bool:
        return option not in taken and not (
            table is schema.runs and is_kept_for_training(connection, workspace, option)
        )

    numbered = (f"{name[:90]} ({number})" for number in count(2))
    name = next(filter(is_free, chain([name], numbered)))
    update_row(connection, table, pk, name=name)
    return name


def remove_for_good(workspace: Workspace, items: Sequence[TrashItem]) -> None:
    """Remove these items from the trash and from the disk. One restored meanwhile stays.

    Earlier removals that were cut short are finished too.
    """
    home = workspace.home
    with disk_errors("The trash could not be emptied"), trash_lock(home):
        for item in set(items).intersection(list_trash(workspace)):
            item.removal.note_in(home).touch()
    carry_out_removals(workspace)
    workspace.measure_usage()
    wipe(workspace)
    keep_reserve(home)


def has_unfinished_removal(workspace: Workspace) -> bool:
    """Return whether a removal or an erasure was cut short. The app does postponed wipes."""
    is_noted = any(noted.workspace_id == workspace.id for noted in noted_removals(workspace.home))
    return is_noted or (workspace.may_wipe_at_once and is_wipe_pending(workspace.home))
