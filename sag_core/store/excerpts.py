"""The part of a workspace that someone else needs in order to reproduce a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.datasets import get_dataset
from sag_core.store.handle import Workspace
from sag_core.store.results.runs import get_run, list_runs

_PRIVATE_TABLES = (
    schema.imports,  # earlier versions of the data, and hashes of students' names
    schema.annotation_drafts,
    schema.feedback,
    schema.hand_back_settings,
)
_PRIVATE_COLUMNS = (
    schema.datasets.c.id_key,  # with it, a guess at a student's address could be checked
    schema.studies.c.address,
    schema.participants.c.token,  # opens that participant's link
)
_NOT_ABOUT_ONE_RUN = (schema.studies, schema.curves, schema.curve_points)


@dataclass(frozen=True)
class Excerpt:
    """Some data sets with all that was made from them, and some runs with only their data."""

    whole_datasets: frozenset[int]
    datasets: frozenset[int]
    runs: frozenset[int]

    @classmethod
    def of(cls, workspace: Workspace, datasets: Sequence[str], runs: Sequence[str]) -> "Excerpt":
        """Return the excerpt with these names. A data set of a named run gives no other runs."""
        named = [get_run(workspace, name) for name in runs]
        with_runs = frozenset(run.dataset.id for run in named)
        chosen = [get_dataset(workspace, name) for name in datasets]
        whole = [dataset for dataset in chosen if dataset.id not in with_runs]
        whole_ids = frozenset(dataset.id for dataset in whole)
        all_runs = [*named, *(run for dataset in whole for run in list_runs(dataset))]
        return cls(whole_ids, whole_ids | with_runs, frozenset(run.id for run in all_runs))

    def narrow(self, table: sa.Table, rows: sa.Select[Any]) -> sa.Select[Any]:
        """Return the query for a table's rows without those, and the secrets, that stay behind.

        It need not exclude a row that belongs to an excluded one, since no such row is copied.
        """
        private = [column.name for column in _PRIVATE_COLUMNS if column.table is table]
        rows = rows.with_only_columns(*(c for c in table.c if c.name not in private))
        if table in _PRIVATE_TABLES:
            return rows.where(sa.false())
        if table in _NOT_ABOUT_ONE_RUN:
            return rows.where(table.c.dataset_pk.in_(self.whole_datasets))
        ids = {schema.datasets: self.datasets, schema.runs: self.runs}.get(table)
        return rows if ids is None else rows.where(table.c.id.in_(ids))
