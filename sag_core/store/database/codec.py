"""Records to and from JSON, in columns and in files."""

import json
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

Value = TypeVar("Value")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(value: object) -> Any:
    """Return a dataclass or other typed value as lists and dictionaries, for a JSON column."""
    kind: Any = type(value)
    return _adapter(kind).dump_python(value, mode="json")


def from_json(kind: type[Value], stored: Any) -> Value:
    """Return the value of type `kind` that `to_json` stored, validated."""
    hashable_kind: Any = kind
    value: Value = _adapter(hashable_kind).validate_python(stored)
    return value


def write_record(file: Path, record: object) -> None:
    file.write_text(json.dumps(to_json(record)), "utf-8")


def read_record(file: Path, kind: type[Value]) -> Value:
    return from_json(kind, json.loads(file.read_text("utf-8")))
