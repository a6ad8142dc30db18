"""Finding the run that a training plan would only make again."""

from collections.abc import Sequence

from sag_core.store.database.codec import to_json
from sag_core.store.results.runs import Run, list_runs, load_tested, load_trained_on
from sag_core.training.data_versions import data_versions
from sag_core.training.plan import Plan
from sag_core.training.provenance import provenance


def equal_run(plan: Plan, name: str | None, among: Sequence[Run] | None = None) -> Run | None:
    """Return the newest run with the plan's settings, data and pretrained files, and any `name`.

    `among` are the data set's runs, if they have been listed already.
    """
    listed = list_runs(plan.dataset) if among is None else among
    runs = (run for run in listed if name is None or run.name == name.strip())
    return next((run for run in runs if _is_made_by(run, plan)), None)


def _is_made_by(run: Run, plan: Plan) -> bool:
    record = run.record
    if to_json(record.settings) != to_json(plan.settings) or record.questions != plan.questions:
        return False
    stored = [one.answer for one in load_tested(run)]
    planned = [answer for model in plan.models for answer in model.test]
    tested, to_test = ({a.key: (a.text, a.true_scores) for a in side} for side in (stored, planned))
    return (
        data_versions(plan).items() <= record.versions.items()
        and load_trained_on(run) == plan.trained_on
        and tested == to_test
        and all(
            provenance(plan.settings, training_data).items() <= model.chosen.items()
            for training_data, model in zip(plan.per_model, record.models, strict=True)
        )
    )
