"""Rows under a header, out of CSV, TSV and Excel files as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from python_calamine import CalamineError, CalamineWorkbook

from sag_core.errors import InputError
from sag_core.formats.bundle import Upload
from sag_core.text.normalize import fold
from sag_core.wording import number

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ROWS_ABOVE_HEADER = 20
_SUMMARY_LABELS = ("total", "grand total", "sum", "average", "overall average", "合計", "平均")
# The last is for tab-separated exports that leave quotation marks unescaped.
_DIALECTS = ((",", True), (";", True), ("\t", True), ("\t", False))

csv.field_size_limit(2**31 - 1)

ColumnNamer = Callable[[str], str | None]
"""Our name for a header cell, or None for a column of the user's own."""


@dataclass(frozen=True)
class Row:
    where: str
    cells: Mapping[str, str]
    """By our column names."""
    extra: Mapping[str, str]
    """The user's own columns, by their headers."""
    as_typed: tuple[str, ...]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Sheet:
    name: str
    header: tuple[str, ...]
    columns: tuple[str | None, ...]
    """Our name for each header cell."""
    header_row: int
    body: Sequence[Sequence[str]]
    title: str
    """What stood above the header."""
    broken: str = ""
    """Why the file could not be read to its end."""
    retyped: int = 0
    """The answers that a workbook holds as numbers or dates, and may show differently."""

    @property
    def known(self) -> frozenset[str]:
        return frozenset(column for column in self.columns if column)

    def rows(self, wanted: Callable[[str], bool], required: str) -> Iterator[Row]:
        """The rows that hold anything, with the `wanted` columns apart from the rest."""
        ours = {i: name for i, name in enumerate(self.columns) if name and wanted(name)}
        theirs = {
            i: cell.strip() or f"column {i + 1}"
            for i, cell in enumerate(self.header)
            if i not in ours and (cell.strip() or any(any(row[i : i + 1]) for row in self.body))
        }
        # A column of the user's may bear the name that another one was mapped to.
        theirs = {i: f"{n} (original)" if n in ours.values() else n for i, n in theirs.items()}
        self._check_shape([*ours.values(), *theirs.values()], required)
        for row_number, cells in self._filled_rows():
            padded = (*cells, *[""] * len(self.header))[: len(self.header)]
            yield Row(
                f"{self.name}, row {row_number}",
                {name: padded[i] for i, name in ours.items()},
                {name: padded[i] for i, name in theirs.items()},
                padded,
            )

    def _filled_rows(self) -> Iterator[tuple[int, Sequence[str]]]:
        last = max((n for n, cells in enumerate(self.body) if cells), default=-1)
        for row_number, cells in enumerate(self.body[: last + 1], self.header_row + 1):
            # Where text is the only column, an empty line is a blank answer and not a gap.
            if any(cell.strip() for cell in cells) or self.columns == ("text",):
                yield row_number, cells or [""]

    def _check_shape(self, names: Sequence[str], required: str) -> None:
        problems = [
            f"{self.name}, row {self.header_row}: the column “{name}” appears {count} times."
            for name, count in Counter(names).items()
            if count > 1
        ]
        for row_number, cells in self._filled_rows():
            if _spills(cells, self.header) or len(cells) <= self.columns.index(required):
                problems.append(
                    f"{self.name}, row {row_number}: it has {len(cells)} cells and the header has "
                    f"{len(self.header)}. Put text that holds the separator in double quotes, and "
                    "remove rows that are not part of the table."
                )
        for row_number, cells in list(self._filled_rows())[-1:]:
            label = fold(cells[0]).strip(" :")
            has_words = any(map(str.isalpha, "".join(cells[1:])))
            if (
                label in _SUMMARY_LABELS
                and not has_words
                and self.columns[0] not in ("text", "keyphrase")
            ):
                problems.append(
                    f"{self.name}, row {row_number}: “{cells[0]}” looks like a summary row. "
                    "Remove it."
                )
        if self.broken:
            problems.append(self.broken)
        if problems:
            raise InputError(problems)


def header_key(cell: str) -> str:
    """`Question ID`, `question-id` and `QuestionId` are one header."""
    return re.sub(r"[\s_\-\ufeff]", "", fold(cell))


def read_sheets(upload: Upload, namer: ColumnNamer) -> list[Sheet]:
    if PurePath(upload.name).suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_workbook(upload, namer)
    text = upload.text()
    readings = [_read_delimited(upload.name, text, *dialect, namer) for dialect in _DIALECTS]
    return [max(readings, key=_plausibility)]


def _spills(cells: Sequence[str], header: Sequence[str]) -> bool:
    return any(cell.strip() for cell in cells[len(header) :])


def _plausibility(sheet: Sheet) -> tuple[int, int, bool, int, int]:
    spilled = sum(_spills(cells, sheet.header) for cells in sheet.body)
    # Two stray quotes can join several whole rows into one, with no other sign of it.
    whole_rows = sum(len(cells) == len(sheet.header) for cells in sheet.body)
    is_regular = whole_rows == sum(map(bool, sheet.body))
    return len(sheet.known), len(sheet.header), not sheet.broken, -spilled, whole_rows * is_regular


def _read_delimited(
    name: str, text: str, delimiter: str, quoted: bool, namer: ColumnNamer
) -> Sheet:
    grid: list[list[str]] = []
    broken = ""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        grid.extend(reader)
    except csv.Error:
        broken = (
            f"{name}, row {len(grid) + 1}: a double quote is never closed, or text follows the "
            "closing one. Inside a quoted cell, write a double quote twice."
        )
    sheet = _under_header(name, grid, namer, broken)
    if not quoted and (len(sheet.header) == 1 or any(len(row) == 1 for row in sheet.body)):
        return _under_header(name, [], namer)  # these quotes did mean something
    return sheet


def _read_workbook(upload: Upload, namer: ColumnNamer) -> list[Sheet]:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(upload.data))
        grids = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in workbook.sheet_names
        }
    except CalamineError as error:
        cause = f"it cannot be opened as a workbook ({error})"
        raise InputError([f"{upload.name}: {cause}."]) from error
    filled = {name: grid for name, grid in grids.items() if grid}
    return [
        _from_cells(f"{upload.name}, sheet {name}" if len(filled) > 1 else upload.name, grid, namer)
        for name, grid in filled.items()
    ]


def _from_cells(name: str, grid: Sequence[Sequence[object]], namer: ColumnNamer) -> Sheet:
    def as_text(cell: object) -> str:
        if isinstance(cell, bool):
            return str(cell).upper()
        return number(cell) if isinstance(cell, float) else str(cell)

    sheet = _under_header(name, [list(map(as_text, row)) for row in grid], namer)
    if "text" not in sheet.known:
        return sheet
    texts = (row[sheet.columns.index("text")] for row in grid[sheet.header_row :])
    return replace(sheet, retyped=sum(not isinstance(cell, str | bool) for cell in texts))


def _under_header(
    name: str, grid: Sequence[Sequence[str]], namer: ColumnNamer, broken: str = ""
) -> Sheet:
    def fit(index: int) -> tuple[int, int]:
        known = len({namer(cell) for cell in grid[index]} - {None})
        return known, 0 if known else sum(bool(cell.strip()) for cell in grid[index])

    if not grid:
        return Sheet(name, (), (), 1, [], "", broken)
    index = max(range(min(len(grid), _ROWS_ABOVE_HEADER + 1)), key=fit)
    title = " ".join(cell.strip() for row in grid[:index] for cell in row if cell.strip())
    header = tuple(grid[index])
    return Sheet(
        name, header, tuple(map(namer, header)), index + 1, grid[index + 1 :], title, broken
    )
