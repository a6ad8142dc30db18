"""JSON and JSON Lines as sheets: a row for each record, and a column for each field."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Any

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.json_records import BROKEN_CHARACTER, BadRecord, json_text, records_in
from sag_core.formats.files.sheets import SPLITS, ColumnNamer, Sheet, header_key
from sag_core.formats.files.sizes import ImportSize
from sag_core.formats.options import ReadOptions
from sag_core.wording import number, plural

KEY_HEADER = "(key)"
"""Heads the names under which one JSON object holds its records."""
_LIST_OF_ROWS = re.compile(
    "(student|scored|graded)?(answers|responses)|submissions|questions|students|predictions"
)
_OF_ONE_ROW = ("text", "predicted", "answer_id", "keyphrase")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")

Records = Iterable[tuple[str, Any]]
"""Each record's place in its file, such as "line 3", and its value."""


def json_sheets(upload: Upload, namer: ColumnNamer, options: ReadOptions) -> list[Sheet]:
    """Return the file's sheets. A nested field's header is its path, such as `item.answer`.

    A record with a list of answers gives a row for each, which repeats the record's other fields.
    """
    name = upload.name
    records = (
        (where.removeprefix(f"{name}, "), value)
        for where, value in records_in(name, json_text(upload), as_table=True)
    )
    start = list(islice(records, 2))
    is_one_object = len(start) == 1 and isinstance(start[0][1], dict)
    tables = _tables_in(start[0][1], namer) if is_one_object else {}
    if not tables:
        return [_sheet(name, chain(start, records), "", namer, options)]
    return [
        _sheet(f"{name}, sheet {tab}" if len(tables) > 1 else name, listed, tab, namer, options)
        for tab, rows in tables.items()
        for listed in [((f"record {place}", row) for place, row in enumerate(rows, 1))]
    ]


def field_text(value: Any) -> str:
    """Return a JSON value as a CSV file would hold it: empty for null and NaN, and 2 for 2.0."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if math.isnan(value) else number(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _tables_in(document: dict[str, Any], namer: ColumnNamer) -> dict[str, Iterable[Any]]:
    """Return the records of a file that is one object, by the name of their list if it has one.

    There are none if the object is itself a record.
    """
    single = {key: value for key, value in document.items() if not isinstance(value, list)}
    if any(namer(k) in _OF_ONE_ROW and not isinstance(v, dict) for k, v in single.items()):
        return {}
    lists = {key: value for key, value in document.items() if _lists_objects(value)}
    if len(lists) > 1 and len({frozenset(items[0]) for items in lists.values()}) == 1:
        header = "split" if all(key.lower() in SPLITS for key in lists) else KEY_HEADER
        rows = ({**single, header: key, "": [item]} for key in lists for item in lists[key])
        return {"": rows}
    if lists:
        return {key: [{**single, key: [item]} for item in items] for key, items in lists.items()}
    rows_by_column = _from_columns(document, namer)
    return {"": rows_by_column} if rows_by_column else {}


def _from_columns(document: dict[str, Any], namer: ColumnNamer) -> list[dict[str, Any]]:
    """Return the records of an object that holds whole columns, or a record under each key.

    pandas and Hugging Face's `datasets` write such files.
    """
    values = list(document.values())
    header, rows = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(rows, list):
        if all(isinstance(row, list) and len(row) == len(header) for row in rows):
            return [dict(zip(map(field_text, header), row, strict=True)) for row in rows]
        return []
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return []
    if all(value.keys() == values[0].keys() for value in values) and (
        all(map(str.isdecimal, values[0])) or any(map(namer, document))
    ):
        return [{key: column[row] for key, column in document.items()} for row in values[0]]
    return [{KEY_HEADER: key, **record} for key, record in document.items()] if values[1:] else []


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _sheet(
    name: str, records: Records, list_name: str, namer: ColumnNamer, options: ReadOptions
) -> Sheet:
    """Return the records as a sheet. The items of the field `list_name` are always rows."""
    mapped = [header_key(header) for header in options.columns.values()]
    lists: set[str] = set()

    @cache
    def holds_rows(path: str) -> bool:
        start = f"{header_key(path)}."
        is_mapped = any(re.match(rf"{re.escape(start)}(?![0-9]+(\.|$))", key) for key in mapped)
        is_named = _LIST_OF_ROWS.fullmatch(header_key(path.rpartition(".")[2]))
        if found := bool(path == list_name or is_mapped or is_named):
            lists.add(f"{path}.")
        return found

    size, paths = ImportSize(options), dict[str, None]()
    rows, places, faults = list[dict[str, Any]](), list[str](), dict[int, str]()
    for place, record in records:
        found: Iterable[tuple[str, dict[str, Any]]] = [("", {})]
        if isinstance(record, dict):
            found = _rows_in(record, "", holds_rows)
        else:
            is_bad = isinstance(record, BadRecord)
            faults[len(rows)] = record.cause if is_bad else "it is not a JSON object."
        for within, row in found:
            size.add_rows(1)
            if not paths.keys() >= row.keys():
                size.add_cells(len(row.keys() - paths.keys()) * len(rows))
                paths |= dict.fromkeys(row)
                limits.check(len(paths), limits.COLUMNS, "it has {} fields")
            size.add_cells(len(paths))
            rows.append(row)
            places.append(place + within)
    if _HALF_A_CHARACTER.search("".join(paths)):
        raise SagError(BROKEN_CHARACTER)
    headers = _headers(list(paths), lists, mapped)
    # Beside `answers.text`, a record's own `text` is not the answer.
    outer = {path.rpartition(".")[2] for path in paths if path.startswith(tuple(lists))}
    columns = [
        None if path in outer and header_key(path) not in mapped else namer(header)
        for path, header in headers.items()
    ]
    sheet = Sheet(name, tuple(headers.values()), tuple(columns), 0, [], "", places=places)
    if "text" in columns:
        path = list(paths)[columns.index("text")]
        if lacking := [
            place for place, row in zip(places, rows, strict=True) if row and path not in row
        ]:
            note = (
                f"{name}: {plural(len(lacking), 'record')} with no “{path}” gave a blank answer. "
                f"The first is at {lacking[0]}."
            )
            sheet = replace(sheet, notes=(note,))
    return _with_cells(sheet, [[row.get(path) for path in paths] for row in rows], faults)


def _rows_in(
    record: Mapping[str, Any], prefix: str, holds_rows: Callable[[str], bool]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each of the record's rows, as (its place in the record, its values by their paths)."""
    fields = dict(_flattened(record, prefix))
    lists = (p for p, v in fields.items() if isinstance(v, list) and (not v or _lists_objects(v)))
    if (path := next(filter(holds_rows, lists), None)) is None:
        yield "", fields
        return
    items = fields.pop(path)
    for place, item in enumerate(items, 1):
        step = f", {path.rpartition('.')[2]} {place}" if items[1:2] else ""
        for within, row in _rows_in(item, f"{path}.", holds_rows):
            yield step + within, fields | row


def _flattened(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _headers(paths: Sequence[str], lists: Iterable[str], mapped: Sequence[str]) -> dict[str, str]:
    """Return each path's header, which leaves out the name of the rows' list where it can."""
    longest_first = sorted(lists, key=len, reverse=True)
    short = {
        path: path.removeprefix(next(filter(path.startswith, longest_first), "")) for path in paths
    }
    names = list(short.values())
    return {
        path: path if names.count(name) > 1 or header_key(path) in mapped else name
        for path, name in short.items()
    }


def _with_cells(sheet: Sheet, rows: list[list[Any]], faults: dict[int, str]) -> Sheet:
    """Return the sheet with these values as its cells. Listed model answers get a column each."""
    further: tuple[str, ...] = ()
    if (column := sheet.position_of("reference")) is not None:
        listed = [row[column] if isinstance(row[column], list) else [row[column]] for row in rows]
        most = max(map(len, listed))
        limits.check(most, limits.CELLS_A_ROW, "a question has {} model answers")
        further = tuple(f"reference{place}" for place in range(2, most + 1))
        for row, references in zip(rows, listed, strict=True):
            padded = references + [None] * (most + 1 - len(references))
            row[column] = padded[0]
            row += padded[1:most]
    body, text = [], sheet.position_of("text")
    for place, row in enumerate(rows):
        body.append(cells := list(map(field_text, row)))
        if text is not None and isinstance(row[text], list):
            faults[place] = (
                f"“{sheet.header[text]}” is a list. Give each answer a record of its own, or "
                f"name one of them, as in text={sheet.header[text]}.0."
            )
        elif not (joined := "".join(cells)).isascii() and _HALF_A_CHARACTER.search(joined):
            faults[place], body[place] = BROKEN_CHARACTER, []
    header, columns = (*sheet.header, *further), (*sheet.columns, *further)
    return replace(sheet, header=header, columns=columns, body=body, faults=faults)
