"""The named tables and charts that one call gives."""

from collections.abc import Mapping, Sequence
from html import escape
from os import PathLike
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio

from sag_core.api.arguments import Names, as_names
from sag_core.api.files import save_files
from sag_core.api.frames import records_frame, result_records
from sag_core.api.weights import compute_weights
from sag_core.errors import SagError
from sag_core.results.result_set import ResultSet
from sag_core.store.handle import not_found
from sag_core.views.exhibit import Exhibit
from sag_core.views.markup import stylesheet
from sag_core.views.saving import FORMATS, USUAL_FORMATS, checked_formats, exhibit_files

_SHOWN_ONLY_IN_JUPYTER = ("plotly_mimetype", "vscode")


def notebook_html(body: str) -> str:
    """Return HTML for a notebook. The classes keep MathJax from typesetting text between $s."""
    return (
        f"<style>{stylesheet()}</style>"
        f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:62rem">{body}</div>'
    )


class Results:
    """The tables and charts of one page of the dashboard, by name.

    Each is made when it is first asked for. In a notebook, the main tables show themselves.
    A name such as `table-2:attention` is for one method, and `table-2` will do if there is one.
    Every table, chart and saved file states what it came from: the run and its recipe, the answers,
    the filters and the revision, and whether it is partial or out of date.

    Attributes:
        provenance: That statement for the main figures.

    Example:
        >>> results = run.score_results()
        >>> results.names
        >>> results.table("confusion")
        >>> results.chart("confusion")
    """

    def __init__(self, *sets: ResultSet, renamed: Mapping[str, str] | None = None) -> None:
        """Hold these sets, with their weights stored. The first gives JSON and provenance.

        `renamed` gives some results another name here than they were declared with.
        """
        self._sets, self._renamed = sets, renamed or {}
        self.provenance = sets[0].provenance
        self._made: dict[str, Exhibit] = {}

    @property
    def names(self) -> list[str]:
        """The names that `table` and `chart` take."""
        return list(self._matching("all"))

    def table(self, name: str) -> pd.DataFrame:
        """Return one table's exact figures.

        A figure X comes with `X low` and `X high`, its 95% interval, with `X n`, and with `X p`
        if it is tested. An undefined one is NaN. `attrs` has the title, the caption, the
        `provenance`, and the footnote, which puts that in words and says why a figure is undefined.

        Args:
            name: One of `names`.
        """
        exhibit = self._one(name)
        if not (table := exhibit.table):
            raise SagError(f"“{name}” has no table. {exhibit.caption}")
        frame = records_frame(result_records(table), () if table.rows else table.header)
        notes = {"title": exhibit.title, "caption": exhibit.caption, "footnote": table.footnote}
        frame.attrs.update(notes)
        if provenance := exhibit.provenance:
            frame.attrs.update(provenance.details, provenance=provenance.as_json())
        return frame

    def chart(self, name: str) -> go.Figure:
        """Return one chart, as a Plotly figure that is yours to change.

        Args:
            name: One of `names`.
        """
        exhibit = self._one(name)
        if not exhibit.figure:
            raise SagError(f"“{name}” has no chart. {exhibit.caption}")
        if pio.renderers.default in _SHOWN_ONLY_IN_JUPYTER:
            pio.renderers.default += "+notebook"  # adds the HTML that nbconvert keeps
        return go.Figure(exhibit.figure).update_layout(template="plotly_white")

    def save(
        self,
        folder: str | PathLike[str],
        names: Sequence[str] = ("all",),
        *,
        formats: Names = None,
        width: float | None = None,
    ) -> list[Path]:
        """Write the tables and charts to files, and return those.

        Args:
            folder: Where to write them. It is made if it is new; files of the same names are
                replaced.
            names: Some of `names`; by default, all.
            formats: For tables, `csv` and `tex`. For charts, `html`, and for a paper `pdf` and
                `svg`, which need Chrome. By default `csv`, `tex` and `html`. The HTML charts share
                one file, `plotly.min.js`.
            width: Of PDF and SVG charts, in inches. By default 3.3, which is a paper's column.

        Example:
            >>> results.save("figures", formats=["pdf", "tex"])
        """
        chosen = checked_formats(as_names(formats) or USUAL_FORMATS, FORMATS, width)
        contents = exhibit_files(self.exhibits(names), chosen, width)
        return save_files(Path(folder), contents)

    def as_json(self, names: Sequence[str] = ()) -> dict[str, object]:
        """Return what the command prints with `--json`: the main figures, or the named tables.

        `provenance` says what they came from. Beside tables, it is a table with a row for each.
        """
        if not names and (figures := self._sets[0].as_json()):
            return figures | {"provenance": self.provenance.as_json()}
        exhibits = self.exhibits(names or ["all"])
        tables = {name: result_records(e.table) if e.table else [] for name, e in exhibits.items()}
        sources = [
            {"name": n, **e.provenance.as_json()} for n, e in exhibits.items() if e.provenance
        ]
        return {**tables, "provenance": sources}

    def exhibits(self, names: Sequence[str]) -> dict[str, Exhibit]:
        """Return the exhibits of these names. `all` is every one, and `table-2` every method's."""
        chosen = {shown: source for name in names for shown, source in self._matching(name).items()}
        return {shown: self._exhibit(*source) for shown, source in chosen.items()}

    def main_exhibits(self) -> list[Exhibit]:
        """Return what the command prints and a notebook shows unless they are asked for others."""
        return [
            exhibit
            for results in self._sets
            for exhibit in results.as_printed(
                {name: self._exhibit(results, name) for name in results.main_names()}
            )
        ]

    def _exhibit(self, results: ResultSet, name: str) -> Exhibit:
        if name not in self._made:
            if weights := results.weights_of(name):
                compute_weights(weights)
            self._made[name] = results.exhibit(name)
        return self._made[name]

    def _matching(self, wanted: str) -> dict[str, tuple[ResultSet, str]]:
        """Return each result that `wanted` stands for, as its set and its name in that."""
        found = {}
        for results in self._sets:
            for declared in results.declared:
                shown = self._renamed.get(declared, declared)
                if wanted.partition(":")[0] in ("all", shown):
                    for name in results.names_of(declared, is_requested=wanted != "all"):
                        if wanted in ("all", shown, name):
                            found[self._renamed.get(name, name)] = (results, name)
        if not found and wanted != "all":
            kinds = dict.fromkeys(name.partition(":")[0] for name in self.names)
            raise not_found("table or chart", wanted, list(kinds))
        return found

    def _one(self, name: str) -> Exhibit:
        if len(found := self._matching(name)) != 1:
            raise SagError(f"“{name}” names {len(found)} results. Choose from {', '.join(found)}.")
        return self._exhibit(*found.popitem()[1])

    def __repr__(self) -> str:
        return f"<Results: {', '.join(self.names)}>"

    def _repr_html_(self) -> str:
        blocks = [
            f'<div class="sag-block"><b>{escape(exhibit.title)}</b>'
            f"{exhibit.table.to_html() if exhibit.table else ''}"
            f'<p class="sag-footnote">{escape(exhibit.caption)}</p></div>'
            for exhibit in self.main_exhibits()
        ]
        names = escape(", ".join(self.names))
        return notebook_html(
            f'{"".join(blocks)}<p class="sag-footnote">For .table() and .chart(): {names}</p>'
        )
