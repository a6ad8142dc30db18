"""Saying in plain words what pydantic wanted in place of a value."""

from pydantic_core import ErrorDetails

_WANTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def wanted_value(error: ErrorDetails) -> str:
    """Return what the value must be, such as "a whole number" or "above 0"."""
    context = error.get("ctx", {})
    bounds = [f"{words} {context[name]:g}" for name, words in _BOUNDS.items() if name in context]
    usual = _WANTED.get(error["type"].partition("_")[0], "of another form")
    return context.get("expected") or " and ".join(bounds) or usual
