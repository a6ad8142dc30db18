"""The tables. A change here needs a migration in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _table(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    # Ids are never reused, so a cache keyed by one cannot serve a deleted row's successor.
    key = sa.Column("id", sa.Integer, primary_key=True)
    return sa.Table(name, metadata, key, *parts, sqlite_autoincrement=True)


def _owner(name: str, table: str) -> sa.Column[Any]:
    reference = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, reference, nullable=False, index=True)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


workspaces = _table(
    "workspaces",
    _required("name", sa.Text),
    _required("examples_added", sa.Boolean),
    sa.UniqueConstraint("name"),
)
datasets = _table(
    "datasets",
    _owner("workspace_pk", "workspaces"),
    _required("name", sa.Text),
    _required("revision", sa.Integer),
    _required("is_example", sa.Boolean),
    sa.UniqueConstraint("workspace_pk", "name"),
)
imports = _table(
    "imports",
    _owner("dataset_pk", "datasets"),
    _required("revision", sa.Integer),
    _required("created", sa.Float),
    _required("files", sa.JSON),
    _required("changes", sa.JSON),
    _required("reversal", sa.JSON),
)
questions = _table(
    "questions",
    _owner("dataset_pk", "datasets"),
    _required("question_id", sa.Text),
    _required("definition", sa.JSON),
    sa.UniqueConstraint("dataset_pk", "question_id"),
)
answers = _table(
    "answers",
    _owner("question_pk", "questions"),
    _required("answer_id", sa.Text),
    _required("text", sa.Text),
    sa.Column("score", sa.Float),
    sa.Column("score2", sa.Float),
    sa.Column("split", sa.Text),
    _required("item_scores", sa.JSON),
    _required("word_ends", sa.JSON),
    _required("extra", sa.JSON),
    sa.UniqueConstraint("question_pk", "answer_id"),
)
annotations = _table(
    "annotations",
    _owner("answer_pk", "answers"),
    _required("annotator", sa.Text),
    _required("source", sa.Text),
    sa.Column("score", sa.Float),
    _required("spans", sa.JSON),
    sa.Column("drawn_at", sa.Integer),  # the data set's revision when it was drawn in the app
    sa.UniqueConstraint("answer_pk", "annotator"),
)
runs = _table(
    "runs",
    _owner("workspace_pk", "workspaces"),
    _owner("dataset_pk", "datasets"),
    _required("name", sa.Text),
    _required("folder", sa.Text),
    _required("dataset_revision", sa.Integer),
    _required("created", sa.Float),
    _required("record", sa.JSON),
    _required("trained_on", sa.JSON),
    sa.UniqueConstraint("workspace_pk", "name"),
)
predictions = _table(
    "predictions",
    _owner("run_pk", "runs"),
    _owner("answer_pk", "answers"),
    _required("model", sa.Integer),
    sa.Column("score", sa.Float),
    sa.Column("score2", sa.Float),
    _required("item_scores", sa.JSON),
    _required("prediction", sa.JSON),
    sa.Column("majority", sa.Float),
    sa.UniqueConstraint("run_pk", "answer_pk"),
)
word_weights = _table(
    "word_weights",
    _owner("prediction_pk", "predictions"),
    _required("method_key", sa.Text),
    _required("content", sa.JSON),
    sa.UniqueConstraint("prediction_pk", "method_key"),
)
jobs = _table(
    "jobs",
    _owner("dataset_pk", "datasets"),
    _required("kind", sa.Text),
    _required("title", sa.Text),
    _required("payload", sa.JSON),
    _required("in_background", sa.Boolean),
    _required("state", sa.Text),
    _required("fraction", sa.Float),
    _required("message", sa.Text),
    _required("curve", sa.JSON),
    _required("cancel_requested", sa.Boolean),
    _required("interruptions", sa.Integer),
    _required("created", sa.Float),
    _required("heartbeat", sa.Float),
)
curves = _table(
    "curves",
    _owner("dataset_pk", "datasets"),
    _required("design", sa.JSON),
    _required("fingerprints", sa.JSON),
    _required("created", sa.Float),
)
curve_points = _table(
    "curve_points",
    _owner("dataset_pk", "datasets"),
    _required("fingerprint", sa.Text),
    _required("results", sa.JSON),
    sa.UniqueConstraint("dataset_pk", "fingerprint"),
)
studies = _table(
    "studies",
    _owner("dataset_pk", "datasets"),
    _required("name", sa.Text),
    _required("dataset_revision", sa.Integer),
    _required("protocol", sa.JSON),
    sa.UniqueConstraint("dataset_pk", "name"),
)
participants = _table(
    "participants",
    _owner("study_pk", "studies"),
    _required("seat", sa.Integer),
    sa.Column("token", sa.Text),  # none while the link is revoked
    sa.UniqueConstraint("token"),
)
responses = _table(
    "responses",
    _owner("participant_pk", "participants"),
    _required("step", sa.Integer),
    _required("content", sa.JSON),
    sa.UniqueConstraint("participant_pk", "step"),
)
