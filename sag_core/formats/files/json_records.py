"""JSON Lines, or one JSON array, as records that a pydantic model checks."""

import json
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sag_core.common import limits
from sag_core.common.validation import wanted_value
from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Upload
from sag_core.wording import shortened

Model = TypeVar("Model", bound=BaseModel)

_SPACE = re.compile(r"\s*")
_AFTER_AN_ITEM = re.compile(r"\s*(?:,\s*|(?=\]))")
_DECODER = json.JSONDecoder()
BROKEN_CHARACTER = "it holds half a character, such as \\ud83d, as when an emoji is cut in two."


@dataclass(frozen=True)
class BadRecord:
    """Stands for a line of JSON Lines that cannot be parsed."""

    cause: str


def json_text(upload: Upload) -> str:
    """Return the file's text. Raises a SagError if it has too many values to parse."""
    separators = sum(map(upload.data.count, b",:[{"))
    limits.check(separators, limits.SEPARATORS, "it has {} commas, colons and brackets")
    return upload.text()


def records_in(name: str, text: str, *, as_table: bool = False) -> Iterator[tuple[str, Any]]:
    """Yield the records in a file's text, as (the file and line for messages, the value).

    They are parsed one at a time, also those of an array. With `as_table`, a line that is no JSON
    gives a `BadRecord`, and one object may be as large as the file, since it may hold all rows.
    """
    position, line, counted = _after_space(text, 0), 1, 0
    has_objects = has_failed = False
    while position < len(text):
        line += text.count("\n", counted, position)
        counted, where = position, f"{name}, line {line}"
        is_array = text[position] == "[" and not (as_table and has_objects)
        # An error counts the lines before it, so after the first only one record's text is parsed.
        start, part = 0, text
        if has_failed:
            start, part = position, text[position : _next_object(text, position)]
        try:
            if is_array:
                position = start + (yield from _items(name, part, position - start))
            else:
                value, end = _record(where, part, position - start, as_table and not has_objects)
                position, has_objects = start + end, True
                yield where, value
        except json.JSONDecodeError as error:
            cause = f"it is not valid JSON ({error.msg.removesuffix(' at')})."
            following = _next_object(text, position)
            if is_array or not as_table or not (has_objects or following < len(text)):
                raise InputError([f"{name}, line {error.lineno}: {cause}"]) from error
            position, has_objects, has_failed = following, True, True
            yield where, BadRecord(cause)
        position = _after_space(text, position)


def _next_object(text: str, position: int) -> int:
    """Return where the next line that opens an object starts, or else the text's end."""
    return text.find("\n{", position) + 1 or len(text)


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _items(name: str, text: str, start: int) -> Generator[tuple[str, Any], None, int]:
    """Yield the items of the array at `start`, and return the position after the array."""
    position, count = _after_space(text, start + 1), 0
    while not text.startswith("]", position):
        count += 1
        value, position = _record(f"{name}, record {count}", text, position)
        if not (gap := _AFTER_AN_ITEM.match(text, position)):
            raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
        yield f"{name}, record {count}", value
        position = gap.end()
    return position + 1


def _record(where: str, text: str, start: int, may_be_large: bool = False) -> tuple[Any, int]:
    """Return the value at `start`, and the position after it."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError) as error:
        cause = "it is nested too deeply or holds too long a number"
        raise InputError([f"{where}: {cause}."]) from error
    if end - start > limits.RECORD_MEGABYTES * 10**6 and not may_be_large:
        raise InputError([f"{where}: it is over the limit of {limits.RECORD_MEGABYTES} MB."])
    brackets = text.count("{", start, end) + text.count("[", start, end)
    if brackets > limits.NESTING and _is_too_deep(value):
        raise InputError([f"{where}: it is nested more than {limits.NESTING} deep."])
    return value, end


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [item for c in containers for item in (c.values() if isinstance(c, dict) else c)]
    return True


def validated(model: type[Model], value: Any) -> Model:
    """Return the JSON object as a `model`. Raises a SagError that names the bad field."""
    if not isinstance(value, dict):
        raise SagError("it must be a JSON object.")
    try:
        # By way of JSON, so that half an emoji, which no database stores, is refused here.
        return model.model_validate_json(json.dumps(value))
    except ValidationError as error:
        raise SagError(_in_plain_words(error.errors()[0], value)) from error


def _in_plain_words(error: ErrorDetails, record: dict[str, Any]) -> str:
    """Return a sentence that says which of the record's fields is wrong, and what it must be."""
    kind = error["type"]
    if kind == "json_invalid":
        return BROKEN_CHARACTER
    path, value = [], cast(Any, record)
    for step in error["loc"]:  # after the path may come the name of a type that was tried
        if (isinstance(value, dict) and step in value) or isinstance(step, int):
            path.append(str(step))
            value = value[step]
    if kind == "missing":
        return f"it lacks the field “{'.'.join([*path, str(error['loc'][-1])])}”."
    field = f"the field “{'.'.join(path)}”"
    if kind == "string_too_short":
        return f"{field} is empty."
    shown = shortened(json.dumps(value, ensure_ascii=False), 40)
    return f"{field} is {shown}, and must be {wanted_value(error)}."
