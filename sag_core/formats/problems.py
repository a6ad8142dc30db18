"""Listing a file's problems so that each cause is named once."""

import re
from collections.abc import Iterable

from sag_core.common.grouping import grouped
from sag_core.wording import plural

_IN_A_ROW = re.compile(
    r"(?P<file>.*?), (?P<unit>row|line|record) (?P<number>[0-9]+)[^:]*: (?P<cause>.*)", re.DOTALL
)
_QUOTED = re.compile("“.*?”", re.DOTALL)
_ROWS_LISTED = 8


def each_cause_once(problems: Iterable[str]) -> list[str]:
    """Return the problems, with one for all the rows that differ only in the quoted cell."""
    return [_with_other_rows(*alike) for alike in grouped(problems, _cause).values()]


def _cause(problem: str) -> tuple[str, ...]:
    found = _IN_A_ROW.fullmatch(problem)
    return (found["file"], _QUOTED.sub("", found["cause"])) if found else (problem,)


def _with_other_rows(first: str, *others: str) -> str:
    if not (found := _IN_A_ROW.fullmatch(first)):
        return first
    rows = (row["number"] for row in map(_IN_A_ROW.fullmatch, others) if row)
    if not (numbers := [number for number in dict.fromkeys(rows) if number != found["number"]]):
        return first
    listed = ", ".join(numbers[:_ROWS_LISTED]) + _end(numbers)
    more = plural(len(numbers), f"more {found['unit']}")
    cells = dict.fromkeys(quoted[0] for one in (first, *others) if (quoted := _QUOTED.search(one)))
    further = list(cells)[1:]
    have = f" They have {', '.join(further[:_ROWS_LISTED])}{_end(further)}" if further else ""
    return f"{first} The same goes for {more}: {listed}{have}"


def _end(listed: list[str]) -> str:
    return "…" if listed[_ROWS_LISTED:] else "."
