"""Stored audits of a run, and counterfactuals of its answers, as JSON under a subject."""

from typing import Any

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.store.database import schema
from sag_core.store.handle import any_row, replace_row
from sag_core.store.results.runs import Run

_audits = schema.audits.c


def load_audit_json(run: Run, subject: str) -> Any:
    """Return what is stored on the subject, or None. A visitor's goes before the operator's."""
    workspace = run.dataset.workspace
    query = (
        sa.select(_audits.content)
        .where(_audits.run_pk == run.id, _audits.subject == subject)
        .where(_audits.workspace_pk.in_(workspace.readable_ids))
        .order_by((_audits.workspace_pk == workspace.id).desc())
    )
    with workspace.reading() as connection:
        return connection.scalar(query)


def save_audit_json(run: Run, subject: str, content: Any) -> None:
    """Store it as the workspace's own, in place of what was stored about the subject."""
    workspace = run.dataset.workspace
    key = {"workspace_pk": workspace.id, "run_pk": run.id, "subject": subject}
    with workspace.writing() as connection:
        if not any_row(connection, schema.runs.c.id == run.id):
            raise SagError(f"The run “{run.name}” has been deleted.")
        replace_row(connection, schema.audits, key, content=content)
