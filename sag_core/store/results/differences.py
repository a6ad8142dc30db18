"""Where a run's test answers differ from its data set's today. The database does the comparing."""

import sqlalchemy as sa

from sag_core.records import AnswerKey, Split
from sag_core.store.database import schema
from sag_core.store.results.runs import TRUE_SCORES, Run

_answers, _predictions = schema.answers, schema.predictions
_KEY = schema.questions.c.question_id, _answers.c.answer_id


def rescored_answers(run: Run) -> dict[AnswerKey, tuple[float | None, float | None]]:
    """Return the total then and now of each test answer of which any true score has changed."""
    then, now = ([table.c[name] for name in TRUE_SCORES] for table in (_predictions, _answers))
    # PostgreSQL cannot compare JSON. Equal values can differ as text, so Python has the last word.
    may_differ = (
        sa.cast(old, sa.Text).is_distinct_from(sa.cast(new, sa.Text))
        for old, new in zip(then, now, strict=True)
    )
    query = (
        sa.select(*_KEY, *then, *now)
        .select_from(_predictions.join(_answers).join(schema.questions))
        .where(_predictions.c.run_pk == run.id, sa.or_(*may_differ))
        .order_by(_answers.c.id)
    )
    with run.dataset.workspace.reading() as connection:
        return {
            (question_id, answer_id): (scores[0], scores[len(then)])
            for question_id, answer_id, *scores in connection.execute(query)
            if scores[: len(then)] != scores[len(then) :]
        }


def untested_answers(run: Run) -> dict[AnswerKey, Split | None]:
    """Return the split of each graded answer to the run's questions that it has no result for."""
    tested = sa.select(_predictions.c.answer_pk).where(_predictions.c.run_pk == run.id)
    query = (
        sa.select(*_KEY, _answers.c.split)
        .join_from(_answers, schema.questions)
        .where(schema.questions.c.dataset_pk == run.dataset.id, _answers.c.score.is_not(None))
        .where(_KEY[0].in_(list(run.record.questions)), _answers.c.id.not_in(tested))
        .order_by(_answers.c.id)
    )
    with run.dataset.workspace.reading() as connection:
        return {(row[0], row[1]): row[2] for row in connection.execute(query)}
