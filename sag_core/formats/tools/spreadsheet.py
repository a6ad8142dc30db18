"""Highlights in a table: a row for each span, given by offsets or by a quote."""

import re
from collections import defaultdict
from pathlib import PurePath

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.files.cells import read_choice, read_number, read_score
from sag_core.formats.files.sheets import Row, Sheet, header_key
from sag_core.formats.markup import Mark, Markup, Unit, about_answer
from sag_core.formats.options import ReadOptions

_LABELS = ("label", "polarity", "item")
_SPAN = ("start", "end", "quote", *_LABELS)
COLUMNS = ("question_id", "answer_id", "annotator", *_SPAN, "score", "source", "text")
_LIST_OF_SPANS = re.compile(
    r"""\[\s*([\[(]\d+,\s*\d+,\s*["']|\{.{0,200}?["']start(_offset)?["']\s*:)"""
)
_ROWS_LOOKED_AT = 200


def fits(sheet: Sheet, options: ReadOptions) -> bool:
    """Return whether the sheet has the columns of a table of highlights."""
    has_spans = "quote" in sheet.known or {"start", "end"} <= sheet.known
    # A table of answers may have a `quote` column of the user's own.
    is_of_spans = "annotator" in sheet.known or "text" not in sheet.known or options.annotator
    return has_spans and "answer_id" in sheet.known and bool(is_of_spans)


def refuse_unread_spans(sheet: Sheet) -> None:
    """Raise a SagError if a table that would be read as answers holds highlights."""
    keys = set(map(header_key, sheet.header))
    has_offsets = {"startoffset", "endoffset"} <= keys or {"start", "end", "label"} <= keys
    further = [i for i, name in enumerate(sheet.columns) if name in (None, "label")]
    cells = (row[i] for row in sheet.body[:_ROWS_LOOKED_AT] for i in further if i < len(row))
    if has_offsets or any(map(_LIST_OF_SPANS.match, cells)):
        raise SagError(
            "it holds highlights in a layout that cannot be read. Give the tool's JSON export, or "
            "a row for each span with answer_id, annotator, start and end. To import only the "
            "answers, choose their column (--column text=text)."
        )


def read(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add one markup for each annotator and answer to the bundle."""
    groups: dict[tuple[str, ...], list[tuple[Row, Mark | None]]] = defaultdict(list)
    unnamed = options.annotator or ("" if "annotator" in sheet.known else PurePath(sheet.name).stem)
    for row in sheet.rows(COLUMNS.__contains__, "answer_id"):
        with bundle.collecting(row.where):
            annotator = row["annotator"].strip() or unnamed
            key = (row["question_id"].strip(), row["answer_id"].strip(), annotator)
            if not all(key[1:]):
                raise SagError("answer_id and annotator must not be empty.")
            mark = _mark(row)
            groups[key].append((row, mark))
    for (question_id, answer_id, annotator), rows in groups.items():
        first = rows[0][0]
        with bundle.collecting(first.where):
            scores = {read_score(row["score"], "score") for row, _ in rows} - {None}
            if len(scores) > 1:
                raise SagError(f"{annotator} gives answer {answer_id} several different scores.")
            whole = (row["text"] for row, mark in rows if not mark or mark.quote != row["text"])
            source = read_choice(first["source"], "source", {"human": "human", "model": "model"})
            marks = tuple(mark for _, mark in rows if mark)
            units: tuple[Unit, ...] = (options.offsets or "code points",)
            if all(mark.quote is not None for mark in marks):
                units += ("UTF-16",)
            markup = Markup(
                annotator,
                marks,
                next(filter(None, whole), None),
                about_answer({"question_id": question_id, "answer_id": answer_id}),
                units=units,
                score=next(iter(scores), None),
                is_model=source == "model",
            )
            bundle.markups.append(Entry(markup, first.where))


def _mark(row: Row) -> Mark | None:
    """Return the row's span. None says that the annotator read the answer and marked nothing."""
    start, end = (read_number(row[column], column) for column in ("start", "end"))
    labels = tuple(filter(None, (row[column].strip() for column in _LABELS)))
    if start is None and end is None:
        return Mark(None, None, labels, row["quote"].strip()) if row["quote"].strip() else None
    if start is None or end is None or not (start.is_integer() and end.is_integer()):
        raise SagError("start and end must both be whole numbers.")
    quote = row["quote"] if len(row["quote"]) == end - start else row["quote"].strip()
    # Beside offsets, a text column of just that length holds the marked words and not the answer.
    quote = quote or (row["text"] if len(row["text"]) == end - start else "")
    return Mark(int(start), int(end), labels, quote or None)
