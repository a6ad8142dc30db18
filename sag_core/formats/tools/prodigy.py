"""Prodigy's JSON Lines."""

from typing import Any

from pydantic import BaseModel, Field

from sag_core.formats.json_records import validated
from sag_core.formats.markup import Mark, Markup, about_answer

_VERDICTS = ("accept", "reject", "ignore")


class _Span(BaseModel):
    start: int
    end: int
    label: str | None = None
    text: str | None = None


class _Line(BaseModel):
    text: str
    spans: list[_Span] = []
    answer: str = ""
    session: str | None = Field(None, alias="_session_id")
    meta: dict[str, Any] = {}


def fits(value: dict[str, Any]) -> bool:
    return "text" in value and (value.get("answer") in _VERDICTS or "_session_id" in value)


def read(value: dict[str, Any], annotator: str) -> Markup:
    """Only an accepted task is an annotation."""
    line = validated(_Line, value)
    return Markup(
        (line.session or annotator) if line.answer == "accept" else None,
        tuple(Mark(s.start, s.end, (s.label,) if s.label else (), s.text) for s in line.spans),
        line.text,
        about_answer(line.meta) | about_answer(value),
    )
