"""A table of text, written as CSV for programs or as a workbook for spreadsheets."""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from sag_core.errors import SagError

_FORMULA_START = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e-?[0-9]+)?")
_WIDEST_COLUMN = 70


@dataclass(frozen=True)
class Table:
    """A header and rows of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, first_columns: Sequence[str], records: Sequence[Mapping[str, str]]) -> Self:
        """Return a table of the records, with `first_columns` before their other columns."""
        header = list(dict.fromkeys([*first_columns, *(name for row in records for name in row)]))
        return cls(header, [[row.get(name, "") for name in header] for row in records])

    def to_csv(self) -> str:
        buffer = io.StringIO(newline="")
        csv.writer(buffer).writerows([self.header, *self.rows])
        return buffer.getvalue()

    def to_xlsx(self) -> bytes:
        """Return a workbook of one sheet, whose cells are all text."""
        too_long = "has a cell too long for Excel. `sag export` writes it whole."
        return write_workbook({"Sheet1": (self, ())}, too_long)


def csv_text(cell: str) -> str:
    """Return the cell, after an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA_START.match(cell) else cell


def write_workbook(sheets: Mapping[str, tuple[Table, Collection[int]]], too_long: str) -> bytes:
    """Return an XLSX file of these tables, each by its title and with its columns of numbers.

    Other cells are text, so `=1+1` is not run and `007` keeps its zeros. `too_long` ends the error
    about a row that Excel cannot hold.
    """
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        # A fixed date gives the same bytes for the same tables.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        as_text = workbook.add_format({"num_format": "@"})
        as_header = workbook.add_format({"num_format": "@", "bold": True})
        for title, (table, number_columns) in sheets.items():
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(table.header):
                cells, has_numbers = [row[column] for row in table.rows], column in number_columns
                width = min(max(map(len, [name, *cells])) + 3, _WIDEST_COLUMN)
                sheet.set_column(column, column, width, None if has_numbers else as_text)
                sheet.write_string(0, column, name, as_header)
                for row, cell in enumerate(cells, 1):
                    if has_numbers and _NUMBER.fullmatch(cell):
                        sheet.write_number(row, column, float(cell))
                    elif cell and sheet.write_string(row, column, cell, as_text):
                        raise SagError(f"Row {row + 1} {too_long}")
    return buffer.getvalue()
