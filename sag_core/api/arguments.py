"""Checks of the arguments that a command's parser would make, for calls from Python."""

from collections.abc import Collection, Iterable

from sag_core.api.frames import cell_text
from sag_core.errors import SagError
from sag_core.store.handle import not_found

Name = str | int
"""An id or a name. A whole number stands for its digits."""
Names = Name | Iterable[Name] | None
"""One name, several, or None for no choice."""


def in_order(given: Names) -> tuple[str, ...]:
    """Return one name or several as a tuple of text."""
    if given is None:
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(map(cell_text, several))


def as_names(given: Names) -> tuple[str, ...]:
    """Return one name or several as a tuple of text, without repeats."""
    return tuple(dict.fromkeys(in_order(given)))


def one_question(question_id: Name | None, known: Collection[str]) -> str:
    """Return the question that was named, or else the only one."""
    if question_id is None:
        if len(known) != 1:
            raise SagError(f"There are {len(known)} questions. Name the one that you mean.")
        return next(iter(known))
    if (name := cell_text(question_id)) not in known:
        raise not_found("question", name, list(known))
    return name


def check_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    """Raise an error unless `value` is None or one of the choices."""
    if value is not None and value not in choices:
        raise SagError(f"The {name} must be one of {', '.join(choices)}, and is “{value}”.")


def check_count(name: str, value: int | None, least: int) -> None:
    """Raise an error unless `value` is None or a whole number from `least` up."""
    if value is not None and not (hasattr(value, "__index__") and value >= least):
        raise SagError(f"{name} must be a whole number from {least} up, and is {value!r}.")
