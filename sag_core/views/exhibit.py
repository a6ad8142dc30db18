"""A titled chart or table with how to read it and what it came from, and the charts' style."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import plotly.graph_objects as go

from sag_core.metrics.estimate import Estimate
from sag_core.views.provenance import Provenance
from sag_core.views.tables import ResultTable
from sag_core.views.writing_systems import isolated
from sag_core.wording import shortened

# After Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK = "#2A7FC4", "#E0701A", "#009E73", "#CC79A7"
YELLOW, SKY, VIOLET, GREY = "#E6B800", "#6FBFEE", "#8467D7", "#8D96A3"
BAR, PALE_BAR, GREY_BAR = "#5AA2DE", "#B5D9F3", "#B9C0CA"
"""Light enough for a whisker to show against."""
SERIES = (BLUE, ORANGE, GREEN, PINK, YELLOW, SKY, VIOLET, "#A6761D")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "cross")
SHADES = [[0, "#EAF2FA"], [0.5, "#8FBFE6"], [1, "#14578F"]]
SHARE_AXIS = {"tickformat": ".0%", "range": [-0.03, 1.03]}
SVG_EXPORT = {
    "displaylogo": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg"},
}
"""Plotly's configuration: a button on every chart that saves it as SVG."""
_QUIET, _WARNING = "#77818F", "#C2570C"
_LONGEST_IN_A_CHART = 480
_CHARACTERS_A_LINE = 62
_LINE_HEIGHT = 14


@dataclass(frozen=True)
class Exhibit:
    """A Plotly figure, a table or both, with a title and a caption that says how to read it."""

    title: str
    caption: str
    figure: go.Figure | None = None
    table: ResultTable | None = None
    provenance: Provenance | None = None
    """What it came from. Only `with_provenance` sets this."""

    def table_html(self) -> str:
        """Return the table as it stands under the chart, which has stated the provenance."""
        if not self.table:
            return ""
        return (replace(self.table, provenance=None) if self.figure else self.table).to_html()


def with_provenance(exhibit: Exhibit, provenance: Provenance) -> Exhibit:
    """Return the exhibit with `provenance` in its chart and its table, and so in their downloads.

    An exhibit that already has a provenance keeps it.
    """
    if exhibit.provenance:
        return exhibit
    return replace(
        exhibit,
        figure=exhibit.figure and _titled(exhibit.figure, provenance),
        table=exhibit.table and replace(exhibit.table, provenance=provenance),
        provenance=provenance,
    )


def _titled(figure: go.Figure, provenance: Provenance) -> go.Figure:
    """Return a copy with the provenance above the plot, where a saved SVG has it too."""
    lines = []
    for text in provenance.lines():
        # Streamlit makes a title bold, unless its own spans say otherwise.
        style = f"font-weight:400;color:{_WARNING if text in provenance.warnings() else _QUIET}"
        wrapped = textwrap.wrap(shortened(text, _LONGEST_IN_A_CHART), _CHARACTERS_A_LINE)
        lines += [f'<span style="{style}">{escape_plotly(line)}</span>' for line in wrapped]
    room = _room_for(len(lines))
    return go.Figure(figure).update_layout(
        title={
            "text": "<br>".join(lines),
            "font": {"size": 11},
            "x": 0,
            "y": 1,
            "yanchor": "top",
            "pad": {"l": 10, "t": _LINE_HEIGHT},
        },
        margin_t=figure.layout.margin.t + room,
        height=figure.layout.height + room,
    )


def _room_for(line_count: int) -> int:
    return _LINE_HEIGHT * (line_count + 1)


def without_provenance(exhibit: Exhibit) -> go.Figure:
    """Return a copy of the exhibit's chart as it was before `with_provenance`."""
    figure = go.Figure(exhibit.figure)
    if exhibit.provenance:
        room = _room_for(figure.layout.title.text.count("<br>") + 1)
        figure.layout.title = None
        figure.layout.margin.t -= room
        figure.layout.height -= room
    return figure


def escape_plotly(text: str) -> str:
    """Return text that Plotly shows as typed, and not as markup."""
    return escape(isolated(text), quote=False).replace("$", "&#36;")


def series_style(index: int) -> dict[str, Any]:
    """Return the marker of the nth series: a colour and a symbol, so that either tells it apart."""
    return {
        "color": SERIES[index % len(SERIES)],
        "symbol": SYMBOLS[index % len(SYMBOLS)],
        "size": 9,
    }


def whiskers(estimates: Sequence[Estimate], colour: str = "#66707D") -> dict[str, Any]:
    """Return Plotly's error bars for the estimates' intervals."""

    def reach(estimate: Estimate, end: float | None) -> float | None:
        return None if end is None or estimate.value is None else abs(end - estimate.value)

    return {
        "array": [reach(estimate, estimate.high) for estimate in estimates],
        "arrayminus": [reach(estimate, estimate.low) for estimate in estimates],
        "color": colour,
        "thickness": 1.3,
        "width": 3,
    }


def hover(estimates: Sequence[Estimate]) -> dict[str, Any]:
    """Return a trace's arguments for a tooltip with each estimate, its interval and its count."""
    return {
        "hovertext": [f"{estimate}, n = {estimate.n:,}" for estimate in estimates],
        "hoverinfo": "text+name",
    }


def bars(name: str, x: Sequence[str], estimates: Sequence[Estimate], colour: str) -> go.Bar:
    """Return upright bars of the estimates, with whiskers and tooltips."""
    y, error = [estimate.value for estimate in estimates], whiskers(estimates)
    return go.Bar(name=name, x=x, y=y, error_y=error, marker_color=colour, **hover(estimates))


def chart(
    traces: Sequence[Any], x: dict[str, Any], y: dict[str, Any], *, height: int = 340, **layout: Any
) -> go.Figure:
    """Return a figure in the shared style. `x` and `y` are Plotly's settings of the axes."""
    return go.Figure(
        list(traces),
        {
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 36, "b": 10},
            "showlegend": True,
            "legend": {"orientation": "h", "x": 0, "y": 1.0, "yanchor": "bottom"},
            "xaxis": {"automargin": True, **x},
            "yaxis": {"automargin": True, **y},
            "hoverlabel": {"namelength": -1},
            **layout,
        },
    )
