"""A table of text, written as CSV for programs or as a workbook for spreadsheets."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from sag_core.errors import SagError

_LONGEST_EXCEL_CELL = 32_767


@dataclass(frozen=True)
class Table:
    """A header and rows of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, first_columns: Sequence[str], records: Sequence[Mapping[str, str]]) -> Self:
        """A table of these records, with `first_columns` and then any others that they have."""
        header = list(dict.fromkeys([*first_columns, *(name for row in records for name in row)]))
        return cls(header, [[row.get(name, "") for name in header] for row in records])

    def to_csv(self) -> str:
        buffer = io.StringIO(newline="")
        csv.writer(buffer).writerows([self.header, *self.rows])
        return buffer.getvalue()

    def to_xlsx(self) -> bytes:
        """A workbook whose cells are all text, so `=1+1` is not run and `007` keeps its zeros."""
        import xlsxwriter

        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
            # A fixed date gives the same bytes for the same table.
            workbook.set_properties({"created": datetime(2000, 1, 1)})
            sheet = workbook.add_worksheet()
            as_text = workbook.add_format({"num_format": "@"})
            as_header = workbook.add_format({"num_format": "@", "bold": True})
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(self.header):
                width = max([len(name), *(len(row[column]) for row in self.rows)])
                sheet.set_column(column, column, min(width + 3, 70), as_text)
                sheet.write_string(0, column, name, as_header)
            for row_index, row in enumerate(self.rows, 1):
                for column, cell in enumerate(row):
                    if len(cell) > _LONGEST_EXCEL_CELL:
                        raise SagError(
                            f"Row {row_index + 1} has a cell too long for Excel. "
                            "`sag export` writes it whole."
                        )
                    sheet.write_string(row_index, column, cell)
        return buffer.getvalue()
