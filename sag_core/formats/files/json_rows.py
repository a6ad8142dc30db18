"""Finding the rows in JSON, which may be wrapped in an object or nested in their questions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from sag_core.formats.files.header_words import BARE_TEXT, LIKE_A_REFERENCE, REFERENCE, TEXT
from sag_core.formats.files.sheets import SPLITS, ColumnNamer, header_key

KEY_HEADER = "(key)"
"""Heads the names under which one JSON object holds its records."""
_LIST_OF_ROWS = re.compile(
    "(student|scored|graded)?(answers|responses)|submissions|questions|students|predictions"
)
_OF_ONE_ROW = ("text", "predicted", "answer_id", "keyphrase")
_key = lru_cache(maxsize=4096)(header_key)

Fields = dict[str, Any]
"""A row's values by their paths, such as `item.answer`."""


def tables_in(document: dict[str, Any], namer: ColumnNamer) -> dict[str, Iterable[Any]]:
    """Return the records of a file that is one object, by the name of their list if it has one.

    There are none if the object is itself a record.
    """
    single = {key: value for key, value in document.items() if not isinstance(value, list)}
    plain = (key for key, value in single.items() if not isinstance(value, dict))
    if any(namer(key) in _OF_ONE_ROW or TEXT.fullmatch(_key(key)) for key in plain):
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
            return [dict(zip(map(str, header), row, strict=True)) for row in rows]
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


class RowFinder:
    """Divides records into rows. The items of the field `list_name` are always rows."""

    def __init__(self, list_name: str, mapping: Mapping[str, str]) -> None:
        self._list_name = list_name
        self._mapped = list(map(header_key, mapping.values()))
        self._text = header_key(mapping.get("text", ""))
        self.lists: set[str] = set()
        """The paths of the lists whose items became rows, each with a dot at its end."""
        self.empty_lists: Counter[str] = Counter()
        """How many records gave no row, by the path of their empty list."""

    def rows_in(self, record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Fields]]:
        """Yield each of the record's rows, as (its place in the record, its fields)."""
        fields = dict(_flattened(record, prefix))
        lists = [path for path, value in fields.items() if isinstance(value, list)]
        path = next((path for path in lists if self._holds_rows(path, fields)), None)
        if path is None:
            yield "", fields
        elif fields[path] and not _lists_objects(fields[path]):
            yield from _side_by_side(fields, path, lists)
        else:
            self.lists.add(f"{path}.")
            if not (items := fields.pop(path)):
                self.empty_lists[path] += 1
            for place, item in enumerate(items, 1):
                step = f", {path.rpartition('.')[2]} {place}" if items[1:2] else ""
                for within, row in self.rows_in(item, f"{path}."):
                    yield step + within, fields | row

    def _holds_rows(self, path: str, fields: Fields) -> bool:
        items, key = fields[path], _key(path)
        is_named = bool(_LIST_OF_ROWS.fullmatch(key.rpartition(".")[2]))
        if items and not _lists_objects(items):
            return is_named and key == self._text
        # In `answers.0.text`, the mapping picks one item.
        inside = (mapped[len(key) + 1 :] for mapped in self._mapped if mapped.startswith(f"{key}."))
        is_mapped = any(not rest.partition(".")[0].isdecimal() for rest in inside)
        if path == self._list_name or not (is_named or is_mapped or key == self._text):
            return path == self._list_name
        # A record that is itself an answer may list others' scores, or model answers.
        own = {_key(field) for field in fields if field != path}
        if self._text:
            outer = path.rpartition(".")[0]
            return own.isdisjoint({self._text, f"{_key(outer)}.{self._text}"})
        if any(TEXT.fullmatch(name.rpartition(".")[2]) for name in own):
            return False
        inner = (_key(name) for item in items[:1] for name in item)
        return not any(map(_heads_answers, own)) or any(map(_heads_answers, inner))


def _heads_answers(key: str) -> bool:
    name = key.rpartition(".")[2]
    return name == "text" or bool(TEXT.fullmatch(name) or BARE_TEXT.fullmatch(name))


def _side_by_side(fields: Fields, answers: str, lists: list[str]) -> Iterator[tuple[str, Fields]]:
    """Yield a row for each of the listed answers, with its item of every list that is as long."""
    count = len(fields[answers])
    beside = [
        path
        for path in lists
        if len(fields[path]) == count
        and not (REFERENCE.fullmatch(_key(path)) or LIKE_A_REFERENCE.fullmatch(_key(path)))
    ]
    for index in range(count):
        yield f", answer {index + 1}", fields | {path: fields[path][index] for path in beside}


def _flattened(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
