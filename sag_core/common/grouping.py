"""Sorting values into lists by a key."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def grouped(values: Iterable[Value], key: Callable[[Value], Key]) -> defaultdict[Key, list[Value]]:
    """Return the values by their key, in their order. Any other key has an empty list."""
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups
