"""Keyed hashes of the names that an import left out, and a count of deletions."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column(
        "workspaces", sa.Column("deletions", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column(
        "imports", sa.Column("name_hashes", sa.JSON(), nullable=False, server_default="[]")
    )
