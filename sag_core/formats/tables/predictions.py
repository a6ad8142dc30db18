"""Reading a table of another grader's outputs, and writing one to fill in."""

import ast
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from sag_core.common import limits
from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Bundle, Upload
from sag_core.formats.files.gathering import unpacked
from sag_core.formats.files.nested_fields import missing_column_hint, nested_headers
from sag_core.formats.files.replies import read_reply
from sag_core.formats.files.sheet_parsing import read_sheets
from sag_core.formats.files.sheets import (
    ColumnNamer,
    Sheet,
    column_names,
    header_key,
    prefixed_column,
)
from sag_core.formats.files.writing import Table
from sag_core.formats.options import ReadOptions
from sag_core.formats.problems import each_cause_once
from sag_core.formats.tables import batch_replies
from sag_core.formats.tables.suggestions import suggest_for_outputs
from sag_core.records import Answer

_OF_A_SCORE = ("predicted", "confidence", "rationale", "quotes")
RUN_COLUMNS = ("grader", "condition", "repeat")
"""The columns whose values tell the runs of one file apart."""
COLUMNS = ("question_id", "answer_id", *_OF_A_SCORE, "seconds", *RUN_COLUMNS)
_SCORE_PREFIXES = ("grader:", "repeat:")
"""What starts the name of a column of scores, where each grader or each repeat has its own."""
_PREFIXES = (*_SCORE_PREFIXES, "confidence:", "rationale:", "quotes:", "seconds:")
_TEXT = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" for mark in "'\"")
_LIST_OF_TEXTS = re.compile(rf"\[\s*(?:(?:{_TEXT})\s*(?:,\s*|(?=\])))*\]")


@dataclass(frozen=True)
class OutputRow:
    """One row of outputs. Its score is still text, since only its question says what that means."""

    where: str
    """The file and the row, for messages."""
    question_id: str = ""
    answer_id: str = ""
    predicted: str = ""
    confidence: str = ""
    rationale: str = ""
    quotes: tuple[str, ...] = ()
    seconds: str = ""
    grader: str = ""
    condition: str = ""
    repeat: str = ""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The file's other columns, by their headers."""
    fault: str = ""
    """Why it has no score, where the record is damaged or says that the call failed."""

    @property
    def is_damaged(self) -> bool:
        """Whether not even its answer could be read."""
        return bool(self.fault) and not self.answer_id


def read_predictions(uploads: Sequence[Upload], options: ReadOptions) -> list[OutputRow]:
    """Return the rows of tables or JSON files, or raise an `InputError`.

    A record that cannot be read does not refuse its file. It is a row with a `fault`.
    """
    namer = _column_namer(options.columns)
    bundle, rows, headers = Bundle(), list[OutputRow](), list[str]()
    for upload in uploads:
        with bundle.collecting(upload.name):
            for file in unpacked(upload, options.megabytes):
                sheets = _sheets(file, namer, options)
                headers += (header for sheet in sheets for header in sheet.header)
                rows += _rows(sheets)
            limits.check(len(rows), options.rows, "it has {} rows")
    found = set(map(header_key, headers))
    if absent := [
        h for h in options.columns.values() if h and found and header_key(h) not in found
    ]:
        listed = f" There are {_listing(headers)}."
        raise InputError(
            [
                f"There is no column “{h}”.{missing_column_hint(h, headers) or listed}"
                for h in absent
            ]
        )
    if not bundle.problems and all(row.fault for row in rows):
        bundle.problems += [f"{row.where}: {row.fault}" for row in rows]
    if bundle.problems:
        raise InputError(each_cause_once(bundle.problems))
    if not rows:
        raise InputError([f"{upload.name}: it has no rows." for upload in uploads])
    return rows


def headers_of(
    uploads: Sequence[Upload], options: ReadOptions
) -> tuple[dict[str, str | None], dict[str, str]]:
    """Return the files' headers and nested fields, each with our name for it if we have one.

    With them comes the mapping that the other headers suggest.
    """
    namer, headers, suggested = _column_namer({}), dict[str, str | None](), dict[str, str]()
    with suppress(SagError):  # `read_predictions` reports it
        for file in (file for upload in uploads for file in unpacked(upload, options.megabytes)):
            for sheet in _sheets(file, namer, options):
                headers |= zip(map(str.strip, sheet.header), sheet.columns, strict=True)
                headers |= {path: None for path in nested_headers(sheet) if path not in headers}
                suggested |= suggest_for_outputs(sheet).columns
    named = [(h, ours) for h, ours in headers.items() if h and ours != batch_replies.FAILURE]
    return dict(named[: limits.COLUMNS]), suggested


def _sheets(file: Upload, namer: ColumnNamer, options: ReadOptions) -> list[Sheet]:
    sheets = read_sheets(file, namer, options, reads_on=True)
    return [batch_replies.in_our_columns(sheet, options) for sheet in sheets]


def split_quotes(quotes: str | Sequence[str]) -> tuple[str, ...]:
    """Return the quotations in a list, or in a text that has | between them or spells a list."""
    parts = _listed(quotes.strip()) if isinstance(quotes, str) else quotes
    return tuple(filter(None, (part.strip() for part in parts)))


def _listed(cell: str) -> list[str]:
    """Return the cell's texts. `json.dumps` writes ["a", "b"], and pandas ['a', 'b']."""
    if _LIST_OF_TEXTS.fullmatch(cell):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return list(parse(cell))
    return cell.split("|")


def predictions_template(answers: Sequence[Answer]) -> Table:
    """Return a row for each answer, with its ids and text, and empty cells for the outputs."""
    records = [
        {"question_id": answer.question_id, "answer_id": answer.answer_id, "text": answer.text}
        for answer in answers
    ]
    return Table.of([*COLUMNS[:2], "text", *_OF_A_SCORE], records)


def _column_namer(mapping: Mapping[str, str]) -> ColumnNamer:
    """Return a function that gives our name for a header. Raises SagError for a bad mapping."""
    for ours in mapping:
        if ours not in COLUMNS and prefixed_column(ours, _PREFIXES) != ours:
            raise SagError(
                f"“{ours}” is not a column. They are: {', '.join(COLUMNS)}; and grader:NAME or "
                "repeat:NAME for a column that holds the scores of one grader or one repeat."
            )
    names = column_names(COLUMNS, mapping)
    return cache(lambda cell: names.get(header_key(cell)) or prefixed_column(cell, _PREFIXES))


def _holds_outputs(columns: Collection[str]) -> bool:
    has_scores = any(name == "predicted" or name.startswith(_SCORE_PREFIXES) for name in columns)
    return has_scores and "answer_id" in columns


def _listing(headers: Iterable[str]) -> str:
    return ", ".join([f"“{cell[:60]}”" for cell in dict.fromkeys(headers) if cell.strip()][:20])


def _lacks_columns(sheets: Sequence[Sheet]) -> SagError:
    if broken := [p for s in sheets if not s.header for p in s.problems(s.faults)]:
        return InputError(broken)
    if not (shown := _listing(cell for sheet in sheets for cell in sheet.header)):
        return SagError("the file is empty.")
    start = f"it has {shown}, and outputs need “answer_id” and “predicted”."
    for sheet in sheets:
        suggestion = suggest_for_outputs(sheet)
        if _holds_outputs([*sheet.known, *suggestion.columns]):
            return SagError(
                f"{start} If the headers say what they seem to, give {suggestion.options}"
            )
    return SagError(
        f"{start} Rename the columns, or map them as in predicted=Score. Where each grader has a "
        "column of its own, name those with --grader-column."
    )


def _rows(sheets: Sequence[Sheet]) -> Iterator[OutputRow]:
    if not (fitting := [sheet for sheet in sheets if _holds_outputs(sheet.known)]):
        raise _lacks_columns(sheets)
    for sheet in fitting:
        faults = sheet.bad_rows(sheet.columns.index("answer_id"))
        body = [[] if index in faults else row for index, row in enumerate(sheet.body)]
        for row in replace(sheet, body=body, faults={}).rows(sheet.known.__contains__, "answer_id"):
            yield from _output_rows(row.where, row.cells, row.extra)
        for index, cause in sorted(faults.items()):
            yield OutputRow(sheet.where(index), fault=cause[0].upper() + cause[1:])


def _output_rows(
    where: str, cells: Mapping[str, str], extra: Mapping[str, str]
) -> Iterator[OutputRow]:
    """Yield a file's row as it is, or once for each of its `grader:` and `repeat:` columns."""
    score_columns = [column for column in cells if column.startswith(_SCORE_PREFIXES)]
    if score_columns and "predicted" in cells:
        raise SagError(
            f"it has scores in “predicted” and in “{score_columns[0]}”. Leave one out, as with "
            "--column predicted=."
        )
    if not score_columns:
        yield _output_row(where, cells, extra)
    for column in score_columns:
        kind, _, name = column.partition(":")
        details = {
            detail: cells[f"{detail}:{name}"] for detail in COLUMNS if f"{detail}:{name}" in cells
        }
        label = " ".join(filter(None, [cells.get(kind, "").strip(), name]))
        of_column = {**cells, **details, "predicted": cells[column], kind: label}
        yield _output_row(f"{where}, {name}", of_column, extra)


def _output_row(where: str, cells: Mapping[str, str], extra: Mapping[str, str]) -> OutputRow:
    texts = {name: cells.get(name, "").strip() for name in COLUMNS if name != "quotes"}
    quotes, fault = cells.get("quotes", ""), cells.get(batch_replies.FAILURE, "")
    if "{" in texts["predicted"]:
        try:
            stated = read_reply(texts["predicted"])
        except SagError as error:
            fault = str(error)
        else:
            quotes = quotes or stated.pop("quotes", "")
            texts |= {
                n: text for n, text in stated.items() if n == "predicted" or texts.get(n) == ""
            }
    return OutputRow(where, **texts, quotes=split_quotes(quotes), extra=extra, fault=fault)
