"""Holding all the files of one import to the limits."""

from collections.abc import Sequence
from itertools import chain

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.options import ReadOptions


class ImportSize:
    """Counts rows, cells and characters. Each call raises a SagError if a limit is passed."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._rows = self._cells = self._characters = 0

    def add_sheets(self, sheets: Sequence[Sheet]) -> None:
        most_characters = self._options.megabytes * 10**6
        for sheet in sheets:
            self.add_rows(len(sheet.body))
            limits.check(len(sheet.header), limits.COLUMNS, "it has {} columns")
            self.add_cells(sum(max(len(row), len(sheet.header)) for row in sheet.body))
            self._characters += sum(map(len, chain.from_iterable(sheet.body)))
            limits.check(self._characters, most_characters, "its cells have {} characters")

    def add_rows(self, count: int, noun: str = "rows") -> None:
        self._rows += count
        if self._rows > self._options.rows:
            raise SagError(f"it has more {noun} than the limit of {self._options.rows:,}.")

    def add_cells(self, count: int, noun: str = "cells") -> None:
        self._cells += count
        most = min(self._options.rows * limits.CELLS_A_ROW, limits.CELLS)
        limits.check(self._cells, most, f"it has {{}} {noun}")
