"""The results on how a grader's figures vary with its seed, which the Audit page shows."""

from dataclasses import dataclass, replace
from functools import cached_property

from sag_core.analysis.stability import MOST_COMPARED, Spread, Stability
from sag_core.explain.methods import METHODS
from sag_core.results.result_set import ResultSet
from sag_core.views.exhibit import Exhibit
from sag_core.views.provenance import Provenance, run_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural


@dataclass
class StabilityResults(ResultSet):
    """The results on a run's seeds. With only one seed, there are none."""

    stability: Stability

    @cached_property
    def provenance(self) -> Provenance:
        found = self.stability
        first = run_provenance(found.runs[0])
        seeds = ", ".join(str(run.record.settings.seed) for run in found.runs)
        provenance = replace(first, details={**first.details, "Seeds": seeds})
        if not found.no_scores:
            return provenance
        answers = plural(found.same_score.n, "test answer")
        return replace(provenance, answers=answers, partial=(found.unscored_note,))

    @cached_property
    def spreads(self) -> dict[str, Spread]:
        """The figures that each seed has, by their titles."""
        found = self.stability
        if not found.qwk:
            return {}
        spreads = {found.qwk_title[0].upper() + found.qwk_title[1:]: found.qwk}
        for method in found.methods:
            if any(estimate.n for estimate in method.alignment.by_seed):
                spreads[f"Alignment, {METHODS[method.method].title}"] = method.alignment
        return spreads

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        return [Exhibit("Stability", self.stability.verdict), *main.values()]

    def as_json(self) -> dict[str, object]:
        return self.stability.as_json()


@StabilityResults.declare("stability", when=lambda results: results.spreads, is_main=True)
def stability_table(results: StabilityResults) -> Exhibit:
    """Return a table of each figure's mean and standard deviation over the seeds."""
    found, spreads = results.stability, results.spreads
    rows: list[list[Cell]] = [
        [name, spread.mean, spread.sd, ""] for name, spread in spreads.items()
    ]
    rows.append(["Same score from every seed", found.same_score, "", ""])
    rows += [
        [
            f"Highlights between seeds, {METHODS[method.method].title}",
            method.agreement,
            "",
            method.chance,
        ]
        for method in found.methods
    ]
    alignment = f"Alignment is the Jaccard with {found.gold}. " if len(spreads) > 1 else ""
    return Exhibit(
        f"Stability over {len(found.runs)} seeds",
        f"{alignment}A figure with an SD has its 95% interval over seeds, and the others over "
        "answers. Highlights are compared by the Jaccard of two seeds' selected words, on up to "
        f"{MOST_COMPARED} test answers.",
        table=ResultTable(["Measure", "Mean", "SD", "Chance"], rows),
    )


@StabilityResults.declare("seeds", when=lambda results: results.spreads, is_main=True)
def seeds_table(results: StabilityResults) -> Exhibit:
    """Return a table with a row for each seed."""
    found, spreads = results.stability, results.spreads
    return Exhibit(
        "Each seed",
        "Every seed is a run of its own, on the same test answers.",
        table=ResultTable(
            ["Run", "Seed", *spreads],
            [
                [run.name, run.record.settings.seed, *(s.by_seed[index] for s in spreads.values())]
                for index, run in enumerate(found.runs)
            ],
        ),
    )
