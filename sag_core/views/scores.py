"""The tiles and charts of scores that several pages draw."""

from collections.abc import Sequence

import plotly.graph_objects as go

from sag_core.analysis.review_gain import Checked
from sag_core.analysis.scores import ScoreReport
from sag_core.progress import Epoch
from sag_core.views.exhibit import (
    BLUE,
    GREY,
    SHADES,
    SHARE_AXIS,
    Exhibit,
    chart,
    escape_plotly,
    hover,
    series_style,
    whiskers,
)
from sag_core.views.markup import UNDEFINED, Tile, estimate_tile
from sag_core.views.tables import ResultTable
from sag_core.wording import number, plural

_MOST_CURVES = 8


def headline_tiles(report: ScoreReport) -> list[Tile]:
    """Return tiles of the leading QWK, the raters' of that kind, the other, and exact agreement."""
    ratings, has_one_question = report.ratings, len(report.test_questions) == 1
    if has_one_question or report.headline_is_pooled:
        kind, figures = "pooled ", (report.pooled, report.with_raters_pooled, report.human_pooled)
        other = estimate_tile("Mean QWK", report.mean)
    else:
        kind, figures = "mean ", (report.mean, report.with_raters_mean, report.human_mean)
        other = estimate_tile("Pooled QWK", report.pooled)
    measure = "QWK" if has_one_question else f"{kind}QWK"
    kappas = [estimate_tile(measure[0].upper() + measure[1:], figures[0])]
    if report.needs_single_raters:
        kappas.append(estimate_tile("With single raters", figures[1]))
    kappas.append(estimate_tile(f"{ratings.title}' {measure}", figures[2]))
    if not has_one_question:
        kappas.append(other)
    tiles = [*kappas, estimate_tile("Exact agreement", report.exact)]
    if not report.is_attached:
        tiles.append(estimate_tile("Exact by commonest score", report.majority_exact))
    # The first says why it is undefined. Any other would only take the room of one that is known.
    tiles[1:] = [tile for tile in tiles[1:] if tile[1] != UNDEFINED]
    if report.unscored:
        total = plural(report.pooled.n + report.unscored, "test answer")
        tiles.append(("Without a score", f"{report.unscored:,}", f"of {total}; in no figure"))
    return tiles


def confusion_chart(
    levels: Sequence[float], counts: Sequence[Sequence[int]], title: str = "Confusion matrix"
) -> Exhibit:
    """Return a heat map of `counts`, given by [true][predicted] level."""
    names = [number(level) for level in levels]
    heat = go.Heatmap(
        x=names,
        y=names,
        z=[[count / (sum(row) or 1) for count in row] for row in counts],
        text=[[str(count or "") for count in row] for row in counts],
        texttemplate="%{text}",
        hovertemplate="true %{y}, predicted %{x}: %{z:.0%} of the row<extra></extra>",
        colorscale=SHADES,
        zmin=0,
        zmax=1,
        xgap=3,
        ygap=3,
        textfont={"size": 14},
        colorbar={"title": "Share of<br>the row", "tickformat": ".0%", "thickness": 12},
    )
    axis = {"type": "category", "showgrid": False}
    return Exhibit(
        title,
        "Each cell counts answers. The diagonal is right; "
        "to its right the grader was too generous.",
        chart(
            [heat],
            {"title": "Predicted score", **axis},
            {"title": "True score", "autorange": "reversed", **axis},
        ),
        ResultTable(
            ["True score", *(f"Predicted {name}" for name in names)],
            [[name, *row] for name, row in zip(names, counts, strict=True)],
        ),
    )


def dev_curve(epochs: Sequence[Epoch]) -> Exhibit:
    """Return a chart of QWK on the dev answers after each epoch of training."""
    every = list(dict.fromkeys(epoch.series for epoch in epochs))
    traces = [
        go.Scatter(
            name=escape_plotly(series or "Dev QWK"),
            x=[epoch.number for epoch in epochs if epoch.series == series],
            y=[epoch.dev_qwk for epoch in epochs if epoch.series == series],
            mode="lines+markers",
            marker=series_style(index),
        )
        for index, series in enumerate(every[-_MOST_CURVES:])
    ]
    last = max(epoch.number for epoch in epochs)
    figure = chart(
        traces,
        {"title": "Epoch", "dtick": 1 + last // 12, "range": [0.7, last + 0.3]},
        {"title": "Dev QWK", "range": [min(0, *(e.dev_qwk or 0 for e in epochs)) - 0.04, 1.04]},
        height=260,
    )
    caption = "QWK on the dev answers after each epoch; it should rise and level off."
    if len(every) > _MOST_CURVES:
        caption += f" The last {_MOST_CURVES} of {len(every)} models are drawn."
    return Exhibit("Dev curve", caption, figure)


def checking_chart(curve: Sequence[Checked]) -> Exhibit:
    """Return a chart of QWK against the share of answers that no person checks."""
    measure = curve[0].measure
    lines = {
        "You check the least certain": ([point.least_certain for point in curve], series_style(0)),
        "You check at random": (
            [point.at_random for point in curve],
            series_style(1) | {"color": GREY},
        ),
    }
    traces = [
        go.Scatter(
            name=name,
            x=[1 - point.share for point in curve],
            y=[estimate.value for estimate in estimates],
            error_y=whiskers(estimates, BLUE) if style["color"] == BLUE else None,
            mode="lines+markers",
            marker=style,
            **hover(estimates),
        )
        for name, (estimates, style) in lines.items()
    ]
    return Exhibit(
        "How many must I check?",
        f"{measure} of the final scores if you put right all that you check, on "
        f"{curve[0].at_random.n:,} test answers. "
        "Whiskers are 95% intervals.",
        chart(traces, {"title": "Graded automatically", **SHARE_AXIS}, {"title": measure}),
        ResultTable(
            [
                "Checked",
                f"{measure}, least certain",
                f"{measure}, at random",
                "Exact, least certain",
            ],
            [[f"{p.share:.0%}", p.least_certain, p.at_random, p.exact] for p in curve],
        ),
    )
