"""Tables and charts as the contents of files."""

import re
from collections.abc import Collection, Mapping, Sequence

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from sag_core.errors import SagError
from sag_core.views.exhibit import Exhibit
from sag_core.views.paper.charts import printed_chart
from sag_core.views.paper.drawing import DRAWN_FORMATS, Drawing, draw
from sag_core.views.paper.page import pixels

USUAL_FORMATS = ("csv", "tex", "html")
FORMATS = (*USUAL_FORMATS, *DRAWN_FORMATS)


def checked_formats(formats: Sequence[str], known: Sequence[str], width: float | None) -> list[str]:
    """Return the formats in lower case. Raises SagError for unknown ones, and an unused width."""
    chosen = [name.lower().removeprefix(".") for name in formats]
    for name in chosen or [""]:
        if name not in known:
            raise SagError(f"There is no format “{name}”. Choose from {', '.join(known)}.")
    if width is not None and not set(chosen) & set(DRAWN_FORMATS):
        raise SagError("A width applies only to the formats pdf and svg.")
    return chosen


def exhibit_files(
    exhibits: Mapping[str, Exhibit], formats: Collection[str], width: float | None = None
) -> dict[str, bytes]:
    """Return, by file name, each exhibit's table and chart in those formats that suit them."""
    texts, drawings, size = {}, {}, pixels(width)
    for name, exhibit in exhibits.items():
        stem = re.sub(r"[^\w-]", "-", name)
        if exhibit.table and "csv" in formats:
            # The byte order mark makes Excel read Japanese as UTF-8.
            texts[f"{stem}.csv"] = f"\ufeff{exhibit.table.to_csv()}"
        if exhibit.table and "tex" in formats:
            texts[f"{stem}.tex"] = exhibit.table.to_latex(exhibit.title, name)
        if exhibit.figure and "html" in formats:
            chart = go.Figure(exhibit.figure).update_layout(template="plotly_white")
            texts[f"{stem}.html"] = chart.to_html(include_plotlyjs="directory")
        if exhibit.figure and set(formats) & set(DRAWN_FORMATS):
            source = exhibit.provenance.lines() if exhibit.provenance else []
            description = " ".join([f"{exhibit.title}.", *source])
            drawings[stem] = Drawing(printed_chart(exhibit, size), size, description)
    if any(file.endswith(".html") for file in texts):
        texts["plotly.min.js"] = get_plotlyjs()
    return {file: text.encode() for file, text in texts.items()} | draw(drawings, formats)
