"""Prodigy's JSON Lines."""

import re
from typing import Any

from pydantic import BaseModel, Field

from sag_core.formats.files.json_records import validated
from sag_core.formats.markup import UNKNOWN_SPANS, Mark, Markup, about_answer, holds_offsets

_VERDICTS = ("accept", "reject", "ignore")
_MARKING_VIEWS = ("ner_manual", "spans_manual", "pos_manual", "relations")
_YES_OR_NO_VIEWS = ("ner", "spans", "pos", "dep")
_YES_OR_NO = "yes-or-no decisions"
_WHOLE_TEXTS = "labels of whole texts"
_TIME_OF_A_SITTING = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$")


class _Span(BaseModel):
    start: int
    end: int
    label: str | None = None
    text: str | None = None
    answer: str | None = None
    """The annotator's verdict on this span alone."""


class _Line(BaseModel):
    text: str
    spans: list[_Span] | None = None
    answer: str = ""
    session: str | None = Field(None, alias="_session_id")
    annotator: str | None = Field(None, alias="_annotator_id")
    meta: dict[str, Any] = {}


def fits(value: dict[str, Any]) -> bool:
    """Return whether the record is Prodigy's."""
    return "text" in value and (value.get("answer") in _VERDICTS or "_session_id" in value)


def read(value: dict[str, Any], annotator: str) -> Markup:
    """Return a task's marks. They are an annotation if accepted, and if a person could mark."""
    line = validated(_Line, value)
    # An unnamed session is named by its time, and would make each sitting another person.
    names = (n for n in (line.session, line.annotator) if n and not _TIME_OF_A_SITTING.search(n))
    other_kind = _other_kind(value, line)
    # Prodigy's recipes put a model's confidence under `score`, always in `meta` and some outside.
    about = about_answer(line.meta | {"score": None}) | about_answer(value)
    if "score" in line.meta or "priority" in value or other_kind:
        about.pop("score", None)
    if other_kind:
        task = str(value.get("_input_hash", "the same text"))  # it comes once for each decision
        return Markup(None, (), line.text, about, task=task, unread=(other_kind,))
    spans = [span for span in line.spans or () if span.answer in (None, "accept")]
    # To reject every span says nothing of the other words.
    is_annotation = line.answer == "accept" and bool(spans or not line.spans)
    return Markup(
        next(names, annotator) if is_annotation else None,
        tuple(Mark(s.start, s.end, (s.label,) if s.label else (), s.text) for s in spans),
        line.text,
        about,
        fault=UNKNOWN_SPANS if line.spans is None and holds_offsets(value) else "",
    )


def _other_kind(value: dict[str, Any], line: _Line) -> str:
    """Return what the task asked for, if that was not to mark spans. Old releases name no view."""
    view = value.get("view_id") if value.get("_view_id") == "review" else value.get("_view_id")
    if view in _MARKING_VIEWS:
        return ""
    if view in _YES_OR_NO_VIEWS or view == "classification":
        return _YES_OR_NO
    if view == "blocks":
        return "" if line.spans or "tokens" in value else _WHOLE_TEXTS
    if view:
        return f"tasks of the interface “{str(view)[:30]}”"
    if "label" in value and "tokens" not in value:
        return _YES_OR_NO
    if not line.spans and "tokens" not in value and ("options" in value or "accept" in value):
        return _WHOLE_TEXTS
    # A recipe that asks about one span gives it the model's or the pattern's score.
    spans = value.get("spans") or []
    is_proposed = len(spans) == 1 and {"score", "rank", "priority"} & spans[0].keys()
    return _YES_OR_NO if is_proposed and "answer" not in spans[0] else ""
