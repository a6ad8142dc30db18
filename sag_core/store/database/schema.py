"""The tables. A change here needs a migration in `migrations/versions`."""

from typing import Any
from uuid import uuid4

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class AnyText(sa.TypeDecorator[str]):
    """A text column that can hold NUL. PostgreSQL's cannot, so there it is escaped."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value is None or dialect.name == "sqlite":
            return value
        return value.replace("\uffff", "\uffff1").replace("\0", "\uffff0")

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value is None or dialect.name == "sqlite":
            return value
        return value.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


def _table(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    # Ids are never reused, so a cache keyed by one cannot serve a deleted row's successor.
    key = sa.Column("id", sa.Integer, primary_key=True)
    return sa.Table(name, metadata, key, *parts, sqlite_autoincrement=True)


def _owner(name: str, table: str) -> sa.Column[Any]:
    """Return a required foreign key, whose row is deleted with the row that it refers to."""
    reference = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, reference, nullable=False, index=True)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _counter(name: str, kind: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default="0")


def _flag(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _deleted_at() -> sa.Column[Any]:
    """Return a time that is set while the row is in the trash."""
    return sa.Column("deleted_at", sa.Float)


workspaces = _table(
    "workspaces",
    _required("name", AnyText),
    _required("examples_added", sa.Boolean),
    sa.Column("expires", sa.Float),  # only a visitor's does
    _counter("private_revision"),
    _counter("deletions"),  # rises with each deletion, undo and erasure
    _counter("used_rows"),
    _counter("used_bytes", sa.BigInteger),
    sa.UniqueConstraint("name"),
)
datasets = _table(
    "datasets",
    _owner("workspace_pk", "workspaces"),
    _required("name", AnyText),
    _required("revision", sa.Integer),
    _required("is_example", sa.Boolean),
    _flag("is_published"),
    sa.Column("uid", AnyText, default=lambda: uuid4().hex),
    _counter("imports_revision"),  # the revision of its last import or undo
    sa.Column("id_key", AnyText),  # the secret under which students' ids are hashed
    _deleted_at(),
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
    sa.Column("name_hashes", sa.JSON, nullable=False, server_default="[]"),  # see names.py
)
questions = _table(
    "questions",
    _owner("dataset_pk", "datasets"),
    _required("question_id", AnyText),
    _required("definition", sa.JSON),
    sa.UniqueConstraint("dataset_pk", "question_id"),
)
answers = _table(
    "answers",
    _owner("question_pk", "questions"),
    _required("answer_id", AnyText),
    _required("text", AnyText),
    sa.Column("score", sa.Float),
    sa.Column("score2", sa.Float),
    sa.Column("split", AnyText),
    _required("item_scores", sa.JSON),
    _required("word_ends", sa.JSON),
    _required("extra", sa.JSON),
    _flag("is_reviewed"),
    _counter("score_revision"),
    sa.Column("ticks", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("rater_scores", sa.JSON, nullable=False, server_default="{}"),
    _flag("score_is_median"),
    sa.Column("corrected_score", sa.Float),
    _flag("is_marked_along"),
    sa.UniqueConstraint("question_pk", "answer_id"),
)
annotations = _table(
    "annotations",
    _owner("answer_pk", "answers"),
    _required("annotator", AnyText),
    _required("source", AnyText),
    sa.Column("score", sa.Float),
    _required("spans", sa.JSON),
    sa.Column("drawn_at", sa.Integer),  # the data set's revision when it was drawn in the app
    sa.UniqueConstraint("answer_pk", "annotator"),
)
private_annotations = _table(
    "private_annotations",
    _owner("workspace_pk", "workspaces"),
    _owner("answer_pk", "answers"),
    _required("annotator", AnyText),
    _required("source", AnyText),
    sa.Column("score", sa.Float),
    _required("spans", sa.JSON),
    sa.UniqueConstraint("workspace_pk", "answer_pk", "annotator"),
)
annotation_drafts = _table(
    "annotation_drafts",
    _owner("workspace_pk", "workspaces"),
    _owner("answer_pk", "answers"),
    _required("annotator", AnyText),
    _required("content", sa.JSON),
    sa.UniqueConstraint("workspace_pk", "answer_pk", "annotator"),
)
deleted_records = _table(
    "deleted_records",
    _owner("workspace_pk", "workspaces"),
    _owner("dataset_pk", "datasets"),
    _required("kind", AnyText),
    _required("name", AnyText),
    _required("deleted_at", sa.Float),
    _required("content", sa.JSON),
)
runs = _table(
    "runs",
    _owner("workspace_pk", "workspaces"),
    _owner("dataset_pk", "datasets"),
    _required("name", AnyText),
    _required("folder", AnyText),
    _required("dataset_revision", sa.Integer),
    _required("created", sa.Float),
    _required("record", sa.JSON),
    _required("trained_on", sa.JSON),
    _counter("disk_bytes", sa.BigInteger),
    _deleted_at(),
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
    sa.Column("rater_scores", sa.JSON, nullable=False, server_default="{}"),
    sa.UniqueConstraint("run_pk", "answer_pk"),
)
word_weights = _table(
    "word_weights",
    _owner("prediction_pk", "predictions"),
    _required("method_key", AnyText),
    _required("content", sa.JSON),
    sa.UniqueConstraint("prediction_pk", "method_key"),
)
# A visitor's audit of the operator's run is the visitor's own.
audits = _table(
    "audits",
    _owner("workspace_pk", "workspaces"),
    _owner("run_pk", "runs"),
    _required("subject", AnyText),
    _required("content", sa.JSON),
    sa.UniqueConstraint("workspace_pk", "run_pk", "subject"),
)
proposals = _table(
    "proposals",
    _owner("answer_pk", "answers"),
    _owner("run_pk", "runs"),
    _required("content", sa.JSON),
    sa.UniqueConstraint("answer_pk", "run_pk"),
)
chosen_graders = _table(
    "chosen_graders",
    _owner("question_pk", "questions"),
    _required("created", sa.Float),
    _required("description", sa.JSON),
    sa.UniqueConstraint("question_pk"),
)
# Apart from `chosen_graders`, so that removing a run leaves the scores that it gave.
chosen_runs = _table(
    "chosen_runs",
    _owner("grader_pk", "chosen_graders"),
    _owner("run_pk", "runs"),
    sa.UniqueConstraint("grader_pk"),
)
grader_scores = _table(
    "grader_scores",
    _owner("answer_pk", "answers"),
    _owner("grader_pk", "chosen_graders"),
    _required("content", sa.JSON),
    sa.UniqueConstraint("answer_pk"),
)
feedback = _table(
    "feedback",
    _owner("answer_pk", "answers"),
    _required("content", sa.JSON),
    sa.UniqueConstraint("answer_pk"),
)
hand_back_settings = _table(
    "hand_back_settings",
    _owner("dataset_pk", "datasets"),
    _required("content", sa.JSON),
    sa.UniqueConstraint("dataset_pk"),
)
# What the reference grader's models found in an answer, so that no page has to run them.
readings = _table(
    "readings",
    _owner("answer_pk", "answers"),
    _required("version", AnyText),
    _required("content", sa.JSON),
    sa.UniqueConstraint("answer_pk", "version"),
)
jobs = _table(
    "jobs",
    _owner("workspace_pk", "workspaces"),
    _owner("dataset_pk", "datasets"),
    _required("kind", AnyText),
    _required("title", AnyText),
    _required("payload", sa.JSON),
    _required("in_background", sa.Boolean),
    _required("state", AnyText),
    _required("fraction", sa.Float),
    _required("message", AnyText),
    _required("curve", sa.JSON),
    _required("cancel_requested", sa.Boolean),
    _required("interruptions", sa.Integer),
    _required("created", sa.Float),
    _required("heartbeat", sa.Float),
    _counter("attempt"),
    _counter("open_parts"),
)
ACTIVE_STATES = ("queued", "running")
"""The states of a job that has not ended."""
curves = _table(
    "curves",
    _owner("dataset_pk", "datasets"),
    _required("design", sa.JSON),
    _required("fingerprints", sa.JSON),
    _required("created", sa.Float),
    _deleted_at(),
)
curve_points = _table(
    "curve_points",
    _owner("dataset_pk", "datasets"),
    _required("fingerprint", AnyText),
    _required("results", sa.JSON),
    sa.UniqueConstraint("dataset_pk", "fingerprint"),
)
studies = _table(
    "studies",
    _owner("dataset_pk", "datasets"),
    _required("name", AnyText),
    _required("dataset_revision", sa.Integer),
    _required("protocol", sa.JSON),
    sa.Column("address", AnyText),  # where participants reach the app
    _deleted_at(),
    sa.UniqueConstraint("dataset_pk", "name"),
)
participants = _table(
    "participants",
    _owner("study_pk", "studies"),
    _required("seat", sa.Integer),
    sa.Column("token", AnyText),  # none while the link is revoked
    sa.UniqueConstraint("token"),
)
responses = _table(
    "responses",
    _owner("participant_pk", "participants"),
    _required("step", sa.Integer),
    _required("content", sa.JSON),
    sa.UniqueConstraint("participant_pk", "step"),
)
spending = _table(
    "spending",
    _required("spender", sa.Integer),  # a workspace, which the row outlives
    _required("kind", AnyText),
    _required("amount", sa.Float),
    _required("created", sa.Float),
)
passes = _table(
    "passes",
    _required("digest", AnyText),
    _required("expires", sa.Float),
    sa.UniqueConstraint("digest"),
)

OWNED_TABLES = [table for table in metadata.sorted_tables if table.foreign_keys]
"""The tables whose rows belong to a workspace, each after those that it refers to."""


def owned_by(table: sa.Table, workspace_pk: object) -> sa.ColumnElement[bool]:
    """Return the condition that a row is the workspace's, going by its first foreign key."""
    reference = next(key for column in table.c for key in column.foreign_keys)
    owner = reference.column.table
    if owner is workspaces:
        return reference.parent == workspace_pk
    return reference.parent.in_(sa.select(owner.c.id).where(owned_by(owner, workspace_pk)))
