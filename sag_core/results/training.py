"""The results of the Train page: how a run was made."""

from dataclasses import dataclass, replace
from functools import cached_property

from sag_core.progress import Epoch
from sag_core.results.result_set import ResultSet
from sag_core.store.results.runs import Run
from sag_core.training.trainer import is_attached
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import Provenance, recipe_provenance
from sag_core.views.scores import dev_curve
from sag_core.views.tables import Cell, ResultTable


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(value) or "all"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        "automatic" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    )


def written_settings(run: Run) -> dict[str, str]:
    """Return the run's settings and versions as text, by name."""
    settings = run.record.settings
    options = settings.own_options if is_attached(settings.grader) else settings.values
    values = {"grader": settings.grader, "question_ids": settings.question_ids, **options}
    written = {name.replace("_", " "): _written(value) for name, value in values.items()}
    return written | run.record.versions


@dataclass
class TrainingResults(ResultSet):
    """The results on how a run was made."""

    run: Run

    @cached_property
    def provenance(self) -> Provenance:
        return recipe_provenance(self.run)

    @cached_property
    def epochs(self) -> list[Epoch]:
        """Every model's epochs, each named for its model."""
        return [
            replace(epoch, series=", ".join(filter(None, [model.label, epoch.series])))
            for model in self.run.record.models
            for epoch in model.curve
        ]


@TrainingResults.declare("settings")
def settings_table(results: TrainingResults) -> Exhibit:
    """Return a table of the run's settings and versions, without those left automatic."""
    settings = written_settings(results.run)
    stated = [[name, value] for name, value in settings.items() if value != "automatic"]
    notes = " ".join(results.run.record.notes)
    return Exhibit("Settings and versions", notes, table=ResultTable(["Name", "Value"], stated))


@TrainingResults.declare("models")
def models_table(results: TrainingResults) -> Exhibit:
    """Return a table with a row for each of the run's models."""
    models = results.run.record.models
    chosen = list(dict.fromkeys(name for model in models for name in model.chosen))
    header = ["Model", "Train", "Dev", "Seconds", *(name[0].upper() + name[1:] for name in chosen)]
    rows: list[list[Cell]] = [
        [
            model.label or "the only one",
            model.train_count,
            model.dev_count,
            round(model.seconds),
            *(_written(model.chosen.get(name, "")) for name in chosen),
        ]
        for model in models
    ]
    caption = "What each model trained on, and what was chosen on its dev answers."
    return Exhibit("Models", caption, table=ResultTable(header, rows))


@TrainingResults.declare("dev-curve", when=lambda results: results.epochs)
def dev_curve_chart(results: TrainingResults) -> Exhibit:
    """Return a chart of QWK on the dev answers after each epoch."""
    provenance = replace(results.provenance, answers="the dev answers")
    return with_provenance(dev_curve(results.epochs), provenance)
