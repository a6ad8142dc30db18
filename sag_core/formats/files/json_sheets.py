"""JSON and JSON Lines as sheets: a row for each record, and a column for each field."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.json_records import BROKEN_CHARACTER, BadRecord, json_text, records_in
from sag_core.formats.files.json_rows import Fields, RowFinder, tables_in
from sag_core.formats.files.sheets import ColumnNamer, Sheet, header_key
from sag_core.formats.files.sizes import ImportSize
from sag_core.formats.options import ReadOptions
from sag_core.wording import number, plural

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
    tables = tables_in(start[0][1], namer) if is_one_object else {}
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


def _sheet(
    name: str, records: Records, list_name: str, namer: ColumnNamer, options: ReadOptions
) -> Sheet:
    """Return the records as a sheet. The items of the field `list_name` are always rows."""
    finder, size = RowFinder(list_name, options.columns), ImportSize(options)
    paths: dict[str, None] = {}
    rows, places, faults = list[Fields](), list[str](), dict[int, str]()
    for place, record in records:
        found: Iterable[tuple[str, Fields]] = [("", {})]
        if isinstance(record, dict):
            found = finder.rows_in(record)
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
    header, columns = _header(list(paths), finder.lists, namer, options.columns)
    notes = tuple(
        f"{name}: {plural(count, 'record')} with nothing in “{path}” gave no answer or question."
        for path, count in finder.empty_lists.items()
    )
    sheet = Sheet(name, header, columns, 0, [], "", places=places, notes=notes)
    if "text" in columns:
        sheet = _noting_absent(sheet, list(paths)[columns.index("text")], rows)
    return _with_cells(sheet, [[row.get(path) for path in paths] for row in rows], faults)


def _header(
    paths: Sequence[str], lists: Iterable[str], namer: ColumnNamer, mapping: Mapping[str, str]
) -> tuple[tuple[str, ...], tuple[str | None, ...]]:
    """Return each path's header, without the name of the rows' list where it can, and our names."""
    mapped, starts = set(map(header_key, mapping.values())), sorted(lists, key=len, reverse=True)
    short = [path.removeprefix(next(filter(path.startswith, starts), "")) for path in paths]
    header, columns = [], []
    for path, name in zip(paths, short, strict=True):
        is_mapped, is_shared = header_key(path) in mapped, short.count(name) > 1
        header.append(path if is_mapped or is_shared else name)
        ours = namer(header[-1])
        # Beside a list of answers, a record's own `text` or `score` is not an answer's.
        is_outer = bool(starts) and not path.startswith(starts[0]) and not is_mapped
        if is_outer and (
            ours in ("text", "score") or (is_shared and header_key(name) not in mapped)
        ):
            ours = None
        elif is_shared and not is_mapped and header_key(name) not in {"text", *mapped}:
            ours = namer(name)
        columns.append(ours)
    return tuple(header), tuple(columns)


def _noting_absent(sheet: Sheet, path: str, rows: Sequence[Fields]) -> Sheet:
    """Return the sheet with a note on the records that lack the answers' field."""
    if not (lacking := [index for index, row in enumerate(rows) if row and path not in row]):
        return sheet
    count = plural(len(lacking), "record")
    note = f"{sheet.where(lacking[0])}: {count} with no “{path}” gave a blank answer."
    return replace(sheet, notes=(*sheet.notes, note))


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
