"""Label Studio's JSON and JSON-MIN."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from sag_core.errors import SagError
from sag_core.formats.bundle import check_length
from sag_core.formats.files.header_words import BARE_TEXT, TEXT
from sag_core.formats.files.json_records import validated
from sag_core.formats.files.sheets import header_key
from sag_core.formats.markup import UNKNOWN_SPANS, Mark, Markup, Unit, about_answer, holds_offsets
from sag_core.formats.tools.hypertext import in_source

# It counted UTF-16 units until late 2021; the quoted text tells which.
_UNITS: tuple[Unit, ...] = ("code points", "UTF-16")
_OWN_FIELDS = {"annotator", "created_at", "updated_at", "answer_id", "question_id", "split"}
_NOT_IN_A_TEXT = {"paragraphlabels", "x", "ranges", "rle", "polygonlabels"}
_PLACES = {"start", "startOffset", "globalOffsets", *_NOT_IN_A_TEXT}
"""A result with one of these keys marks a region."""
_LISTS_OF_A_TASK = ("annotations", "completions", "drafts")
_PROPOSALS = ("predictions", "prediction", "drafts")


class _Offsets(BaseModel):
    start: int
    end: int


class _Region(BaseModel):
    start: int | str | None = None
    """An offset; in HTML the path of a node, and in a dialogue the number of a paragraph."""
    end: int | str | None = None
    start_in_node: int | None = Field(None, alias="startOffset")
    end_in_node: int | None = Field(None, alias="endOffset")
    in_rendered_text: _Offsets | None = Field(None, alias="globalOffsets")
    text: str | list[str] | None = None
    """The marked text, or a list of the annotator's comments on it."""
    labels: list[str] = Field(
        [], validation_alias=AliasChoices("labels", "hypertextlabels", "htmllabels")
    )
    taxonomy: list[list[str]] = []


class _Result(BaseModel):
    type: str = ""
    value: dict[str, Any] = {}


class _Annotation(BaseModel):
    completed_by: int | str | dict[str, Any] | None = None
    # Releases before 1.0 wrote `skipped`, and `completions` below.
    was_cancelled: bool = Field(False, validation_alias=AliasChoices("was_cancelled", "skipped"))
    result: list[_Result] = []


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = Field(
        [], validation_alias=AliasChoices("annotations", "completions")
    )


@dataclass(frozen=True)
class Project:
    """What a whole export shows of how its project was set up."""

    text_field: str
    """The name of the annotated field. Each project names it as it likes."""
    has_regions: bool
    """Whether anybody marked anything. If not, there may have been no way to."""
    has_results: bool
    """Whether any annotation of the full export holds anything."""


def is_task(value: dict[str, Any]) -> bool:
    """Return whether the record is a task of the full export, or an annotation with its task."""
    return isinstance(_as_task(value).get("data"), dict)


def fits(value: dict[str, Any]) -> bool:
    """Return whether the record has what only Label Studio writes. Any table has `id` or `data`."""
    if is_task(value):
        return any(isinstance(_as_task(value).get(name), list) for name in _LISTS_OF_A_TASK)
    is_annotated = {"id", "annotation_id"} <= value.keys() or {
        "annotator",
        "lead_time",
    } <= value.keys()
    # With little else to go by, its text must be where a table's would be read too.
    has_user = isinstance(value.get("annotator"), int) and {"id", "text"} <= value.keys()
    return is_annotated or (has_user and "score" not in value) or bool(_regions_in_fields(value))


def _as_task(value: dict[str, Any]) -> dict[str, Any]:
    """Return the record as a task. In cloud storage, a file is an annotation with its task."""
    if "result" in value and isinstance(value.get("task"), dict):
        return {**value["task"], "annotations": [value]}
    return value


def is_minimal(value: dict[str, Any]) -> bool:
    """Return whether the record is JSON-MIN. One with no spans has little but `id` to tell."""
    if any(isinstance(value.get(name), list) for name in ("spans", "entities")):
        return "annotation_id" in value
    return "id" in value or "annotation_id" in value or bool(_regions_in_fields(value))


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and not _PLACES.isdisjoint(value)


def _regions_in_fields(value: Mapping[str, Any]) -> list[Any]:
    """Return a JSON-MIN record's regions. A list with no labels, such as tokens, is data."""
    lists = (field for field in value.values() if isinstance(field, list))
    return [
        region
        for field in lists
        if any(_is_region(r) and any(k.endswith(("labels", "taxonomy")) for k in r) for r in field)
        for region in filter(_is_region, field)
    ]


def project_of(values: Iterable[Any]) -> Project:
    """Return the project of these records. Its text field is the one that the quotes come from."""
    holds_quotes: Counter[str] = Counter()
    lengths: Counter[str] = Counter()
    has_regions = has_results = False
    for record in (_as_task(value) for value in values if isinstance(value, dict)):
        fields = record["data"] if is_task(record) else record
        quotes = list(_quotes({k: v for k, v in record.items() if k not in (*_PROPOSALS, "data")}))
        has_regions = has_regions or bool(quotes)
        listed = record.get("annotations", record.get("completions"))
        annotations = (a for a in listed if isinstance(a, dict)) if isinstance(listed, list) else ()
        has_results = has_results or any(annotation.get("result") for annotation in annotations)
        for name, text in fields.items():
            if isinstance(text, str) and name not in _OWN_FIELDS:
                holds_quotes[name] += sum((q in text) + text.startswith(q, at) for at, q in quotes)
                lengths[name] += len(text)

    def likeness(name: str) -> tuple[int, bool, bool, bool, int]:
        is_answer = [bool(words.fullmatch(header_key(name))) for words in (TEXT, BARE_TEXT)]
        return holds_quotes[name], is_answer[0], name == "text", is_answer[1], lengths[name]

    name = max(lengths, key=likeness, default="text")
    return Project(name, has_regions, has_results)


def _quotes(value: Any, depth: int = 0) -> Iterator[tuple[int, str]]:
    """Yield the start and the first line of every region, wherever it is nested."""
    if _is_region(value):
        start = value.get("start")
        is_offset = isinstance(start, int) and 0 <= start < 2**31
        yield start if is_offset else 0, str(value.get("text")).partition("\\n")[0]
    elif isinstance(value, dict | list) and depth < 6:
        for part in value.values() if isinstance(value, dict) else value:
            yield from _quotes(part, depth + 1)


def _mark(value: Any, text: str) -> Mark:
    """Return the region as a mark. Raises a SagError if it is not one of this text."""
    region = validated(_Region, value)
    labels = (*region.labels, *(path[-1] for path in region.taxonomy if path))
    quote = region.text if isinstance(region.text, str) else None
    if _NOT_IN_A_TEXT.intersection(value):
        raise SagError("it marks a dialogue, a picture or a recording, which cannot be read.")
    if rendered := region.in_rendered_text:
        return in_source(Mark(rendered.start, rendered.end, labels, quote), text)
    if region.start_in_node is not None:
        # Offsets within a node are the whole text's only if that has no tags.
        start, end = (None, None) if "<" in text else (region.start_in_node, region.end_in_node)
        return in_source(Mark(start, end, labels, quote), text)
    plain = validated(_Offsets, value)
    return Mark(plain.start, plain.end, labels, quote)


def _markup(
    fields: Mapping[str, Any], project: Project, annotator: str | None, regions: Sequence[Any]
) -> Markup:
    if not isinstance(text := fields.get(project.text_field), str):
        raise SagError(f"it has no text under “{project.text_field}”.")
    markup = Markup(annotator, (), text, about_answer(fields), units=_UNITS)
    try:
        check_length(text)
        marks = [_mark(region, text) for region in regions]
    except SagError as error:
        return replace(markup, fault=str(error))
    # A choice or a comment on a span repeats its offsets, without its label.
    labelled = {(mark.start, mark.end) for mark in marks if mark.labels}
    kept = (mark for mark in marks if mark.labels or (mark.start, mark.end) not in labelled)
    return replace(markup, marks=tuple(kept))


def _name(user: Any, unnamed: str) -> str:
    name = user.get("id", user.get("email")) if isinstance(user, dict) else user
    return unnamed if name is None else str(name)


def read_task(value: dict[str, Any], project: Project, annotator: str, where: str) -> list[Markup]:
    """Return each annotator's last annotation, but no cancelled one, draft or prediction."""
    value = _as_task(value)
    task = validated(_Task, value)
    results: dict[str | None, list[_Result]] = {
        _name(annotation.completed_by, annotator): annotation.result
        for annotation in task.annotations
        if not annotation.was_cancelled
    }
    is_of_another_kind = project.has_results and not project.has_regions
    markups = []
    for name, of_annotator in (results or {None: []}).items():
        regions = [result.value for result in of_annotator if _is_region(result.value)]
        others = [result for result in of_annotator if not _is_region(result.value)]
        markup = replace(
            _markup(task.data, project, None if is_of_another_kind else name, regions),
            task=str(value.get("id", where)),
            unread=tuple(f"results of the type “{result.type}”" for result in others),
        )
        if any(result.type.endswith("labels") or holds_offsets(result.value) for result in others):
            markup = replace(markup, annotator=name, fault=UNKNOWN_SPANS)
        markups.append(markup)
    return markups


def read_minimal(value: dict[str, Any], project: Project, annotator: str) -> Markup:
    """Return the marks in one record of JSON-MIN."""
    regions = _regions_in_fields(value)
    is_annotated = regions or value.get("annotator") is not None or value.get("annotation_id")
    is_cancelled = str(value.get("was_cancelled")).lower() == "true"
    name = _name(value.get("annotator"), annotator)
    markup = _markup(value, project, name if is_annotated and not is_cancelled else None, regions)
    if not regions and holds_offsets(value):
        markup = replace(markup, annotator=name, fault=UNKNOWN_SPANS)
    # Here a choice or a rating cannot be told from the task's own data.
    is_doubtful = bool(markup.annotator) and not project.has_regions
    return replace(markup, task=str(value.get("id", "")), may_be_unread=is_doubtful)
