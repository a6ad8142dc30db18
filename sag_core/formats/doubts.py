"""Questions that only the user can answer, asked before an import saves anything.

A reader or the merge raises a doubt wherever a guess could overwrite, merge or keep personal data.
The Data and Grade pages ask it; a command or a library call refuses, and names the option.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from sag_core.errors import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")


@dataclass(frozen=True)
class Doubt:
    """A question about an import, with its possible replies."""

    question: str
    replies: Mapping[str, Mapping[str, Any]]
    """Each reply, with the fields of `ReadOptions` or `ImportOptions` that it sets."""
    advice: str
    """How to reply on a command line."""
    stops_import: bool = True
    """Whether nothing may be saved without a reply."""
    usual_reply: str | None = None
    """A safe reply, which holds until the user gives another."""

    def __str__(self) -> str:
        return f"{self.question} {self.advice}"

    def applied(self, reply: str, options: Options) -> Options:
        """Return the options with what the reply sets in them. It adds to a tuple."""
        changes = {
            name: (*getattr(options, name), *value) if isinstance(value, tuple) else value
            for name, value in self.replies[reply].items()
            if hasattr(options, name)
        }
        return replace(options, **changes)


class DoubtError(InputError):
    """An import cannot be saved until the user has replied to these doubts."""

    def __init__(self, problems: Sequence[str], doubts: Sequence[Doubt] = ()) -> None:
        super().__init__(problems)
        self.doubts = tuple(doubts)


def require_replies(doubts: Iterable[Doubt]) -> None:
    """Raise a `DoubtError` if any of the doubts stops the import."""
    if stopping := [doubt for doubt in doubts if doubt.stops_import]:
        raise DoubtError(list(map(str, stopping)), stopping)
