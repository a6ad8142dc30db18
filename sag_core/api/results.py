"""The named tables and charts that one call gives."""

import re
from collections.abc import Callable, Mapping, Sequence
from html import escape
from os import PathLike
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from sag_core.api.files import replace_files
from sag_core.api.frames import records_frame, result_records
from sag_core.errors import SagError, disk_errors
from sag_core.store.handle import not_found
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.markup import stylesheet
from sag_core.views.provenance import Provenance

Makers = Mapping[str, Callable[[], Exhibit]]
"""By name, the function that makes each exhibit: a title, a caption, a table and a chart."""


def notebook_html(body: str) -> str:
    """HTML for a notebook's output. The classes keep MathJax from typesetting text between $s."""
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

    def __init__(
        self,
        makers: Makers,
        main: Callable[[], Sequence[Exhibit]] | None = None,
        json: Callable[[], dict[str, object]] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        self._makers, self._main, self._json = makers, main, json
        self.provenance = provenance
        self._made: dict[str, Exhibit] = {}

    @property
    def names(self) -> list[str]:
        """The names that `table` and `chart` take."""
        return list(self._makers)

    def table(self, name: str) -> pd.DataFrame:
        """One table's exact figures.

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
        """One chart, as a Plotly figure that is yours to change.

        Args:
            name: One of `names`.
        """
        exhibit = self._one(name)
        if not exhibit.figure:
            raise SagError(f"“{name}” has no chart. {exhibit.caption}")
        return go.Figure(exhibit.figure).update_layout(template="plotly_white")

    def save(self, folder: str | PathLike[str], names: Sequence[str] = ("all",)) -> list[Path]:
        """Write tables as CSV and LaTeX and charts as HTML, and return the files.

        Args:
            folder: Where to write them. It is made if it is new; files of the same names are
                replaced.
            names: Some of `names`; by default, all.
        """
        contents = {}
        for name, exhibit in self.exhibits(names).items():
            stem = re.sub(r"[^\w-]", "-", name)
            if exhibit.table:
                # The byte order mark makes Excel read Japanese as UTF-8.
                contents[f"{stem}.csv"] = f"\ufeff{exhibit.table.to_csv()}"
                contents[f"{stem}.tex"] = exhibit.table.to_latex(exhibit.title)
            if exhibit.figure:
                contents[f"{stem}.html"] = self.chart(name).to_html()
        with disk_errors(f"{folder} could not be written"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            replace_files(Path(folder), {file: text.encode() for file, text in contents.items()})
        return [Path(folder, file) for file in contents]

    def as_json(self, names: Sequence[str] = ()) -> dict[str, object]:
        """Return what the command prints with `--json`: the main figures, or the named tables.

        `provenance` says what they came from. Beside tables, it is a table with a row for each.
        """
        if self._json and not names:
            source = {"provenance": self.provenance.as_json()} if self.provenance else {}
            return self._json() | source
        exhibits = self.exhibits(names or ["all"])
        tables = {name: result_records(e.table) if e.table else [] for name, e in exhibits.items()}
        sources = [
            {"name": n, **e.provenance.as_json()} for n, e in exhibits.items() if e.provenance
        ]
        return {**tables, "provenance": sources}

    def exhibits(self, names: Sequence[str]) -> dict[str, Exhibit]:
        """The exhibits of these names. `all` is every one, and `table-2` is every method's."""
        chosen = [found for name in names for found in self._matching(name)]
        for name in chosen:
            if name not in self._made:
                self._made[name] = self._stated(self._makers[name]())
        return {name: self._made[name] for name in chosen}

    def main_exhibits(self) -> Sequence[Exhibit]:
        """What the command prints and a notebook shows unless they are asked for others."""
        if not self._main:
            return list(self.exhibits(["all"]).values())
        return [self._stated(exhibit) for exhibit in self._main()]

    def _stated(self, exhibit: Exhibit) -> Exhibit:
        return with_provenance(exhibit, self.provenance) if self.provenance else exhibit

    def _matching(self, name: str) -> list[str]:
        found = [known for known in self._makers if name in ("all", known, known.partition(":")[0])]
        if not found and name != "all":
            kinds = dict.fromkeys(known.partition(":")[0] for known in self._makers)
            raise not_found("table or chart", name, list(kinds))
        return found

    def _one(self, name: str) -> Exhibit:
        if len(found := self._matching(name)) != 1:
            raise SagError(f"“{name}” names {len(found)} results. Choose from {', '.join(found)}.")
        return self.exhibits(found)[found[0]]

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
