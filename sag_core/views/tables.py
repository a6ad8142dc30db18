"""A table of results, written as HTML, CSV or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape

from sag_core.formats.files.writing import Table, csv_text
from sag_core.metrics.estimate import Estimate
from sag_core.records import Language
from sag_core.views.glossary import term_attribute
from sag_core.views.latex import latex_label
from sag_core.views.latex_tables import latex_table
from sag_core.views.provenance import Provenance
from sag_core.views.writing_systems import direction_of, text_attributes, with_isolated_quotations

_LONGEST_NAME = 12
"""Longer text in a header or a first column may wrap where it has no spaces, as Chinese has to."""


@dataclass(frozen=True)
class Tested:
    """An estimate with a p-value."""

    estimate: Estimate
    p: float | None

    @property
    def stars(self) -> str:
        if self.p is None or self.p >= 0.01:
            return ""
        return "**" if self.p < 0.001 else "*"


Cell = str | int | float | Estimate | Tested | None


def cell_text(cell: Cell) -> str:
    """Return a cell as it is printed: a figure to three places, or "undefined"."""
    if isinstance(cell, Tested):
        return f"{cell_text(cell.estimate)}{cell.stars}"
    if isinstance(cell, Estimate):
        return "undefined" if cell.value is None else str(cell)
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return "undefined" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell


def _estimate(cell: Cell) -> Estimate | None:
    if isinstance(cell, Tested):
        return cell.estimate
    return cell if isinstance(cell, Estimate) else None


@dataclass(frozen=True)
class ResultTable:
    """A table whose cells are text, numbers or estimates. None is shown as "undefined"."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    provenance: Provenance | None = None
    language: Language | None = None
    """The language of the text cells, if they hold one question's text."""

    @property
    def footnote(self) -> str:
        """What the figures came from, and why any estimates are undefined."""
        found = (_estimate(cell) for row in self.rows for cell in row)
        reasons = dict.fromkeys(e.reason for e in found if e and e.value is None)
        undefined = [f"Undefined: {'; '.join(reasons)}."] if any(reasons) else []
        return " ".join([*(self.provenance.lines() if self.provenance else ()), *undefined])

    def is_numeric(self, column: int) -> bool:
        return any(not isinstance(row[column], str) for row in self.rows)

    def to_html(self) -> str:
        classes = [self._class_of(column) for column in range(len(self.header))]
        head = "".join(
            f"<th{c}{_attributes(name)}{term_attribute(name)}>{escape(name)}</th>"
            for c, name in zip(classes, self.header, strict=True)
        )
        body = "".join(
            "<tr>"
            + "".join(
                f"<td{c}{_attributes(cell, self.language)}>{_cell_html(cell)}</td>"
                for c, cell in zip(classes, row, strict=True)
            )
            + "</tr>"
            for row in self.rows
        )
        note = escape(with_isolated_quotations(self.footnote))
        footnote = f'<p class="sag-footnote">{note}</p>' if note else ""
        return (
            f'<div class="sag-table"><table><thead><tr>{head}</tr></thead><tbody>'
            f"{body}</tbody></table></div>{footnote}"
        )

    def _class_of(self, column: int) -> str:
        """Return the attribute that aligns a column of numbers, or of mostly right-to-left text."""
        if self.is_numeric(column):
            return ' class="number"'
        texts = [str(row[column]) for row in self.rows if row[column]]
        right_to_left = sum(direction_of(text, self.language) == "rtl" for text in texts)
        return ' class="right"' if 2 * right_to_left > len(texts) else ""

    def to_csv(self) -> str:
        """Return exact figures, with an estimate's interval, count and p in columns of their own.

        The provenance is in the last columns.
        """
        last_columns = {
            f"{label} (source)" if label in self.header else label: _csv_cell(text)
            for label, text in (self.provenance.columns() if self.provenance else {}).items()
        }
        records = [
            {_csv_cell(name): _csv_cell(value) for name, value in record.items()}
            for record in self.records()
        ]
        columns = [name for record in records for name in record]
        return Table.of(columns, [record | last_columns for record in records]).to_csv()

    def records(self) -> list[dict[str, str | float | None]]:
        """Return each row's exact figures. An estimate X also gives `X low`, `X high` and `X n`."""
        return [self._record(row) for row in self.rows]

    def _record(self, row: Sequence[Cell]) -> dict[str, str | float | None]:
        values: dict[str, str | float | None] = {}
        for name, cell in zip(self.header, row, strict=True):
            figure = cell.estimate if isinstance(cell, Tested) else cell
            if isinstance(figure, Estimate):
                parts = {"": figure.value, " low": figure.low, " high": figure.high, " n": figure.n}
                values |= {name + suffix: value for suffix, value in parts.items()}
            else:
                values[name] = figure
            if isinstance(cell, Tested):
                values[f"{name} p"] = cell.p
        return values

    def to_latex(self, title: str, name: str = "") -> str:
        """Return a float for booktabs, without the rows and columns that are wholly undefined.

        Its caption has the footnote, and its label is `tab:` and the name, or else the title.
        """
        table = self.without_undefined()
        cells = [cell for row in table.rows for cell in row]
        notes = []
        if any(estimate and estimate.low is not None for estimate in map(_estimate, cells)):
            notes.append("In brackets: 95% intervals.")
        if any(isinstance(cell, Tested) and cell.stars for cell in cells):
            notes.append("* p < 0.01, ** p < 0.001.")
        caption = [title if title.endswith("?") else f"{title}.", table.footnote]
        return latex_table(
            table.header,
            [[cell_text(cell) for cell in row] for row in table.rows],
            [table.is_numeric(column) for column in range(len(table.header))],
            caption=" ".join(filter(None, caption)),
            label=latex_label(name or title),
            note=" ".join(notes),
        )

    def without_undefined(self) -> "ResultTable":
        """Return the table without the rows and columns in which no figure is defined."""
        rows = [row for row in self.rows if not _has_no_figure(row)]
        if not rows:
            return self
        columns = [i for i, cells in enumerate(zip(*rows, strict=True)) if not _is_void(cells)]
        header, *kept = ([row[i] for i in columns] for row in (self.header, *rows))
        return replace(self, header=[str(name) for name in header], rows=kept)


def _is_undefined(cell: Cell) -> bool:
    estimate = _estimate(cell)
    return cell is None or (estimate is not None and estimate.value is None)


def _is_void(column: Sequence[Cell]) -> bool:
    """Return whether the column has undefined figures, and beside them only empty cells."""
    return any(map(_is_undefined, column)) and all(c == "" or _is_undefined(c) for c in column)


def _has_no_figure(row: Sequence[Cell]) -> bool:
    """Return whether the row has undefined figures, and beside them only labels and counts of 0."""
    others = [cell for cell in row if not _is_undefined(cell)]
    is_empty = all(isinstance(cell, str) or (cell == 0 and type(cell) is int) for cell in others)
    return is_empty and len(others) < len(row)


def _csv_cell(value: str | float | None) -> str:
    """Return the value as text: a number in full, and text such that it is not run as a formula."""
    return csv_text(value) if isinstance(value, str) else "" if value is None else repr(value)


def _attributes(cell: Cell, language: Language | None = None) -> str:
    """Return a text cell's `dir` and `lang`, unless the page's will do, and whether it is long."""
    if not isinstance(cell, str) or cell.isascii():
        return ""
    length = " data-long" if len(cell) > _LONGEST_NAME else ""
    return text_attributes(cell, language) + length


def _cell_html(cell: Cell) -> str:
    if cell is None:
        return '<span class="sag-quiet">undefined</span>'
    if not (estimate := _estimate(cell)):
        return escape(with_isolated_quotations(cell_text(cell)))
    if estimate.value is None:
        return f'<span class="sag-quiet" title="{escape(estimate.reason)}">undefined</span>'
    p, stars = (cell.p, cell.stars) if isinstance(cell, Tested) else (None, "")
    tip = f"n = {estimate.n:,}" + ("" if p is None else f", p = {p:.2g}")
    interval = (
        "" if estimate.low is None else f"<small>{estimate.low:.3f} to {estimate.high:.3f}</small>"
    )
    return f'<span title="{tip}">{estimate.value:z.3f}{stars}{interval}</span>'
