"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "workspaces",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("examples_added", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workspaces")),
        sa.UniqueConstraint("name", name=op.f("uq_workspaces_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("workspace_pk", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("is_example", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_pk"],
            ["workspaces.id"],
            name=op.f("fk_datasets_workspace_pk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_datasets")),
        sa.UniqueConstraint("workspace_pk", "name", name=op.f("uq_datasets_workspace_pk_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_datasets_workspace_pk"), "datasets", ["workspace_pk"], unique=False)
    op.create_table(
        "imports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dataset_pk", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created", sa.Float(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("changes", sa.JSON(), nullable=False),
        sa.Column("reversal", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_pk"], ["datasets.id"], name=op.f("fk_imports_dataset_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_imports_dataset_pk"), "imports", ["dataset_pk"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dataset_pk", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("in_background", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("fraction", sa.Float(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("curve", sa.JSON(), nullable=False),
        sa.Column("cancel_requested", sa.Boolean(), nullable=False),
        sa.Column("interruptions", sa.Integer(), nullable=False),
        sa.Column("created", sa.Float(), nullable=False),
        sa.Column("heartbeat", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_pk"], ["datasets.id"], name=op.f("fk_jobs_dataset_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_dataset_pk"), "jobs", ["dataset_pk"], unique=False)
    op.create_table(
        "questions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dataset_pk", sa.Integer(), nullable=False),
        sa.Column("question_id", sa.Text(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_pk"],
            ["datasets.id"],
            name=op.f("fk_questions_dataset_pk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_questions")),
        sa.UniqueConstraint(
            "dataset_pk", "question_id", name=op.f("uq_questions_dataset_pk_question_id")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_questions_dataset_pk"), "questions", ["dataset_pk"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("workspace_pk", sa.Integer(), nullable=False),
        sa.Column("dataset_pk", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("dataset_revision", sa.Integer(), nullable=False),
        sa.Column("created", sa.Float(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("trained_on", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_pk"], ["datasets.id"], name=op.f("fk_runs_dataset_pk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_pk"],
            ["workspaces.id"],
            name=op.f("fk_runs_workspace_pk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sa.UniqueConstraint("workspace_pk", "name", name=op.f("uq_runs_workspace_pk_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runs_dataset_pk"), "runs", ["dataset_pk"], unique=False)
    op.create_index(op.f("ix_runs_workspace_pk"), "runs", ["workspace_pk"], unique=False)
    op.create_table(
        "answers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("question_pk", sa.Integer(), nullable=False),
        sa.Column("answer_id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("score2", sa.Float(), nullable=True),
        sa.Column("split", sa.Text(), nullable=True),
        sa.Column("item_scores", sa.JSON(), nullable=False),
        sa.Column("word_ends", sa.JSON(), nullable=False),
        sa.Column("extra", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["question_pk"],
            ["questions.id"],
            name=op.f("fk_answers_question_pk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_answers")),
        sa.UniqueConstraint(
            "question_pk", "answer_id", name=op.f("uq_answers_question_pk_answer_id")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_answers_question_pk"), "answers", ["question_pk"], unique=False)
    op.create_table(
        "annotations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("answer_pk", sa.Integer(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["answer_pk"], ["answers.id"], name=op.f("fk_annotations_answer_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_annotations")),
        sa.UniqueConstraint(
            "answer_pk", "annotator", name=op.f("uq_annotations_answer_pk_annotator")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_annotations_answer_pk"), "annotations", ["answer_pk"], unique=False)
    op.create_table(
        "predictions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_pk", sa.Integer(), nullable=False),
        sa.Column("answer_pk", sa.Integer(), nullable=False),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("score2", sa.Float(), nullable=True),
        sa.Column("item_scores", sa.JSON(), nullable=False),
        sa.Column("prediction", sa.JSON(), nullable=False),
        sa.Column("majority", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["answer_pk"], ["answers.id"], name=op.f("fk_predictions_answer_pk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.id"], name=op.f("fk_predictions_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_predictions")),
        sa.UniqueConstraint("run_pk", "answer_pk", name=op.f("uq_predictions_run_pk_answer_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_predictions_answer_pk"), "predictions", ["answer_pk"], unique=False)
    op.create_index(op.f("ix_predictions_run_pk"), "predictions", ["run_pk"], unique=False)
    op.create_table(
        "word_weights",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("prediction_pk", sa.Integer(), nullable=False),
        sa.Column("method_key", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_pk"],
            ["predictions.id"],
            name=op.f("fk_word_weights_prediction_pk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_word_weights")),
        sa.UniqueConstraint(
            "prediction_pk", "method_key", name=op.f("uq_word_weights_prediction_pk_method_key")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_word_weights_prediction_pk"), "word_weights", ["prediction_pk"], unique=False
    )
