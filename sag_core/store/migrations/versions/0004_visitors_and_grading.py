"""Visitors' workspaces, jobs that workers share, and answers that are being graded."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _create(name: str, owners: dict[str, str], *parts: sa.schema.SchemaItem) -> None:
    references = (
        sa.Column(
            owner,
            sa.Integer(),
            sa.ForeignKey(f"{table}.id", name=op.f(f"fk_{name}_{owner}"), ondelete="CASCADE"),
            nullable=False,
        )
        for owner, table in owners.items()
    )
    key = sa.Column("id", sa.Integer(), primary_key=True)
    op.create_table(name, key, *references, *parts, sqlite_autoincrement=True)
    for owner in owners:
        op.create_index(op.f(f"ix_{name}_{owner}"), name, [owner])


def _counter(name: str, kind: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default="0")


def upgrade() -> None:
    op.add_column("workspaces", sa.Column("expires", sa.Float()))
    op.add_column("workspaces", _counter("private_revision"))
    op.add_column("workspaces", _counter("used_rows"))
    op.add_column("workspaces", _counter("used_bytes", sa.BigInteger))
    op.add_column("runs", _counter("disk_bytes", sa.BigInteger))
    op.add_column(
        "answers", sa.Column("is_reviewed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("jobs", _counter("attempt"))
    op.add_column("jobs", _counter("open_parts"))
    op.add_column("jobs", sa.Column("workspace_pk", sa.Integer()))
    op.execute(
        "UPDATE jobs SET workspace_pk = "
        "(SELECT workspace_pk FROM datasets WHERE datasets.id = jobs.dataset_pk)"
    )
    with op.batch_alter_table("jobs", table_kwargs={"sqlite_autoincrement": True}) as jobs:
        jobs.alter_column("workspace_pk", nullable=False)
        jobs.create_foreign_key(
            op.f("fk_jobs_workspace_pk"), "workspaces", ["workspace_pk"], ["id"], ondelete="CASCADE"
        )
        jobs.create_index(op.f("ix_jobs_workspace_pk"), ["workspace_pk"])
    _create(
        "private_annotations",
        {"workspace_pk": "workspaces", "answer_pk": "answers"},
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("score", sa.Float()),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.UniqueConstraint(
            "workspace_pk",
            "answer_pk",
            "annotator",
            name=op.f("uq_private_annotations_workspace_pk_answer_pk_annotator"),
        ),
    )
    _create(
        "proposals",
        {"answer_pk": "answers", "run_pk": "runs"},
        sa.Column("content", sa.JSON(), nullable=False),
        sa.UniqueConstraint("answer_pk", "run_pk", name=op.f("uq_proposals_answer_pk_run_pk")),
    )
    _create(
        "spending",
        {},
        sa.Column("spender", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("amount", sa.Float(), nullable=False),
        sa.Column("created", sa.Float(), nullable=False),
    )
