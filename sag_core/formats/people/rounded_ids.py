"""Long numbers whose last digits a spreadsheet has lost, so that they identify nobody."""

import re

_SCIENTIFIC = re.compile(r"[1-9](?:[.,]([0-9]{1,20}))?[eE]\+([0-9]{2})")
_BEYOND_PRECISION = re.compile(r"[1-9][0-9]{14}0{2,}")
"""A spreadsheet keeps 15 digits of a number."""

ADVICE = (
    "Download the file again, and do not save it from a spreadsheet, or format that column as "
    "text first."
)


def is_rounded(cell: str) -> bool:
    """Return whether the cell is a number such as 2.02503E+11, which may have been any of many."""
    if found := _SCIENTIFIC.fullmatch(cell := cell.strip()):
        return len(found[1] or "") < int(found[2])
    return bool(_BEYOND_PRECISION.fullmatch(cell))
