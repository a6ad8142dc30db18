"""Tables of how a run was made."""

from sag_core.store.results.runs import Run
from sag_core.training.trainer import is_attached
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import recipe_provenance
from sag_core.views.tables import ResultTable


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(value) or "all"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        "automatic" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    )


def written_settings(run: Run) -> dict[str, str]:
    """The run's settings and versions as text, by name."""
    settings = run.record.settings
    options = settings.own_options if is_attached(settings.grader) else settings.values
    values = {"grader": settings.grader, "question_ids": settings.question_ids, **options}
    written = {name.replace("_", " "): _written(value) for name, value in values.items()}
    return written | run.record.versions


def settings_tables(run: Run) -> list[Exhibit]:
    """A table of the run's settings and versions, and one of its models."""
    models = run.record.models
    chosen = list(dict.fromkeys(name for model in models for name in model.chosen))
    stated = [
        [name, value] for name, value in written_settings(run).items() if value != "automatic"
    ]
    exhibits = [
        Exhibit(
            "Settings and versions",
            " ".join(run.record.notes),
            table=ResultTable(["Name", "Value"], stated),
        ),
        Exhibit(
            "Models",
            "What each model trained on, and what was chosen on its dev answers.",
            table=ResultTable(
                [
                    "Model",
                    "Train",
                    "Dev",
                    "Seconds",
                    *(name[0].upper() + name[1:] for name in chosen),
                ],
                [
                    [
                        model.label or "the only one",
                        model.train_count,
                        model.dev_count,
                        round(model.seconds),
                        *(_written(model.chosen.get(name, "")) for name in chosen),
                    ]
                    for model in models
                ],
            ),
        ),
    ]
    return [with_provenance(exhibit, recipe_provenance(run)) for exhibit in exhibits]
