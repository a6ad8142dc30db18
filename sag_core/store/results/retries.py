"""Storing what a run's grader gives when it is asked again for test answers that got no score."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from sag_core.errors import ConflictError
from sag_core.store.contents.changes import answer_pks
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import next_revision
from sag_core.store.handle import update_row
from sag_core.store.results.runs import Graded, Run, RunRecord, Unscored

_predictions = schema.predictions


def save_retried(
    run: Run, results: Sequence[Graded | Unscored], notes_on: Callable[[int], Sequence[str]]
) -> None:
    """Store the results of test answers that still have no score. No score is ever replaced.

    `notes_on` gives the run's notes for a number of such answers, which are brought up to date.
    """
    dataset, runs = run.dataset, schema.runs.c
    with dataset.workspace.writing() as connection:
        is_listed = runs.id == run.id, runs.deleted_at.is_(None)
        if not (stored := connection.scalar(sa.select(runs.record).where(*is_listed))):
            raise ConflictError(f"Nothing changed: the run “{run.name}” has been deleted.")
        rows = connection.execute(_predictions.select().where(_predictions.c.run_pk == run.id))
        unscored = {row.answer_pk: row.id for row in rows if "score" not in row.prediction}
        outdated = notes_on(len(unscored))
        pks = answer_pks(connection, dataset.id, {result.answer.question_id for result in results})
        for result in results:
            if row_id := unscored.get(pk := pks[result.answer.key]):
                values = {"prediction": to_json(result.prediction)}
                if isinstance(result, Graded):
                    values["majority"] = result.majority
                    del unscored[pk]
                update_row(connection, _predictions, row_id, **values)
        record = from_json(RunRecord, stored)
        notes = [note for note in record.notes if note not in outdated]
        record = replace(record, notes=(*notes, *notes_on(len(unscored))))
        # Cached figures hang on the run's time and on its data set's revision.
        update_row(connection, schema.runs, run.id, record=to_json(record), created=time.time())
        if not dataset.is_read_only:
            next_revision(connection, dataset.id)
