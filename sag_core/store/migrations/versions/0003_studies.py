"""Studies, their participants and responses, and when an annotation was drawn."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _create(name: str, owner: str, owners: str, *parts: sa.schema.SchemaItem) -> None:
    reference = sa.ForeignKey(f"{owners}.id", name=op.f(f"fk_{name}_{owner}"), ondelete="CASCADE")
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(owner, sa.Integer(), reference, nullable=False),
        *parts,
        sqlite_autoincrement=True,
    )
    op.create_index(op.f(f"ix_{name}_{owner}"), name, [owner])


def upgrade() -> None:
    op.add_column("annotations", sa.Column("drawn_at", sa.Integer()))
    _create(
        "studies",
        "dataset_pk",
        "datasets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("dataset_revision", sa.Integer(), nullable=False),
        sa.Column("protocol", sa.JSON(), nullable=False),
        sa.UniqueConstraint("dataset_pk", "name", name=op.f("uq_studies_dataset_pk_name")),
    )
    _create(
        "participants",
        "study_pk",
        "studies",
        sa.Column("seat", sa.Integer(), nullable=False),
        sa.Column("token", sa.Text()),
        sa.UniqueConstraint("token", name=op.f("uq_participants_token")),
    )
    _create(
        "responses",
        "participant_pk",
        "participants",
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.UniqueConstraint(
            "participant_pk", "step", name=op.f("uq_responses_participant_pk_step")
        ),
    )
