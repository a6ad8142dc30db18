"""A sheet: rows of text under a header, with the checks that every table needs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sag_core.errors import InputError, SagError
from sag_core.records import Split
from sag_core.text.normalize import fold

LAYOUT_PREFIX = "layout:"
"""Starts the name of a column that only helps to tell the header row from the others."""
SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "val", "valid", "validation"], "dev"),
    "test": "test",
}
_SUMMARY_LABEL = re.compile("(grand )?total|sum|(overall |group )?average|合計|全?平均")

ColumnNamer = Callable[[str], str | None]
"""Our name for a header cell, or None for a column of the user's own."""


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a sheet. `row["text"]` is its cell in that column, or "" if there is none."""

    where: str
    """The file and the row, for messages."""
    cells: Mapping[str, str]
    """The cells of our columns, by our names for them."""
    extra: Mapping[str, str]
    """The user's own columns, by their headers."""
    by_position: tuple[str, ...]
    """Every cell, in the file's order."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Sheet:
    """A CSV or JSON file, or one sheet of a workbook, divided into title, header and body."""

    name: str
    header: tuple[str, ...]
    columns: tuple[str | None, ...]
    """Our name for each header cell."""
    header_row: int
    """The header's row number, from 1. JSON has none, and so 0."""
    body: Sequence[Sequence[str]]
    title: str
    """What stood above the header."""
    broken: str = ""
    """Why the file could not be read to its end."""
    retyped: int = 0
    """How many answers a workbook holds as numbers or dates, and may show differently."""
    split: Split | None = None
    """The split of every row, where the file's name gives it."""
    notes: tuple[str, ...] = ()
    """What the user should know of how its columns were understood."""
    has_made_ids: bool = False
    """Whether its first column is ids that we made, as the file had none."""
    prompts: tuple[str, ...] = ()
    """What a second header row says of each column."""
    places: Sequence[str] = ()
    """Where each row of the body stands in a JSON file, such as "line 3"."""
    faults: Mapping[int, str] = field(default_factory=dict)
    """Why a row could not be read, by its index in the body."""
    _distinct: dict[int, list[str]] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def known(self) -> frozenset[str]:
        """Our names for the columns that were recognised."""
        return frozenset(column for column in self.columns if column)

    def rows(self, wanted: Callable[[str], bool], required: str) -> Iterator[Row]:
        """Yield the rows that hold anything, with the `wanted` columns apart from the rest."""
        ours = {i: name for i, name in enumerate(self.columns) if name and wanted(name)}
        theirs = {i: self.column_title(i) for i in self._in_use() if i not in ours}
        # A column of the user's may bear one of our names, and must not take its place on export.
        theirs = {
            i: f"{n} (original)" if n in ours.values() or wanted(header_key(n)) else n
            for i, n in theirs.items()
        }
        heading = f"{self.name}, row {self.header_row}" if self.header_row else self.name
        if repeated := [
            f"{heading}: the column “{name}” appears {count} times."
            for name, count in Counter([*ours.values(), *theirs.values()]).items()
            if count > 1
        ]:
            raise InputError(repeated)
        for where, cells in self.cells_by_position(self.columns.index(required)):
            yield Row(
                where,
                {name: cells[i] for i, name in ours.items()},
                {name: cells[i] for i, name in theirs.items()},
                cells,
            )

    def cells_by_position(
        self, required: int, *, may_end_in_summary: bool = False
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield (where, cells) of each filled row, which must reach the column `required`."""
        faults = self.bad_rows(required, may_end_in_summary=may_end_in_summary)
        if problems := self.problems(faults):
            raise InputError(problems)
        width = len(self.header)
        for index, cells in self._filled_rows():
            yield self.where(index), (*cells[:width], *[""] * (width - len(cells)))

    def where(self, index: int) -> str:
        """Return the file and the place of the body's row with this index, for messages."""
        place = self.places[index] if self.places else f"row {self.header_row + 1 + index}"
        return f"{self.name}, {place}"

    def problems(self, faults: Mapping[int, str]) -> list[str]:
        """Return a message for each of these rows' faults, and for a file that broke off."""
        listed = [f"{self.where(index)}: {cause}" for index, cause in sorted(faults.items())]
        return [*listed, self.broken] if self.broken else listed

    def cells_of(self, column: int) -> list[str]:
        """Return the column's cell in each row of the body, empty where a row is too short."""
        return [row[column] if column < len(row) else "" for row in self.body]

    def distinct_cells(self, column: int) -> list[str]:
        """Return the column's filled cells, each once and without the spaces around it."""
        if column not in self._distinct:
            cells = map(str.strip, dict.fromkeys(self.cells_of(column)))
            self._distinct[column] = list(dict.fromkeys(filter(None, cells)))
        return self._distinct[column]

    def is_constant(self, column: int, key: int | None) -> bool:
        """Return whether the column's filled cells agree for each value of `key`, or else all."""
        keys = [""] * len(self.body) if key is None else self.cells_of(key)
        pairs = set(zip(keys, self.cells_of(column), strict=True))
        filled = {(" ".join(k.split()), " ".join(c.split())) for k, c in pairs if c.strip()}
        return len(filled) == len({k for k, _ in filled})

    def with_cells(self, column: int, cells: Sequence[str]) -> "Sheet":
        """Return the sheet with these cells in the column, one for each row of the body."""
        body = [
            [*row[:column], cell, *row[column + 1 :]] if column < len(row) else row
            for row, cell in zip(self.body, cells, strict=True)
        ]
        return replace(self, body=body)

    def with_column(self, header: str, name: str | None, cells: Sequence[str]) -> "Sheet":
        """Return the sheet with a last column of these cells, for which `name` is our name."""
        width = len(self.header)
        body = [
            [*row[:width], *[""] * (width - len(row)), cell, *row[width:]] if row else row
            for row, cell in zip(self.body, cells, strict=True)
        ]
        columns = (*(None if ours == name else ours for ours in self.columns), name)
        return replace(self, header=(*self.header, header), columns=columns, body=body)

    def with_names(self, names: Mapping[int, str | None]) -> "Sheet":
        """Return the sheet with these names of ours for the columns at those places."""
        return replace(self, columns=tuple(names.get(i, c) for i, c in enumerate(self.columns)))

    def position_of(self, column: str) -> int | None:
        """Return the place of one of our columns, or None if the sheet lacks it."""
        return self.columns.index(column) if column in self.known else None

    def column_title(self, index: int) -> str:
        """Return the column's header cell, or "column 3" if that is empty."""
        return self.header[index].strip() or f"column {index + 1}"

    def titles_to_keep(self, indexes: Sequence[int]) -> dict[int, str]:
        """Return names to keep these columns under, unlike each other and unlike any of ours."""
        titles: dict[int, str] = {}
        for index in sorted(set(indexes).intersection(self._in_use())):
            name = self.columns[index]
            title = self.column_title(index)
            if name and not name.startswith(LAYOUT_PREFIX):
                title += " (original)"
            titles[index] = f"{title} ({index + 1})" if title in titles.values() else title
        return titles

    def _in_use(self) -> list[int]:
        """Return the columns that have a header or any content."""
        return [
            index
            for index, cell in enumerate(self.header)
            if cell.strip() or any(any(row[index : index + 1]) for row in self.body)
        ]

    def _filled_rows(self) -> Iterator[tuple[int, Sequence[str]]]:
        last = max((n for n, cells in enumerate(self.body) if cells), default=-1)
        for index, cells in enumerate(self.body[: last + 1]):
            # Where text is the only column, an empty line is a blank answer and not a gap.
            if any(map(str.strip, cells)) or self.columns == ("text",):
                yield index, cells or [""]

    def bad_rows(self, required: int, *, may_end_in_summary: bool = False) -> dict[int, str]:
        """Return what is wrong with each row that does not fit the table, by its index."""
        faults = {}
        last_rows = []
        for index, cells in self._filled_rows():
            last_rows = [(index, cells)]
            if has_extra_cells(cells, self.header) or len(cells) <= required:
                faults[index] = (
                    f"it has {len(cells)} cells and the header has {len(self.header)}. Put text "
                    "that holds the separator in double quotes, and remove rows that are not part "
                    "of the table."
                )
        for index, cells in last_rows:
            has_words = any(map(str.isalpha, "".join(cells[1:])))
            if (
                is_summary_label(cells[0])
                and not may_end_in_summary
                and not has_words
                and self.columns[0] not in ("text", "keyphrase")
            ):
                faults[index] = f"“{cells[0]}” looks like a summary row. Remove it."
        return {**faults, **self.faults}


def is_summary_label(cell: str) -> bool:
    """Return whether the cell is a word such as "Total" or "Average"."""
    return bool(_SUMMARY_LABEL.fullmatch(fold(cell).strip(" :")))


def header_key(cell: str) -> str:
    """Return a header as it is compared, so that `Question ID` and `question-id` are the same."""
    return re.sub(r"[\s_\-\ufeff]", "", fold(cell))


def prefixed_column(cell: str, prefixes: Collection[str]) -> str | None:
    """Return our name for a header such as `Rater: Ann`, if it has one of the prefixes."""
    start, _, name = cell.replace("：", ":", 1).partition(":")
    if (prefix := f"{header_key(start)}:") in prefixes and name.strip():
        return prefix + unicodedata.normalize("NFC", name.strip())
    return None


def column_names(ours: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Return our name for each header, by its `header_key`.

    `mapping` is the user's choice of a header for some of `ours`, or of none.
    """
    chosen = {header_key(theirs): name for name, theirs in mapping.items() if theirs}
    if len(chosen) < sum(map(bool, mapping.values())):
        raise SagError("One of the file's columns is chosen twice.")
    return {header_key(name): name for name in ours if mapping.get(name) != ""} | chosen


def as_mapped(sheet: Sheet, mapping: Mapping[str, str]) -> Sheet:
    """Return the sheet with one column for each mapped name.

    Where `text=Response`, its own `text` column is just one more of the user's. Another file of the
    import, which has no `Response`, keeps its `text`.
    """
    keys = list(map(header_key, sheet.header))
    chosen = {ours: header_key(theirs) for ours, theirs in mapping.items()}
    applied = {ours: key for ours, key in chosen.items() if not key or key in keys}
    named = enumerate(zip(sheet.columns, keys, strict=False))
    return sheet.with_names({i: None for i, (n, key) in named if applied.get(n or "", key) != key})


def has_extra_cells(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Return whether the row has text beyond the header's last column."""
    return any(map(str.strip, cells[len(header) :]))
