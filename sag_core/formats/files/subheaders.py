"""The further header rows of a survey tool's export, such as Qualtrics'."""

import re
from collections.abc import Sequence

from sag_core.formats.files.sheets import header_key

_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']\s*:""")
_OF_A_SURVEY = {
    *("startdate", "enddate", "ipaddress", "finished", "progress", "recordeddate", "responseid"),
    *("duration(inseconds)", "responseset", "userlanguage"),
}
_OLD_NAME = re.compile("v[0-9]{1,2}")


def find_header_rows(rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the places of a survey's header rows among a table's first; none for another table.

    Qualtrics writes each column's name, then its question, and in CSV then an id in JSON.
    """
    width = max((sum(map(bool, row)) for row in rows), default=0)
    places = [place for place, row in enumerate(rows) if 2 * sum(map(bool, row)) > width][:3]
    return places[: _count_header_rows([rows[place] for place in places])]


def _count_header_rows(rows: Sequence[Sequence[str]]) -> int:
    for count, row in enumerate(rows[1:3], 2):
        filled = [cell for cell in row if cell.strip()]
        if 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in filled) > len(filled):
            return count
    if len(rows) < 2:
        return 0
    pairs = zip(map(header_key, rows[0]), map(header_key, rows[1]), strict=False)
    repeated = (
        below in _OF_A_SURVEY and (above == below or bool(_OLD_NAME.fullmatch(above)))
        for above, below in pairs
    )
    return 2 if any(repeated) else 0


def column_names_in(rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return one header for these header rows. Old exports name a column V1 in the first."""
    below = dict(enumerate(rows[1]))
    return tuple(
        below.get(index, cell)
        if _OLD_NAME.fullmatch(header_key(cell)) and not below.get(index, "{").startswith("{")
        else cell
        for index, cell in enumerate(rows[0])
    )


def prompts_in(rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return what the second of these header rows says of each column."""
    return tuple("" if _IMPORT_ID.match(cell) else cell.strip() for cell in rows[1])
