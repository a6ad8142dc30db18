"""Finding the separator and the header in CSV, TSV and Excel files as people save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.sheets import LAYOUT_PREFIX, Sheet, has_extra_cells
from sag_core.formats.files.sizes import ImportSize
from sag_core.formats.files.workbooks import Cell, as_text, is_workbook, workbook_grids
from sag_core.formats.options import ReadOptions

_ROWS_ABOVE_HEADER = 20
_ROWS_LOOKED_AT = 5_000
_CHARACTERS_LOOKED_AT = 1_000_000
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|table|meta|head|\?xml)\b", re.IGNORECASE)
_KEY_COLUMNS = ("text", "keyphrase", "question_id", "answer_id")
"""Every table of ours has one of these."""
_WEBANNO = re.compile(r"\s*#FORMAT=WebAnno")
_FENCE = re.compile(r"\s*```\w*\s*")
_LONE_RETURN = re.compile(r"\r(?!\r{0,3}\n)")
_HIDDEN_RETURN = "\ud800"
"""Stands for a carriage return while `csv` reads a line. No decoded text holds it."""

csv.field_size_limit(2**31 - 1)


class Dialect(NamedTuple):
    """One way to divide a text file into cells."""

    separator: str
    has_quotes: bool = True
    """Whether quotes have a meaning. Some tab-separated exports leave them unescaped."""
    has_stray_returns: bool = False
    """Whether a carriage return with no line feed is part of a cell, and ends no row."""


_DIALECTS = (Dialect(","), Dialect(";"), Dialect("\t"), Dialect("\t", has_quotes=False))

ColumnNamer = Callable[[str], str | None]
"""Our name for a header cell, or None for a column of the user's own."""


def read_sheets(upload: Upload, namer: ColumnNamer, options: ReadOptions) -> list[Sheet]:
    """Return the sheets of a workbook, or the one of a text file under its likeliest separator."""
    name = upload.name
    if is_workbook(upload):
        grids = workbook_grids(upload, options.megabytes)
        sheets = [
            _from_cells(f"{name}, sheet {tab}" if len(grids) > 1 else name, grid, namer)
            for tab, grid in grids.items()
        ]
    else:
        dialect = _likeliest_dialect(upload, namer, options.rows)
        sheets = [_read_delimited(upload, dialect, namer, options.rows)]
    ImportSize(options).add_sheets(sheets)
    return sheets


def _likeliest_dialect(upload: Upload, namer: ColumnNamer, most_rows: int) -> Dialect:
    with upload.opened() as file:
        start = file.read(_CHARACTERS_LOOKED_AT)
    if _WEB_PAGE.match(start):
        raise SagError(
            "it is a web page or XML under a table's name. Open it, and save it as XLSX."
        )
    if _WEBANNO.match(start):
        raise SagError(
            "it is WebAnno TSV, from WebAnno or INCEpTION, which cannot be read. Give the "
            "highlights as a table with answer_id, and with start and end or a quote."
        )
    dialects = [_DIALECTS[0], *(d for d in _DIALECTS[1:] if d.separator in start)]
    separators = max(upload.data.count(dialect.separator.encode()) for dialect in dialects)
    limits.check(separators, limits.SEPARATORS, "it has {} commas, semicolons or tabs")

    def best(among: Sequence[Dialect], rows: int) -> Dialect:
        if len(among) == 1:
            return among[0]
        return max(among, key=lambda d: _plausibility(_read_delimited(upload, d, namer, rows)))

    separator = best(dialects, min(most_rows, _ROWS_LOOKED_AT)).separator
    dialects = [dialect for dialect in dialects if dialect.separator == separator]
    if "\n" in start and _LONE_RETURN.search(upload.text()):
        dialects += [dialect._replace(has_stray_returns=True) for dialect in dialects]
    # A stray quote may come in the very last row.
    return best(dialects, most_rows)


def _plausibility(sheet: Sheet) -> tuple[int, int, bool, int, int]:
    """Return a sort key under which the reading with the right separator comes last."""
    too_long = sum(has_extra_cells(cells, sheet.header) for cells in sheet.body)
    # Two stray quotes can join several whole rows into one, with no other sign of it.
    whole_rows = sum(len(cells) == len(sheet.header) for cells in sheet.body)
    is_regular = whole_rows == sum(map(bool, sheet.body))
    regular_rows = whole_rows if is_regular else 0
    return len(sheet.known), len(sheet.header), not sheet.broken, -too_long, regular_rows


def _read_delimited(upload: Upload, dialect: Dialect, namer: ColumnNamer, most_rows: int) -> Sheet:
    grid: list[list[str]] = []
    name, broken = upload.name, ""
    try:
        with upload.opened() as file:
            reader = csv.reader(
                _with_hidden_returns(file) if dialect.has_stray_returns else file,
                delimiter=dialect.separator,
                quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
                strict=True,
            )
            grid.extend(islice(reader, most_rows + _ROWS_ABOVE_HEADER + 2))
    except csv.Error:
        broken = (
            f"{name}, row {len(grid) + 1}: a double quote is never closed, or text follows the "
            "closing one. Inside a quoted cell, write a double quote twice."
        )
    if dialect.has_stray_returns:
        grid = [[cell.replace(_HIDDEN_RETURN, "\r") for cell in row] for row in grid]
    sheet = _under_header(name, _without_fences(grid), namer, broken)
    if not dialect.has_quotes and any(len(row) == 1 for row in (sheet.header, *sheet.body)):
        return _under_header(name, [], namer)  # these quotes did mean something
    return sheet


def _with_hidden_returns(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines, of which one that ends in a lone carriage return is joined to the next."""
    parts = []
    for line in lines:
        parts.append(line)
        if line.endswith("\n"):
            yield _LONE_RETURN.sub(_HIDDEN_RETURN, "".join(parts))
            parts = []
    if parts:
        yield _LONE_RETURN.sub(_HIDDEN_RETURN, "".join(parts).rstrip("\r"))


def _without_fences(grid: list[list[str]]) -> list[list[str]]:
    """Return the rows without the ``` that enclose a table that was copied from Markdown."""
    filled = [index for index, row in enumerate(grid) if row]
    ends = [i for i in {*filled[:1], *filled[-1:]} if _FENCE.fullmatch("".join(grid[i]))]
    # In a table of one column, a last row of ``` alone may be someone's answer.
    if len(ends) == 2 or any(len(grid[index]) > 1 for index in filled[:_ROWS_ABOVE_HEADER]):
        for index in ends:
            if len(grid[index]) == 1:
                grid[index] = []
    return grid


def _from_cells(name: str, grid: Sequence[Sequence[Cell]], namer: ColumnNamer) -> Sheet:
    sheet = _under_header(name, [list(map(as_text, row)) for row in grid], namer)
    if "text" not in sheet.known:
        return sheet
    texts = (row[sheet.columns.index("text")] for row in grid[sheet.header_row :])
    return replace(sheet, retyped=sum(not isinstance(cell, str | bool) for cell in texts))


def _under_header(
    name: str, grid: Sequence[Sequence[str]], namer: ColumnNamer, broken: str = ""
) -> Sheet:
    """Return the grid as a sheet, whose header is the early row with the most known columns."""
    rows = [row[: limits.COLUMNS] for row in grid[: _ROWS_ABOVE_HEADER + 1]]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [set(filter(None, map(namer, row))) for row in rows]
    has_key_column = [
        any(name in _KEY_COLUMNS or name.startswith(LAYOUT_PREFIX) for name in names)
        for names in known
    ]

    def is_a_body_row(index: int) -> bool:
        """Return whether the rows right above it look like a table's start, not like a title."""
        above = list(takewhile(filled.__getitem__, range(index - 1, -1, -1)))
        if filled[index] == 1:
            return len(above) > 2 or (bool(above) and max(filled[index:]) > 1)
        # A header may lack its first cell, as over the index that pandas writes.
        rivals = [n for n in above if filled[n] + (not rows[n][0].strip()) >= filled[index]]
        is_plain = has_key_column[index] and len(known[index]) > 1
        return any(has_key_column[n] or not is_plain for n in rivals)

    def fit(index: int) -> tuple[int, int]:
        """Return how like a header the row is. In a body row, "text" is someone's answer."""
        if is_a_body_row(index):
            return 0, 0
        return len(known[index]), 0 if known[index] else filled[index]

    if not grid:
        return Sheet(name, (), (), 1, [], "", broken)
    index = max(range(len(rows)), key=fit)
    title = " ".join(cell.strip() for row in grid[:index] for cell in row if cell.strip())
    header = tuple(grid[index])
    columns = tuple(map(namer, header[: limits.COLUMNS + 1]))
    return Sheet(name, header, columns, index + 1, grid[index + 1 :], title, broken)
