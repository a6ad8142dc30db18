"""The handle of a demo's visitor, which holds all the ways in which a visitor is restricted."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from sag_core.common import limits
from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.formats import Bundle
from sag_core.formats.options import ReadOptions
from sag_core.store import quotas
from sag_core.store.database import schema
from sag_core.store.database.engine import open_engine
from sag_core.store.handle import DEFAULT_NAME, Cost, Workspace, any_row, find_or_add_workspace

NOBODY = -1
"""The id of a visitor who owns nothing and can store nothing. What they see, all visitors may."""
# A demo's pages work in one process for everyone, so its visitors get less.
_FILE_MEGABYTES = 5
_ANSWER_LENGTH = 6_000
_KEYPHRASES = 100


@dataclass(frozen=True)
class VisitorWorkspace(Workspace):
    """A private workspace with quotas, which also reads what the operator has published."""

    operator_id: int

    may_download_data = may_attach_models = may_set_any_option = may_wipe_at_once = False
    may_keep_checkpoints = False  # since no quota counts them
    longest_edit = 600

    @property
    def operators(self) -> Workspace:
        return Workspace(self.home, self.operator_id)

    @property
    def anonymous(self) -> Workspace:
        return replace(self, id=NOBODY)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(megabytes=_FILE_MEGABYTES, rows=read_config().quota.rows)

    @contextmanager
    def writing(self, *, metered: bool = True) -> Iterator[sa.Connection]:
        columns = schema.workspaces.c
        is_alive = columns.id == self.id, columns.expires > time.time()
        with super().writing() as connection:
            if metered and not any_row(connection, *is_alive):
                raise SagError("This workspace was deleted, or has expired.")
            yield connection
            if metered:
                quotas.record_usage(connection, self.id)

    def spend(self, kind: quotas.DailyQuota, amount: float, *, only_ask: bool = False) -> None:
        with self.writing(metered=False) as connection:
            # With no cookies to tell visitors by, only the total can be checked.
            quotas.check_spending(connection, None if self.id == NOBODY else self.id, kind, amount)
            if not only_ask:
                quotas.record_spending(connection, self.id, kind, amount)

    def spent(self, kind: quotas.DailyQuota) -> float:
        with self.reading() as connection:
            return quotas.spent(connection, kind, self.id)

    def measure_usage(self) -> None:
        with self.writing():  # which measures at its end
            pass

    def check_cost(self, estimate: Callable[[], Cost]) -> None:
        cost = estimate()
        self.spend("job_minutes", cost.seconds / 60, only_ask=True)
        with self.reading() as connection:
            quotas.check_room(connection, self.id, 0, cost.disk_bytes)

    def check_queue(self, connection: sa.Connection) -> None:
        quotas.check_queue(connection, self.id, self.operator_id)

    def check_import(self, bundle: Bundle) -> None:
        rows = len([*bundle.answers, *bundle.questions, *bundle.annotations, *bundle.markups])
        limits.check(rows, read_config().quota.rows, "This demo cannot take {} rows at once")
        texts = [entry.record.text for entry in bundle.answers]
        texts += [entry.record.text or "" for entry in bundle.markups]
        longest = max(map(len, texts), default=0)
        limits.check(longest, _ANSWER_LENGTH, "This demo cannot take an answer of {} characters")
        keyphrases = Counter(entry.record[0] for entry in bundle.rubric)
        self.check_rubric(max(keyphrases.values(), default=0))

    def check_rubric(self, keyphrases: int) -> None:
        limits.check(keyphrases, _KEYPHRASES, "This demo cannot take {} keyphrases for a question")


def workspace_by_id(home: Path, workspace_id: int) -> Workspace | None:
    """Return the handle that the workspace's owner has, or None if it is gone or has expired."""
    table = schema.workspaces
    with open_engine(home).connect() as connection:
        row = connection.execute(table.select().where(table.c.id == workspace_id)).first()
    if not row or (row.expires is not None and row.expires < time.time()):
        return None
    if row.expires is None:
        return Workspace(home, row.id)
    return VisitorWorkspace(home, row.id, find_or_add_workspace(open_engine(home), DEFAULT_NAME))
