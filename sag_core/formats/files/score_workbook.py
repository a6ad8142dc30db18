"""A workbook of several sheets, whose scores are numbers and whose other cells are text."""

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sag_core.errors import SagError
from sag_core.formats.files.writing import Table

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e-?[0-9]+)?")
_NOT_IN_A_TITLE = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
_LONGEST_TITLE = 26  # Excel allows 31, and a repeated title gets a count
_WIDEST_COLUMN = 70


@dataclass(frozen=True)
class ScoreSheet:
    """A table with its title, and the positions of its columns of scores."""

    title: str
    table: Table
    score_columns: Collection[int]


def score_workbook(sheets: Sequence[ScoreSheet]) -> bytes:
    """An XLSX file. Only scores are numbers, so `=1+1` is not run and `007` keeps its zeros."""
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        # A fixed date gives the same bytes for the same tables.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        as_text = workbook.add_format({"num_format": "@"})
        as_header = workbook.add_format({"num_format": "@", "bold": True})
        for sheet, title in zip(sheets, _titles(sheets), strict=True):
            worksheet = workbook.add_worksheet(title)
            worksheet.freeze_panes(1, 0)
            for column, name in enumerate(sheet.table.header):
                cells, is_score = (
                    [r[column] for r in sheet.table.rows],
                    column in sheet.score_columns,
                )
                width = min(max(map(len, [name, *cells])) + 3, _WIDEST_COLUMN)
                worksheet.set_column(column, column, width, None if is_score else as_text)
                worksheet.write_string(0, column, name, as_header)
                for row, cell in enumerate(cells, 1):
                    if is_score and _NUMBER.fullmatch(cell):
                        worksheet.write_number(row, column, float(cell))
                    elif cell and worksheet.write_string(row, column, cell, as_text):
                        raise SagError(
                            f"Row {row + 1} does not fit in Excel. `sag scores` writes it whole."
                        )
    return buffer.getvalue()


def _titles(sheets: Sequence[ScoreSheet]) -> list[str]:
    """The sheets' titles as Excel takes them: short, distinct, and without some characters."""
    titles: dict[str, str] = {}
    for sheet in sheets:
        title = stem = _NOT_IN_A_TITLE.sub(" ", sheet.title)[:_LONGEST_TITLE].strip() or "Sheet"
        count = 1
        while title.lower() in titles:
            count += 1
            title = f"{stem} {count}"
        titles[title.lower()] = title
    return list(titles.values())
