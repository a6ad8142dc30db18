"""Learning-curve experiments and their finished points."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _create(name: str, *parts: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dataset_pk", sa.Integer(), nullable=False),
        *parts,
        sa.ForeignKeyConstraint(
            ["dataset_pk"], ["datasets.id"], name=op.f(f"fk_{name}_dataset_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f(f"ix_{name}_dataset_pk"), name, ["dataset_pk"])


def upgrade() -> None:
    _create(
        "curves",
        sa.Column("design", sa.JSON(), nullable=False),
        sa.Column("fingerprints", sa.JSON(), nullable=False),
        sa.Column("created", sa.Float(), nullable=False),
    )
    _create(
        "curve_points",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("results", sa.JSON(), nullable=False),
        sa.UniqueConstraint(
            "dataset_pk", "fingerprint", name=op.f("uq_curve_points_dataset_pk_fingerprint")
        ),
    )
