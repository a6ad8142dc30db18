"""doccano's JSON Lines, for sequence labelling or for entities and relations."""

from typing import Any

from pydantic import BaseModel

from sag_core.formats.json_records import validated
from sag_core.formats.markup import Mark, Markup, about_answer


class _Entity(BaseModel):
    label: str
    start_offset: int
    end_offset: int


class _Line(BaseModel):
    text: str
    label: list[tuple[int, int, str]] = []
    entities: list[_Entity] = []


def fits(value: dict[str, Any]) -> bool:
    return "text" in value and any(isinstance(value.get(k), list) for k in ("label", "entities"))


def read(value: dict[str, Any], annotator: str) -> Markup:
    """The annotator is only in the file's name. `id` is doccano's own, and is not read."""
    line = validated(_Line, value)
    spans = [*line.label, *((e.start_offset, e.end_offset, e.label) for e in line.entities)]
    return Markup(
        annotator,
        tuple(Mark(start, end, (label,)) for start, end, label in spans),
        line.text,
        about_answer(value),
        units=("UTF-16",),
        may_be_unread=True,
    )
