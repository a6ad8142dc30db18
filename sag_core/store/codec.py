"""Records to and from the JSON columns."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

Value = TypeVar("Value")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(value: object) -> Any:
    kind: Any = type(value)
    return _adapter(kind).dump_python(value, mode="json")


def from_json(kind: type[Value], stored: Any) -> Value:
    hashable_kind: Any = kind
    value: Value = _adapter(hashable_kind).validate_python(stored)
    return value
