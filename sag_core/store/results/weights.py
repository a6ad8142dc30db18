"""Word weights that were slow to compute, kept with the prediction that they explain."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.results.runs import Run

_weights = schema.word_weights


def _of_run(run: Run, *columns: Any) -> sa.Select[Any]:
    joined = _weights.join(schema.predictions)
    return sa.select(*columns).select_from(joined).where(schema.predictions.c.run_pk == run.id)


def load_weights(
    run: Run, method_key: str, prediction_ids: Collection[int] | None = None
) -> dict[int, Any]:
    """Return one method's stored weights as JSON, by prediction id.

    With very many `prediction_ids`, those of the run's other predictions come too.
    """
    query = _of_run(run, _weights.c.prediction_pk, _weights.c.content)
    query = query.where(_weights.c.method_key == method_key)
    if prediction_ids is not None and len(prediction_ids) < 5000:  # SQLite bounds its variables
        query = query.where(_weights.c.prediction_pk.in_(list(prediction_ids)))
    with run.dataset.workspace.reading() as connection:
        return {row.prediction_pk: row.content for row in connection.execute(query)}


def count_weights(run: Run) -> dict[str, int]:
    """Return how many of the run's predictions have weights, by method key."""
    query = _of_run(run, _weights.c.method_key, sa.func.count().label("total")).group_by(
        _weights.c.method_key
    )
    with run.dataset.workspace.reading() as connection:
        return {row.method_key: row.total for row in connection.execute(query)}


def save_weights(run: Run, method_key: str, contents: Mapping[int, Any]) -> None:
    """Store weights by prediction id, in place of any that a job or a command stored first."""
    same = _weights.c.method_key == method_key, _weights.c.prediction_pk == sa.bindparam("pk")
    # Those of a read-only run are its owner's: they depend on nothing of whoever asked.
    workspace = run.dataset.workspace
    with (workspace.operators if run.is_read_only else workspace).writing() as connection:
        connection.execute(_weights.delete().where(*same), [{"pk": pk} for pk in contents])
        connection.execute(
            _weights.insert(),
            [
                {"prediction_pk": pk, "method_key": method_key, "content": content}
                for pk, content in contents.items()
            ],
        )


def has_weights(run: Run, method_key: str) -> bool:
    """Return whether any of the run's predictions has weights under this key."""
    query = _of_run(run, _weights.c.prediction_pk).where(_weights.c.method_key == method_key)
    with run.dataset.workspace.reading() as connection:
        return connection.scalar(query.limit(1)) is not None


def predictions_with_weights(run: Run, method_key: str) -> set[int]:
    """Return the predictions that have weights under this key."""
    query = _of_run(run, _weights.c.prediction_pk).where(_weights.c.method_key == method_key)
    with run.dataset.workspace.reading() as connection:
        return set(connection.scalars(query))
