"""Reading a table of another grader's outputs, and writing one to fill in."""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sag_core.common import limits
from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Bundle, Upload
from sag_core.formats.files.gathering import JSON_SUFFIXES, suffix_of, unpacked
from sag_core.formats.files.json_records import json_records
from sag_core.formats.files.sheet_parsing import ColumnNamer, read_sheets
from sag_core.formats.files.sheets import column_names, header_key, prefixed_column
from sag_core.formats.files.writing import Table
from sag_core.formats.options import ReadOptions
from sag_core.records import Answer
from sag_core.wording import number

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


def read_predictions(uploads: Sequence[Upload], options: ReadOptions) -> list[OutputRow]:
    """Return the rows of tables or JSON Lines files, or raise an `InputError`."""
    namer = _column_namer(options.columns)
    bundle, rows = Bundle(), list[OutputRow]()
    for upload in uploads:
        with bundle.collecting(upload.name):
            for file in unpacked(upload, options.megabytes):
                if suffix_of(file.name) in JSON_SUFFIXES:
                    rows += _json_rows(file, namer, bundle)
                else:
                    rows += _table_rows(file, namer, options)
            limits.check(len(rows), options.rows, "it has {} rows")
    if wanted := [theirs for theirs in options.columns.values() if theirs]:
        found = {header_key(header) for header in headers_of(uploads, options)}
        absent = [theirs for theirs in wanted if header_key(theirs) not in found]
        bundle.problems += [f"There is no column “{theirs}”." for theirs in absent]
    if bundle.problems:
        raise InputError(bundle.problems)
    if not rows:
        raise InputError([f"{upload.name}: it has no rows." for upload in uploads])
    return rows


def headers_of(uploads: Sequence[Upload], options: ReadOptions) -> dict[str, str | None]:
    """Return the files' headers or JSON keys, each with our name for it if we have one."""
    namer, headers = _column_namer({}), list[str]()
    with suppress(SagError):  # `read_predictions` reports it
        for file in (file for upload in uploads for file in unpacked(upload, options.megabytes)):
            if suffix_of(file.name) in JSON_SUFFIXES:
                values = (value for _, value in json_records(file) if isinstance(value, dict))
                headers += (key for value in values for key in value)
            else:
                sheets = read_sheets(file, namer, options)
                headers += (cell for sheet in sheets for cell in sheet.header)
    distinct = list(dict.fromkeys(filter(None, map(str.strip, headers))))[: limits.COLUMNS]
    return {header: namer(header) for header in distinct}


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


def _lacks_columns(found: Sequence[str]) -> SagError:
    if not (shown := [f"“{cell[:30]}”" for cell in found if cell.strip()][:12]):
        return SagError("the file is empty.")
    return SagError(
        f"it has {', '.join(shown)}, and outputs need “answer_id” and “predicted”. Rename the "
        "columns, or map them as in predicted=Score. Where each grader has a column of its own, "
        "name those with --grader-column."
    )


def _table_rows(file: Upload, namer: ColumnNamer, options: ReadOptions) -> Iterator[OutputRow]:
    sheets = read_sheets(file, namer, options)
    if not (fitting := [sheet for sheet in sheets if _holds_outputs(sheet.known)]):
        if broken := [sheet.broken for sheet in sheets if sheet.broken and not sheet.header]:
            raise InputError(broken)
        raise _lacks_columns([cell for sheet in sheets for cell in sheet.header])
    for sheet in fitting:
        for row in sheet.rows(sheet.known.__contains__, "answer_id"):
            yield from _output_rows(row.where, row.cells, row.extra)


def _json_rows(file: Upload, namer: ColumnNamer, bundle: Bundle) -> Iterator[OutputRow]:
    keys: dict[str, None] = {}
    for where, value in json_records(file):
        with bundle.collecting(where):
            if not isinstance(value, dict):
                raise SagError("it is not a JSON object.")
            keys |= dict.fromkeys(value)
            cells = {name: _json_text(v) for key, v in value.items() if (name := namer(key))}
            extra = {key: _json_text(v) for key, v in value.items() if not namer(key)}
            yield from _output_rows(where, cells, extra)
    if not _holds_outputs([name for key in keys if (name := namer(key))]):
        raise _lacks_columns(list(keys))


def _json_text(value: Any) -> str:
    if isinstance(value, float):
        return number(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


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
    return OutputRow(where, **texts, quotes=split_quotes(cells.get("quotes", "")), extra=extra)
