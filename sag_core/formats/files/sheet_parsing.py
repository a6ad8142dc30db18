"""Any file's tables as sheets, with the separator and the header found as people save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice, takewhile
from typing import Any, NamedTuple

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files import subheaders
from sag_core.formats.files.gathering import is_json
from sag_core.formats.files.json_sheets import json_sheets
from sag_core.formats.files.nested_fields import with_nested_fields
from sag_core.formats.files.sheets import (
    LAYOUT_PREFIX,
    ColumnNamer,
    Sheet,
    as_mapped,
    has_extra_cells,
)
from sag_core.formats.files.sizes import ImportSize
from sag_core.formats.files.workbooks import Cell, as_text, is_workbook, workbook_grids
from sag_core.formats.options import ReadOptions

_ROWS_ABOVE_HEADER = 20
_ROWS_LOOKED_AT = 5_000
_CHARACTERS_LOOKED_AT = 1_000_000
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|table|meta|head|\?xml)\b", re.IGNORECASE)
_KEY_COLUMNS = ("text", "keyphrase", "question_id", "answer_id")
"""Every table of ours has one of these."""
_JSON = re.compile(r'\s*+\[?\s*+\{\s*+"[^"]*"\s*:')
_WEBANNO = re.compile(r"\s*#FORMAT=WebAnno")
_FENCE = re.compile(r"\s*```\w*\s*")
_LONE_RETURN = re.compile(r"\r(?!\r{0,3}\n)")
_STRAY_QUOTE = (
    "a double quote is never closed, or text follows the closing one. Inside a quoted cell, write "
    "a double quote twice."
)
_MOST_STRAY_QUOTES = 100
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


def read_sheets(
    upload: Upload, namer: ColumnNamer, options: ReadOptions, *, reads_on: bool = False
) -> list[Sheet]:
    """Return the sheets of a workbook or a JSON file, or the one of a file with separators.

    With `reads_on`, a stray quote is the fault of one row, and the rows after it are read too.
    """
    name = upload.name
    if is_json(upload):
        sheets = json_sheets(upload, namer, options)
    elif is_workbook(upload):
        grids = workbook_grids(upload, options.megabytes)
        sheets = [
            _from_cells(f"{name}, sheet {tab}" if len(grids) > 1 else name, grid, namer)
            for tab, grid in grids.items()
        ]
    else:
        dialect = _likeliest_dialect(upload, namer, options.rows)
        sheets = [_read_delimited(upload, dialect, namer, options.rows, reads_on)]
    ImportSize(options).add_sheets(sheets)
    return [as_mapped(with_nested_fields(s, options.columns), options.columns) for s in sheets]


def _likeliest_dialect(upload: Upload, namer: ColumnNamer, most_rows: int) -> Dialect:
    with upload.opened() as file:
        start = file.read(_CHARACTERS_LOOKED_AT)
    if _WEB_PAGE.match(start):
        raise SagError(
            "it is a web page or XML under a table's name. Open it, and save it as XLSX."
        )
    if _JSON.match(start):
        raise SagError("it is JSON under another name. Give it the ending .json or .jsonl.")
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
    regular_rows = sheet.header_row + whole_rows if is_regular else 0
    return len(sheet.known), len(sheet.header), not sheet.broken, -too_long, regular_rows


def _read_delimited(
    upload: Upload, dialect: Dialect, namer: ColumnNamer, most_rows: int, reads_on: bool = False
) -> Sheet:
    grid: list[list[str]] = []
    name, broken, stray = upload.name, "", list[int]()
    with upload.opened() as file:
        lines = _with_hidden_returns(file) if dialect.has_stray_returns else file
        rows = _rows_or_faults(lines, dialect) if reads_on else _rows(lines, dialect)
        try:
            for row in islice(rows, most_rows + _ROWS_ABOVE_HEADER + 2):
                if row is None:
                    stray.append(len(grid))
                grid.append(row or [])
        except csv.Error:
            broken = f"{name}, row {len(grid) + 1}: {_STRAY_QUOTE}"
    if dialect.has_stray_returns:
        grid = [[cell.replace(_HIDDEN_RETURN, "\r") for cell in row] for row in grid]
    sheet = _under_header(name, _without_fences(grid), namer, broken)
    if not dialect.has_quotes and any(len(row) == 1 for row in (sheet.header, *sheet.body)):
        return _under_header(name, [], namer)  # these quotes did mean something
    return replace(sheet, faults={index - sheet.header_row: _STRAY_QUOTE for index in stray})


def _rows(lines: Iterable[str], dialect: Dialect) -> Iterator[list[str]]:
    quote = '"' if dialect.has_quotes else None
    return csv.reader(lines, delimiter=dialect.separator, quotechar=quote, strict=True)


def _rows_or_faults(lines: Iterable[str], dialect: Dialect) -> Iterator[list[str] | None]:
    """Yield each row, and None for one with a stray quote. Its second line starts the next row."""
    rest = list(lines)
    for faults in count():
        reader: Any = _rows(rest, dialect)
        lines_read = 0
        try:
            for row in reader:
                lines_read = reader.line_num
                yield row
            return
        except csv.Error:
            if faults == _MOST_STRAY_QUOTES:
                raise
            rest = rest[lines_read + 1 :]
            yield None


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
    if survey_rows := subheaders.find_header_rows(rows):
        return _under_survey_header(name, grid, survey_rows, namer, broken)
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
    header = tuple(grid[index])
    columns = tuple(map(namer, header[: limits.COLUMNS + 1]))
    return Sheet(name, header, columns, index + 1, grid[index + 1 :], _title(grid[:index]), broken)


def _under_survey_header(
    name: str, grid: Sequence[Sequence[str]], places: Sequence[int], namer: ColumnNamer, broken: str
) -> Sheet:
    """Return the grid as a sheet, whose header takes the rows at these places."""
    rows, end = [grid[place] for place in places], places[-1] + 1
    header = subheaders.column_names_in(rows)
    columns = tuple(map(namer, header[: limits.COLUMNS + 1]))
    title, prompts = _title(grid[: places[0]]), subheaders.prompts_in(rows)
    return Sheet(name, header, columns, end, grid[end:], title, broken, prompts=prompts)


def _title(rows: Sequence[Sequence[str]]) -> str:
    return " ".join(cell.strip() for row in rows for cell in row if cell.strip())
