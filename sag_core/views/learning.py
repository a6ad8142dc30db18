"""Exhibits of a learning curve: Tables 1 and 2 and Figure 4 of Wang et al."""

from collections.abc import Callable

import plotly.graph_objects as go

from sag_core.analysis.learning import CurveCell, CurveSummary
from sag_core.metrics.estimate import Estimate
from sag_core.views.exhibit import SERIES, Exhibit, chart, hover, plain, series_style, whiskers
from sag_core.views.tables import ResultTable

_PAPER_NAMES = {"bilstm": "ATT-UNSUP", "bilstm:rubric": "OUR", "bilstm:human": "ATT-SUP"}
_UNFINISHED = Estimate.undefined("not finished")


def recipe_title(recipe: str) -> str:
    title = recipe.replace(":rubric", " + rubric").replace(":human", " + highlights")
    return f"{title} ({_PAPER_NAMES[recipe]})" if recipe in _PAPER_NAMES else title


def _recipes(summary: CurveSummary) -> list[str]:
    return list(dict.fromkeys(cell.recipe for cell in summary.cells))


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
            x=[
                size * 1.02 ** (index - (len(lines) - 1) / 2) for size in sizes
            ],  # parts the whiskers
            y=[estimate.value for estimate in estimates],
            error_y=whiskers(estimates, SERIES[index % len(SERIES)]),
            mode="lines+markers",
            marker=series_style(index),
            **hover(estimates),
        )
        for index, (recipe, estimates) in enumerate(lines.items())
        if any(estimate.value is not None for estimate in estimates)
    ]
    x = {"title": "Training answers", "type": "log", "tickvals": sizes}
    table = ResultTable(
        ["Grader", *(f"{size} answers" for size in sizes)],
        [[recipe_title(recipe), *estimates] for recipe, estimates in lines.items()],
    )
    return Exhibit(
        title, caption, chart(traces, x, {"title": axis}, height=380) if traces else None, table
    )


def curve_exhibits(summary: CurveSummary) -> list[Exhibit]:
    if not summary.cells:
        return []
    marks = "model-labelled highlights" if summary.is_model_labelled else "people's highlights"
    return [
        _over_sizes(
            summary,
            "Table 1: QWK by training size",
            "QWK",
            "The mean over seeds and analytic items, or questions where there are none. The 95% "
            "intervals resample both seeds and test answers. Always giving one score gets 0.",
            lambda cell: cell.qwk,
        ),
        _over_sizes(
            summary,
            "Table 2: justification F1 by training size",
            "Justification F1",
            f"How well the words behind each item's score match {marks}. Higher is better.",
            lambda cell: cell.justification_f1,
        ),
        _by_question(summary),
    ]


def _by_question(summary: CurveSummary) -> Exhibit:
    size = min(cell.size for cell in summary.cells)
    questions = list(dict.fromkeys(name for cell in summary.cells for name in cell.by_question))
    bars = {
        cell.recipe: [cell.by_question.get(name, _UNFINISHED) for name in questions]
        for cell in summary.cells
        if cell.size == size
    }
    traces = [
        go.Bar(
            name=recipe_title(recipe),
            x=list(map(plain, questions)),
            y=[estimate.value for estimate in estimates],
            error_y=whiskers(estimates),
            marker_color=SERIES[_recipes(summary).index(recipe) % len(SERIES)],
            **hover(estimates),
        )
        for recipe, estimates in bars.items()
    ]
    return Exhibit(
        f"Figure 4: QWK by question at {size} answers",
        "A rule does well only where its keyphrases are easy to match; "
        "compare the bars within each question.",
        chart(traces, {"title": "Question", "type": "category"}, {"title": "QWK"}, bargap=0.3),
        ResultTable(
            ["Grader", *(f"Question {name}" for name in questions)],
            [[recipe_title(recipe), *estimates] for recipe, estimates in bars.items()],
        ),
    )
