"""Exhibits of how a grader's figures vary with its seed."""

from dataclasses import replace

from sag_core.analysis.stability import MOST_COMPARED, Spread, Stability
from sag_core.explain.methods import METHODS
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import Provenance, run_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural


def stability_exhibits(found: Stability) -> dict[str, Exhibit]:
    """The tables `stability` and `seeds`. With only one seed, there are none."""
    if not found.qwk:
        return {}
    spreads = {found.qwk_title[0].upper() + found.qwk_title[1:]: found.qwk}
    for method in found.methods:
        if any(estimate.n for estimate in method.alignment.by_seed):
            spreads[f"Alignment, {METHODS[method.method].title}"] = method.alignment
    exhibits = {"stability": _summary(found, spreads), "seeds": _by_seed(found, spreads)}
    provenance = stability_provenance(found)
    return {name: with_provenance(exhibit, provenance) for name, exhibit in exhibits.items()}


def stability_provenance(found: Stability) -> Provenance:
    """What the figures came from: the first seed's run, the seeds, and the answers left out."""
    first = run_provenance(found.runs[0])
    seeds = ", ".join(str(run.record.settings.seed) for run in found.runs)
    provenance = replace(first, details={**first.details, "Seeds": seeds})
    if not found.no_scores:
        return provenance
    answers = plural(found.same_score.n, "test answer")
    return replace(provenance, answers=answers, partial=(found.unscored_note,))


def _summary(found: Stability, spreads: dict[str, Spread]) -> Exhibit:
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
    alignment = f"Alignment is the Jaccard with {found.reference}. " if len(spreads) > 1 else ""
    return Exhibit(
        f"Stability over {len(found.runs)} seeds",
        f"{alignment}A figure with an SD has its 95% interval over seeds, and the others over "
        "answers. Highlights are compared by the Jaccard of two seeds' selected words, on up to "
        f"{MOST_COMPARED} test answers.",
        table=ResultTable(["Measure", "Mean", "SD", "Chance"], rows),
    )


def _by_seed(found: Stability, spreads: dict[str, Spread]) -> Exhibit:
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
