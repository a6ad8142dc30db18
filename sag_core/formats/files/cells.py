"""Parsing a number or one of several choices from a cell's text."""

import re
from collections.abc import Mapping
from typing import TypeVar

from sag_core.errors import SagError
from sag_core.text.normalize import fold

Choice = TypeVar("Choice")

TIME_OF_DAY = re.compile(r"[0-9][:.h時] ?[0-9]{2}")
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_MONTH = (
    "(jan|ene|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[yi]|ju[nil]|aug|ago|ao[uû]|se[pt]|o[ck]t|nov"
    "|d[eéi][cz])"
)
_DATE = re.compile(
    rf"[0-9]{{1,2}}[-. ]+{_MONTH}\w*\.?([-. ]+[0-9]{{2,4}})?|{_MONTH}\w*[-. ]+[0-9]{{1,4}}"
    r"|[0-9]{4}([-/.][0-9]{1,2}){2}([ t][0-9:.]+)?|([0-9]{1,2}[-/.]){2}[0-9]{2,4}( [0-9:]+)?"
    r"|([0-9]{4}年)?[0-9]{1,2}月[0-9]{1,2}日"
)
_NO_SCORE = re.compile(
    r"nan|#?n/a|n\.?a\.?|<na>|null|[-–—−]{1,3}|ungraded|not (yet )?graded|(needs|requires) grading"
)


def means_no_score(cell: str) -> bool:
    """Return whether the cell is a word or dash that is written for a missing score."""
    return bool(_NO_SCORE.fullmatch(fold(cell).strip()))


def read_score(cell: str, column: str) -> float | None:
    """Return a number; None for a cell that is empty or says that there is no score."""
    return None if means_no_score(cell) else read_number(cell, column)


def read_number(cell: str, column: str) -> float | None:
    """Return a number with a decimal point or comma; None for an empty cell."""
    text = fold(cell).strip().replace("−", "-")
    if not text:
        return None
    if not _NUMBER.fullmatch(text):
        if _DATE.fullmatch(text):
            raise SagError(
                f"{column} is the date “{cell[:40]}”. A spreadsheet turns a score such as 2/2 or "
                "1.5 into a date. Format the column as text, and enter those scores again."
            )
        raise SagError(f"{column} is “{cell[:40]}”, which is not a number.")
    if _THOUSANDS.fullmatch(text):
        raise SagError(
            f"{column} is “{cell}”, which could be {text.replace(',', '')} or "
            f"{text.replace(',', '.')}. Write it as one of those."
        )
    # A spreadsheet formula leaves 0.30000000000000004 where its cell shows 0.3.
    return round(float(text.replace(",", ".")), 9)


def read_choice(cell: str, column: str, choices: Mapping[str, Choice]) -> Choice | None:
    """Return the value in `choices` that the cell names, in any case; None for an empty cell."""
    text = fold(cell).strip()
    if text and text not in choices:
        allowed = ", ".join(
            dict.fromkeys(v if isinstance(v, str) else k for k, v in choices.items())
        )
        raise SagError(f"{column} is “{cell[:40]}”; it must be one of {allowed}, or empty.")
    return choices.get(text)
