"""Annotations as JSON Lines, one line for each annotator and answer."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat

from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.files.json_records import validated
from sag_core.records import DEFAULT_QUESTION_ID, Annotation, Polarity, Source, Span

_Lowered = BeforeValidator(
    lambda value: value.strip().lower() or None if isinstance(value, str) else value
)


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Span(_Model):
    start: int
    end: int
    polarity: Annotated[Polarity | None, _Lowered] = None
    item: str | None = None


class _Line(_Model):
    question_id: str | None = None
    answer_id: str = Field(min_length=1)
    annotator: str | None = None
    spans: list[_Span]
    score: FiniteFloat | None = None
    source: Annotated[Source | None, _Lowered] = None


def read_annotation(where: str, value: Any, annotator: str, bundle: Bundle) -> None:
    """Add one JSON record in our own format to the bundle.

    `where` names its file and line, and `annotator` is its author if it names none.
    """
    line = validated(_Line, value)
    annotation = Annotation(
        question_id=line.question_id or DEFAULT_QUESTION_ID,
        answer_id=line.answer_id,
        annotator=line.annotator or annotator,
        spans=tuple(Span(s.start, s.end, s.polarity, s.item or None) for s in line.spans),
        score=line.score,
        source=line.source or "human",
    )
    bundle.annotations.append(Entry(annotation, where))


def annotation_lines(annotations: Sequence[Annotation]) -> str:
    """Return the annotations as JSON Lines, without the fields that are None."""

    def stated(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if value is not None}

    lines = [
        stated({**vars(annotation), "spans": [stated(vars(span)) for span in annotation.spans]})
        for annotation in annotations
    ]
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
