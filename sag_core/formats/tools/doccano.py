"""doccano's JSON Lines, for sequence labelling or for entities and relations."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from sag_core.formats.files.json_records import validated
from sag_core.formats.markup import UNKNOWN_SPANS, Mark, Markup, Unit, about_answer, holds_offsets

# A project may count grapheme clusters, and spans that a script added count code points.
_UNITS: tuple[Unit, ...] = ("UTF-16", "graphemes", "code points")
# Older releases wrote `labels` or `annotations`, and some `data` for `text`.
_LISTS = ("label", "labels", "entities", "annotations")
_OF_A_CATEGORY = {"id", "label", "text", "user", "prob", "document", "created_at", "updated_at"}


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Entity(_Model):
    label: str
    start_offset: int
    end_offset: int
    user: str | None = None

    @field_validator("label", "user", mode="before")
    @classmethod
    def _without_point(cls, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class _Line(_Model):
    text: str
    spans: list[_Entity]


def fits(value: dict[str, Any]) -> bool:
    """Return whether the record is doccano's. JSON-MIN has other objects under `label`."""
    if "annotation_id" in value or not isinstance(value.get("text", value.get("data")), str):
        return False
    lists = {name: field for name in _LISTS if isinstance(field := value.get(name), list)}
    return any(
        name in ("entities", "annotations")
        or all(not isinstance(span, dict) or "start_offset" in span for span in field)
        for name, field in lists.items()
    )


def is_particular(value: dict[str, Any]) -> bool:
    """Return whether a record that `fits` is more than a table's row with a list of labels."""
    listed = [item for name in _LISTS if isinstance(value.get(name), list) for item in value[name]]
    if all(isinstance(item, str) for item in listed):
        return not listed or value.keys() <= {"id", "text", "data", "Comments", "meta", *_LISTS}
    objects = [item for item in listed if isinstance(item, dict)]
    return any(isinstance(item, list) for item in listed) or any(
        "start_offset" in item or _is_category(item) for item in objects
    )


def read(value: dict[str, Any], annotator: str, where: str) -> list[Markup]:
    """Return a record's marks for each user. Later releases name users only in the file's name.

    `id` is doccano's own, and names no answer.
    """
    listed = [item for name in _LISTS if isinstance(value.get(name), list) for item in value[name]]
    spans = [_as_entity(item) for item in listed if not _is_category(item)]
    line = validated(_Line, {"text": value.get("text", value.get("data")), "spans": spans})
    metadata = value.get("meta", value.get("metadata"))
    about = about_answer(metadata if isinstance(metadata, dict) else {}) | about_answer(value)
    markup = Markup(annotator, (), line.text, about, units=_UNITS, may_be_unread=True)
    if "annotations" in value:  # all users' spans are in this line
        markup = replace(markup, task=where)
    if len(spans) < len(listed):
        markup = replace(markup, unread=("labels of whole texts",))
    if not spans and holds_offsets(value):
        return [replace(markup, fault=UNKNOWN_SPANS)]
    if not spans and listed:
        return [replace(markup, annotator=None, may_be_unread=False)]
    marks: dict[str, list[Mark]] = defaultdict(list)
    for span in line.spans:
        marks[span.user or annotator].append(
            Mark(span.start_offset, span.end_offset, (span.label,))
        )
    return [
        replace(markup, annotator=user, marks=tuple(user_marks))
        for user, user_marks in marks.items()
    ] or [markup]


def _is_category(item: Any) -> bool:
    """Return whether the item is a label of the whole text, as in a project for classification."""
    return isinstance(item, str) or (isinstance(item, dict) and item.keys() <= _OF_A_CATEGORY)


def _as_entity(item: Any) -> Any:
    """Return a span such as `[9, 16, "KEY"]` as an object, and any other item as it is."""
    if isinstance(item, list) and len(item) == 3:
        return dict(zip(("start_offset", "end_offset", "label"), item, strict=True))
    return item
