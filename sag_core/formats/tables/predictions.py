"""Reading a table of another grader's outputs, and writing one to fill in."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from sag_core.common import limits
from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Bundle, Upload
from sag_core.formats.files.gathering import JSON_SUFFIXES, suffix_of, unpacked
from sag_core.formats.files.json_records import json_records, validated
from sag_core.formats.files.sheet_parsing import read_sheets
from sag_core.formats.files.sheets import column_names, header_key
from sag_core.formats.files.writing import Table
from sag_core.formats.options import ReadOptions
from sag_core.records import Answer
from sag_core.wording import number

COLUMNS = ("question_id", "answer_id", "predicted", "confidence", "rationale", "quotes")
_REQUIRED = ("answer_id", "predicted")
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


class _Record(BaseModel):
    question_id: str | int | float | None = None
    answer_id: str | int | float
    predicted: str | bool | int | float | None = None
    confidence: str | bool | int | float | None = None
    rationale: str | None = None
    quotes: str | list[str] | None = None


def read_predictions(uploads: Sequence[Upload], options: ReadOptions) -> list[OutputRow]:
    """Return the rows of tables or JSON Lines files, or raise an `InputError`."""
    names = _column_names(options.columns)
    bundle, rows = Bundle(), list[OutputRow]()
    for upload in uploads:
        with bundle.collecting(upload.name):
            for file in unpacked(upload, options.megabytes):
                if suffix_of(file.name) in JSON_SUFFIXES:
                    rows += _json_rows(file, names, bundle)
                else:
                    rows += _table_rows(file, names, options)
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
    """Return the files' headers or JSON keys, each with our name if it is one of `COLUMNS`."""
    names, headers = _column_names({}), list[str]()
    with suppress(SagError):  # `read_predictions` reports it
        for file in (file for upload in uploads for file in unpacked(upload, options.megabytes)):
            if suffix_of(file.name) in JSON_SUFFIXES:
                values = (value for _, value in json_records(file) if isinstance(value, dict))
                headers += (key for value in values for key in value)
            else:
                sheets = read_sheets(file, lambda cell: names.get(header_key(cell)), options)
                headers += (cell for sheet in sheets for cell in sheet.header)
    distinct = list(dict.fromkeys(filter(None, map(str.strip, headers))))[: limits.COLUMNS]
    return {header: names.get(header_key(header)) for header in distinct}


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
    return Table.of([*COLUMNS[:2], "text", *COLUMNS[2:]], records)


def _column_names(mapping: Mapping[str, str]) -> dict[str, str]:
    """Return our name for each header, by its `header_key`."""
    for ours in mapping:
        if ours not in COLUMNS:
            raise SagError(f"“{ours}” is not a column. They are: {', '.join(COLUMNS)}.")
    return column_names(COLUMNS, mapping)


def _lacks_columns(found: Sequence[str]) -> SagError:
    if not (shown := [f"“{cell[:30]}”" for cell in found if cell.strip()][:12]):
        return SagError("the file is empty.")
    return SagError(
        f"it has {', '.join(shown)}, and outputs need “answer_id” and “predicted”. Rename the "
        "columns, or map them as in predicted=Score."
    )


def _table_rows(file: Upload, names: Mapping[str, str], options: ReadOptions) -> list[OutputRow]:
    sheets = read_sheets(file, lambda cell: names.get(header_key(cell)), options)
    if not (fitting := [sheet for sheet in sheets if sheet.known.issuperset(_REQUIRED)]):
        if broken := [sheet.broken for sheet in sheets if sheet.broken and not sheet.header]:
            raise InputError(broken)
        raise _lacks_columns([cell for sheet in sheets for cell in sheet.header])
    return [
        _row(row.where, row.cells)
        for sheet in fitting
        for row in sheet.rows(COLUMNS.__contains__, "answer_id")
    ]


def _json_rows(file: Upload, names: Mapping[str, str], bundle: Bundle) -> Iterator[OutputRow]:
    keys: dict[str, None] = {}
    for where, value in json_records(file):
        with bundle.collecting(where):
            if isinstance(value, dict):
                keys |= dict.fromkeys(value)
                value = {names[k]: v for key, v in value.items() if (k := header_key(key)) in names}
            record = validated(_Record, value).model_dump()
            quotes = split_quotes(record.pop("quotes") or "")
            row = _row(where, {name: _json_text(cell) for name, cell in record.items()})
            yield replace(row, quotes=quotes)
    if not {names.get(header_key(key)) for key in keys}.issuperset(_REQUIRED):
        raise _lacks_columns(list(keys))


def _json_text(value: Any) -> str:
    if isinstance(value, float):
        return number(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _row(where: str, cells: Mapping[str, str]) -> OutputRow:
    texts = {name: cells.get(name, "").strip() for name in COLUMNS if name != "quotes"}
    return OutputRow(where, **texts, quotes=split_quotes(cells.get("quotes", "")))
