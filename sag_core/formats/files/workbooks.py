"""The cells of Excel and OpenDocument workbooks."""

import io
import json
import subprocess
import sys
from pathlib import Path, PurePath

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.archives import opened_archive
from sag_core.wording import number

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
Cell = str | float | bool | list[str]
"""A workbook's cell. A date or time is a list that holds its text."""

_CELLS_A_MEGABYTE = 250_000
_MEMORY_A_MEGABYTE = 100 * 10**6
_MOST_MEMORY = 2_300 * 10**6
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SCRIPT = Path(__file__).with_name("workbook_process.py")


def is_workbook(upload: Upload) -> bool:
    """Return whether the file is to be opened as a workbook. Some systems name plain text .xls."""
    suffix = PurePath(upload.name).suffix.lower()
    return upload.data.startswith(_SIGNATURES) or (suffix in WORKBOOK_SUFFIXES and suffix != ".xls")


def workbook_grids(upload: Upload, megabytes: int) -> dict[str, list[list[Cell]]]:
    """Return the sheets that hold anything, by name. `megabytes` is the limit on a file."""
    if upload.data.startswith(b"PK"):
        with opened_archive(upload, megabytes * limits.WORKBOOK_FACTOR, "a workbook"):
            pass
    bounds = (
        min(megabytes * _CELLS_A_MEGABYTE, limits.CELLS),
        min(megabytes * _MEMORY_A_MEGABYTE, _MOST_MEMORY),
        megabytes * 10**6,
    )
    command = [sys.executable, "-P", str(_SCRIPT), *map(str, bounds)]
    read = subprocess.run(command, input=upload.data, capture_output=True, check=False)
    if read.returncode:
        raise SagError(
            f"it is damaged, or spans more than the limit of {bounds[0]:,} cells or "
            f"{megabytes} MB of text. Look for a stray cell far below or to the right, or "
            "save it as CSV."
        )
    grids: dict[str, list[list[Cell]]] = {}
    rows: list[list[Cell]] = []
    for line in map(json.loads, io.BytesIO(read.stdout)):
        if isinstance(line, dict):
            raise SagError(f"it cannot be opened as a workbook ({line['error']}).")
        if isinstance(line, str):
            rows = grids[line] = []
        else:
            rows.append(line)
    return grids


def as_text(cell: Cell) -> str:
    """Return a workbook's cell as a CSV file would hold it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, list):
        return cell[0]
    return number(cell) if isinstance(cell, float) else str(cell)
