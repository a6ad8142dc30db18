"""A workbook of several sheets, whose scores are numbers and whose other cells are text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sag_core.formats.files.writing import Table, write_workbook

_NOT_IN_A_TITLE = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
_LONGEST_TITLE = 26  # Excel allows 31, and a repeated title gets a count


@dataclass(frozen=True)
class ScoreSheet:
    """A table with its title, and the positions of its columns of scores."""

    title: str
    table: Table
    score_columns: Collection[int]


def score_workbook(sheets: Sequence[ScoreSheet]) -> bytes:
    """Return an XLSX file of the sheets, in which only the scores are numbers."""
    tables = [(sheet.table, sheet.score_columns) for sheet in sheets]
    titled = dict(zip(_titles(sheets), tables, strict=True))
    return write_workbook(titled, "does not fit in Excel. `sag scores` writes it whole.")


def _titles(sheets: Sequence[ScoreSheet]) -> list[str]:
    """Return the titles as Excel takes them: short, distinct, and without some characters."""
    titles: dict[str, str] = {}
    for sheet in sheets:
        title = stem = _NOT_IN_A_TITLE.sub(" ", sheet.title)[:_LONGEST_TITLE].strip() or "Sheet"
        count = 1
        while title.lower() in titles:
            count += 1
            title = f"{stem} {count}"
        titles[title.lower()] = title
    return list(titles.values())
