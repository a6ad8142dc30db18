"""A chart of the dashboard, set again for print."""

import textwrap

import plotly.graph_objects as go

from sag_core.views.exhibit import Exhibit, escape_plotly, without_provenance
from sag_core.views.paper.page import FONT, FONT_SIZE

_SCALE = 0.68
"""Of print to screen, for heights, markers and lines."""
_LINE_HEIGHT = 12
_PIXELS_A_CHARACTER = 5
_LEGEND_KEY, _LEGEND_LINE, _MOST_LEGEND_LINES = 40, 19, 6
_GRID = "#E3E6EA"


def printed_chart(exhibit: Exhibit, width: int) -> go.Figure:
    """Return the exhibit's chart, `width` pixels wide, in small black type on white.

    A paper's caption says what it shows, so only a warning that it is partial or out of date stays
    above it.
    """
    figure = without_provenance(exhibit)
    warnings = exhibit.provenance.warnings() if exhibit.provenance else []
    lines = [line for text in warnings for line in _wrapped(text, width)]
    # Under a warning, the legend gets all the room that it might need, so that they cannot overlap.
    room = _LINE_HEIGHT * len(lines) + _legend_height(figure, 0 if lines else width)
    figure.update_layout(
        template="plotly_white",
        width=width,
        height=round(figure.layout.height * _SCALE) + room,
        font={"family": FONT, "size": FONT_SIZE, "color": "black"},
        margin={"l": 4, "r": 8, "t": 18 + room * bool(lines), "b": 4},
        legend={"font_size": FONT_SIZE, "tracegroupgap": 0},
        title={"text": "<br>".join(lines), "font_size": FONT_SIZE - 1, "x": 0, "y": 1},
        title_yanchor="top",
        title_pad_t=_LINE_HEIGHT,
    )
    for axis in (*figure.select_xaxes(), *figure.select_yaxes()):
        axis.update(
            gridcolor=_GRID, title_font_size=FONT_SIZE, title_standoff=4, ticklabelstandoff=2
        )
    for axis in figure.select_xaxes():
        axis.title.text = axis.title.text and "<br>".join(_lines(axis.title.text, width * 0.75))
    figure.update_annotations(font_size=FONT_SIZE)
    figure.update_traces(
        selector={"type": "heatmap"},
        textfont_size=FONT_SIZE,
        colorbar={"thickness": 8, "title_font_size": FONT_SIZE},
    )
    for trace in figure.select_traces({"type": "scatter"}):
        if isinstance(trace.marker.size, int | float):
            trace.marker.size *= _SCALE
        trace.line.width = (trace.line.width or 2) * _SCALE
    return figure


def _legend_height(figure: go.Figure, width: int) -> int:
    """Return the pixels that the legend takes from the plot once its entries do not fit a line."""
    names = [trace.name for trace in figure.data if trace.name and trace.showlegend is not False]
    needed = sum(_LEGEND_KEY + _PIXELS_A_CHARACTER * len(name) for name in names)
    is_stacked = figure.layout.showlegend and needed > width * 0.8
    return _LEGEND_LINE * min(len(names) - 1, _MOST_LEGEND_LINES) if is_stacked else 0


def _lines(text: str, width: float) -> list[str]:
    return textwrap.wrap(text, int(width / _PIXELS_A_CHARACTER), break_long_words=False)


def _wrapped(text: str, width: int) -> list[str]:
    return [escape_plotly(line) for line in _lines(text, width)]
