"""Highlights from another tool, before they are placed on a stored answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Unit = Literal["code points", "UTF-16", "graphemes"]

_OFFSET = re.compile(r"[0-9]{1,6}(\.0)?")
UNKNOWN_SPANS = "it holds spans in a layout that cannot be read."
_START_KEYS = {
    "start",
    "start_offset",
    "startOffset",
    "start_char",
    "char_start",
    "begin",
    "offset",
}


@dataclass(frozen=True, slots=True)
class Mark:
    """One highlight, given by offsets, a quote, or both; the quote then checks the offsets."""

    start: int | None
    end: int | None
    labels: tuple[str, ...] = ()
    quote: str | None = None


@dataclass(frozen=True, slots=True)
class Markup:
    """One annotator's marks on one text."""

    annotator: str | None
    """None for a text that nobody annotated, which can still become an answer."""
    marks: tuple[Mark, ...] = ()
    text: str | None = None
    about: Mapping[str, str] = field(default_factory=dict)
    """What the file says of the answer: `answer_id`, `question_id`, `score` and `split`."""
    file_stem: str = ""
    """The file's name without its suffix, which may be the answer's id."""
    task: str = ""
    """The tool's own id for the text, where several annotations can share one."""
    units: tuple[Unit, ...] = ("code points",)
    """What the offsets may count. Quotes choose among several, the first that fits."""
    score: float | None = None
    """The score that the annotator gave."""
    is_model: bool = False
    may_be_unread: bool = False
    """Whether the tool writes the same for "marked nothing" as for "not annotated"."""
    fault: str = ""
    """Why the marks could not be read. Such a markup is refused."""
    unread: tuple[str, ...] = ()
    """The kinds of result that came with it and are no highlights, in the plural."""


def holds_offsets(value: Any) -> bool:
    """Return whether anything in the JSON value, but for lists of tokens, looks like a span."""
    if isinstance(value, dict):
        parts = [part for name, part in value.items() if name != "tokens"]
        has_start = any(_is_offset(value.get(name)) for name in _START_KEYS)
        return has_start or any(map(holds_offsets, parts))
    if isinstance(value, list):
        is_span = len(value) == 3 and list(map(_is_offset, value)) == [True, True, False]
        return is_span or any(map(holds_offsets, value))
    return False


def _is_offset(value: Any) -> bool:
    """Return whether the value is a small whole number, however typed. A timestamp is none."""
    return isinstance(value, int | float | str) and bool(_OFFSET.fullmatch(str(value)))


def about_answer(fields: Mapping[str, Any]) -> dict[str, str]:
    """Return those of a record's fields that describe the answer, as text, for `Markup.about`."""
    return {
        name: str(value).strip()
        for name in ("answer_id", "question_id", "score", "score2", "split")
        if isinstance(value := fields.get(name), str | int | float) and str(value).strip()
    }
