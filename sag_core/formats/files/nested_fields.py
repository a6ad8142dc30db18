"""Cells that hold JSON, and the columns that a mapping such as `text=submission.ans` names."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from sag_core.formats.files.json_sheets import field_text
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.wording import plural

_FENCED = re.compile(r"```\w*(.*)```", re.DOTALL)
_IN_BRACKETS = re.compile(r"""\[['"]?([^\]'"]*)['"]?\]""")
_INDEX = re.compile(r"-?[0-9]{1,6}")
_LONGEST_PYTHON_VALUE = 100_000
_ROWS_LOOKED_AT = 20
_FIELDS_OFFERED = 60
_DEEPEST_OFFERED = 8


def json_in(cell: str) -> dict[str, Any] | list[Any] | None:
    """Return the object or list that the cell spells, as JSON or as pandas writes it; else None."""
    text = cell.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    value = None
    if text.startswith(("{", "[")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = _parsed(text)
            field_text(value).encode()  # fails for half a character, which no database stores
            return value if isinstance(value, dict | list) else None
    return None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text[:_LONGEST_PYTHON_VALUE])


def nested_cells(sheet: Sheet, path: str) -> list[str]:
    """Return each row's value at a path such as `response.choices.0.text`; none if no row has one.

    The path starts with a column's header, and goes on into the JSON in its cells.
    """
    steps = _IN_BRACKETS.sub(r".\1", path).removeprefix("$.").split(".")
    keys = list(map(header_key, sheet.header))
    for count in range(len(steps), 0, -1):
        if (start := header_key(".".join(steps[:count]))) in keys:
            cells = [_value_at(cell, steps[count:]) for cell in sheet.cells_of(keys.index(start))]
            if any(cells):
                return cells
    return []


def _value_at(value: Any, steps: Sequence[str]) -> str:
    for step in steps:
        value = json_in(value) if isinstance(value, str) else value
        if isinstance(value, dict):
            alike = (
                part for key, part in value.items() if header_key(str(key)) == header_key(step)
            )
            value = value[step] if step in value else next(alike, None)
        elif isinstance(value, list) and _INDEX.fullmatch(step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return ""
    return field_text(value)


def with_nested_fields(sheet: Sheet, mapping: Mapping[str, str]) -> Sheet:
    """Return the sheet with a further column for each nested field that the mapping names."""
    keys = set(map(header_key, sheet.header))
    for ours, path in mapping.items():
        if path and header_key(path) not in keys and (cells := nested_cells(sheet, path)):
            sheet = sheet.with_column(path, ours, cells)
    return sheet


def nested_headers(sheet: Sheet) -> list[str]:
    """Return the paths of the fields in the first rows' JSON cells, for a user to choose from."""
    paths = (
        path
        for row in sheet.body[:_ROWS_LOOKED_AT]
        for header, cell in zip(sheet.header, row, strict=False)
        if (value := json_in(cell))
        for path in islice(_paths_in(value, header.strip(), 1), _FIELDS_OFFERED)
    )
    return list(dict.fromkeys(paths))[:_FIELDS_OFFERED]


def _paths_in(value: Any, path: str, depth: int) -> Iterator[str]:
    parts = json_in(value) if isinstance(value, str) else value
    if not isinstance(parts, dict | list):
        yield path
    elif depth <= _DEEPEST_OFFERED:
        for step, part in parts.items() if isinstance(parts, dict) else enumerate(parts[:3]):
            yield from _paths_in(part, f"{path}.{step}", depth + 1)


def missing_column_hint(header: str, headers: Collection[str]) -> str:
    """Return a sentence with the fields inside `header`, if it is nested; else an empty one."""
    start = f"{header_key(header)}."
    inside = [f"“{found}”" for found in headers if header_key(found).startswith(start)]
    return f" It is nested, so name a field in it: {', '.join(inside[:12])}." if inside else ""


def with_plain_answers(sheet: Sheet) -> Sheet:
    """Return the sheet with each answer taken out of its JSON object, such as {"ans": "…"}.

    PrairieLearn writes them so. Under our own header `text`, they are what the students typed.
    """
    column = sheet.position_of("text")
    if column is None or header_key(title := sheet.column_title(column)) == "text":
        return sheet
    cells = sheet.cells_of(column)
    if not all(cell.lstrip()[:1] in ("{", "") or cell == "null" for cell in cells):
        return sheet
    objects = {cell: json_in(cell) for cell in cells if cell.strip() not in ("", "null")}
    if not objects or not all(isinstance(value, dict) for value in objects.values()):
        return sheet
    texts = {cell: _only_field(value) for cell, value in objects.items()}
    notes = []
    if plain := sum(texts.get(cell) is not None for cell in cells):
        notes.append(
            f"{sheet.name}: the cells of “{title}” are JSON, and {plural(plain, 'answer')} had one "
            "field, which is read as the text."
        )
    if kept := [cell for cell in cells if texts.get(cell, "") is None]:
        example = next(_paths_in(objects[kept[0]], title, 1), title)
        notes.append(
            f"{sheet.name}: in {plural(len(kept), 'answer')}, “{title}” is JSON with several "
            f"fields, and is stored as it is. Name one to read it, as in text={example}."
        )
    answers = [cell if (text := texts.get(cell, "")) is None else text for cell in cells]
    return replace(sheet.with_cells(column, answers), notes=(*sheet.notes, *notes))


def _only_field(value: Any) -> str | None:
    """Return the text of the object's one filled field; None if it has several, or a nested one."""
    filled = [part for part in value.values() if part not in (None, "", [], {})]
    is_plain = len(filled) <= 1 and not any(isinstance(part, dict | list) for part in filled)
    return "".join(map(field_text, filled)) if is_plain else None
