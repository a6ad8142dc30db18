"""The results of the Learning curve page: Tables 1 and 2 and Figure 4 of Wang et al."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle

import plotly.graph_objects as go

from sag_core.analysis.curves import CurveCell, CurveSummary, summarize_curve
from sag_core.metrics.estimate import Estimate
from sag_core.results.result_set import ResultSet
from sag_core.settings import CurveDesign
from sag_core.store.results.curves import Curve
from sag_core.training.curve import given_options
from sag_core.views.exhibit import (
    SERIES,
    Exhibit,
    bars,
    chart,
    escape_plotly,
    hover,
    series_style,
    whiskers,
)
from sag_core.views.provenance import (
    Provenance,
    dataset_provenance,
    describe_option,
    describe_recipe,
)
from sag_core.views.tables import ResultTable

_PAPER_NAMES = {"bilstm": "ATT-UNSUP", "bilstm:rubric": "OUR", "bilstm:human": "ATT-SUP"}
_UNFINISHED = Estimate.undefined("not finished")


@dataclass
class CurveResults(ResultSet):
    """The results of one experiment so far. Until a model is finished, there are none."""

    curve: Curve

    @cached_property
    def summary(self) -> CurveSummary:
        return summarize_curve(self.curve)

    @cached_property
    def provenance(self) -> Provenance:
        return _provenance(self.summary)

    def applies(self, declared: str) -> bool:
        return bool(self.summary.cells) and super().applies(declared)

    def exhibit(self, name: str) -> Exhibit:
        """Return the result with what the experiment lacks at the start of its caption."""
        exhibit = super().exhibit(name)
        return replace(exhibit, caption=" ".join([*self.provenance.partial, exhibit.caption]))

    def as_json(self) -> dict[str, object]:
        return self.summary.as_json()


def recipe_title(recipe: str) -> str:
    """Return a recipe as charts name it, such as "bilstm + rubric"."""
    return recipe.replace(":rubric", " + rubric").replace(":human", " + highlights")


def _in_the_paper(summary: CurveSummary, place: str) -> str:
    """Return a sentence on where Wang et al. have this result, and what they call its graders."""
    names = [
        f"“{recipe_title(recipe)}” is called {_PAPER_NAMES[recipe]}"
        for recipe in _recipes(summary)
        if recipe in _PAPER_NAMES
    ]
    called = f", where {' and '.join(names)}." if names else ""
    return f"It follows {place} of Wang et al.{called}"


def _recipes(summary: CurveSummary) -> list[str]:
    return list(dict.fromkeys(cell.recipe for cell in summary.cells))


def _how_measured(summary: CurveSummary) -> str:
    """Return sentences on what a size counts and what an interval covers."""
    design = summary.curve.design
    dev = ", ".join(f"{design.dev_count(size)} of {size}" for size in sorted(set(design.sizes)))
    sizes = f"A size counts every graded answer that a grader saw, dev answers too ({dev})."
    if design.seeds > 1:
        intervals = "The 95% intervals resample seeds and test answers."
    else:
        intervals = "With one seed, the 95% intervals resample only the test answers."
    return f"{summary.curve.caveat or sizes} {intervals}"


def _over_sizes(
    summary: CurveSummary,
    title: str,
    axis: str,
    caption: str,
    figure_of: Callable[[CurveCell], Estimate],
) -> Exhibit:
    sizes = sorted({cell.size for cell in summary.cells})
    cells = {(cell.recipe, cell.size): figure_of(cell) for cell in summary.cells}
    lines = {
        recipe: [cells.get((recipe, size), _UNFINISHED) for size in sizes]
        for recipe in _recipes(summary)
    }
    traces = [
        go.Scatter(
            name=recipe_title(recipe),
            # Shifted a little, so that the error bars do not overlap.
            x=[size * 1.02 ** (index - (len(lines) - 1) / 2) for size in sizes],
            y=[estimate.value for estimate in estimates],
            error_y=whiskers(estimates, SERIES[index % len(SERIES)]),
            mode="lines+markers",
            marker=series_style(index),
            **hover(estimates),
        )
        for index, (recipe, estimates) in enumerate(lines.items())
        if any(estimate.value is not None for estimate in estimates)
    ]
    size_title = "Graded answers" if summary.curve.caveat else "Graded answers, dev included"
    x = {"title": size_title, "type": "log", "tickvals": sizes}
    table = ResultTable(
        ["Grader", *(f"{size} answers" for size in sizes)],
        [[recipe_title(recipe), *estimates] for recipe, estimates in lines.items()],
    )
    return Exhibit(
        title, caption, chart(traces, x, {"title": axis}, height=380) if traces else None, table
    )


def describe_design(design: CurveDesign) -> str:
    """Return the design's recipe: the paper's or the default, and the options that it sets."""
    preset = "the paper's" if design.preset == "paper" else "the default"
    options = [
        describe_option(*item) for item in given_options(design).items() if item[0] != "preset"
    ]
    return ", ".join([preset, *options])


def _provenance(summary: CurveSummary) -> Provenance:
    """Return the recipe and data behind an experiment, and whether it is partial or out of date."""
    curve, design = summary.curve, summary.curve.design
    details = {"Recipe": describe_design(design), "Seeds": str(design.seeds)}
    source = dataset_provenance(curve.dataset, "the test answers", design.question_ids)
    if curve.origin:
        source = replace(source, revision=curve.origin.revision)
        details["Graders"] = "; ".join(map(describe_recipe, curve.origin.settings.values()))
    else:
        details["Measured"] = "by an earlier version, perhaps on an earlier revision"
    partial = []
    if summary.finished < summary.planned:
        ending = f" The experiment {summary.stopped}." if summary.stopped else ""
        partial.append(
            f"From only {summary.finished} of the experiment's {summary.planned} models.{ending}"
        )
    if unscored := [cell for cell in summary.cells if cell.unscored]:
        counts = "; ".join(
            f"{c.unscored:,} for {recipe_title(c.recipe)} at {c.size}" for c in unscored
        )
        partial.append(
            f"The grader gave no score for some test answers, which the figures leave out: "
            f"{counts}. Running the experiment again tries those models again."
        )
    changed = "Graded answers, rubrics or annotations have changed since the experiment was run."
    return replace(source, details=details).noting(
        partial=partial, out_of_date=[changed] if summary.is_out_of_date else []
    )


@CurveResults.declare("qwk", is_main=True)
def qwk_chart(results: CurveResults) -> Exhibit:
    """Return a chart of the total score's QWK by training size."""
    caption = (
        "The QWK of the total score, as a mean over questions and seeds. Always giving one "
        f"score gets 0. {_how_measured(results.summary)} "
        f"{_in_the_paper(results.summary, 'Table 1')}"
    )
    title, axis = "QWK by training size", "QWK of the total score"
    return _over_sizes(results.summary, title, axis, caption, lambda cell: cell.qwk)


def _has_items(results: CurveResults) -> bool:
    return any(cell.item_qwk.value is not None for cell in results.summary.cells)


@CurveResults.declare("item-qwk", when=_has_items, is_main=True)
def item_qwk_chart(results: CurveResults) -> Exhibit:
    """Return a chart of the analytic items' mean QWK by training size."""
    caption = (
        "The mean over analytic items and seeds, as Wang et al. report it. It cannot be "
        "compared with the QWK of a total."
    )
    title, axis = "Item QWK by training size", "Mean item QWK"
    return _over_sizes(results.summary, title, axis, caption, lambda cell: cell.item_qwk)


@CurveResults.declare("justification", is_main=True)
def justification_chart(results: CurveResults) -> Exhibit:
    """Return a chart of the justifications' F1 by training size."""
    summary = results.summary
    marks = "model-labelled highlights" if summary.is_model_labelled else "people's highlights"
    caption = (
        f"How well the words behind each item's score match {marks}. Higher is better. "
        f"{_in_the_paper(summary, 'Table 2')}"
    )
    title, axis = "Justification F1 by training size", "Justification F1"
    return _over_sizes(summary, title, axis, caption, lambda cell: cell.justification_f1)


@CurveResults.declare("questions", is_main=True)
def questions_chart(results: CurveResults) -> Exhibit:
    """Return a bar chart of each question's QWK at the smallest size."""
    summary = results.summary
    size = min(cell.size for cell in summary.cells)
    questions = list(dict.fromkeys(name for cell in summary.cells for name in cell.by_question))
    names = list(map(escape_plotly, questions))
    colours = dict(zip(_recipes(summary), cycle(SERIES), strict=False))
    kappas = {
        cell.recipe: [cell.by_question.get(name, _UNFINISHED) for name in questions]
        for cell in summary.cells
        if cell.size == size
    }
    traces = [
        bars(recipe_title(recipe), names, estimates, colours[recipe])
        for recipe, estimates in kappas.items()
    ]
    return Exhibit(
        f"QWK by question at {size} answers",
        "A rule does well only where its keyphrases are easy to match; "
        f"compare the bars within each question. {_in_the_paper(summary, 'Figure 4')}",
        chart(traces, {"title": "Question", "type": "category"}, {"title": "QWK"}, bargap=0.3),
        ResultTable(
            ["Grader", *(f"Question {name}" for name in questions)],
            [[recipe_title(recipe), *estimates] for recipe, estimates in kappas.items()],
        ),
    )
