"""Permission to call an expensive grader, such as an LLM. Without it, no call is made.

A call is one answer scored. Work that calls a grader first gives its total to `require_calls`, so
that the user hears the number before anything is spent. `MeteredGrader` then counts each call.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from sag_core.errors import SagError
from sag_core.records import Answer, CallCost, NoScore, Prediction, Question
from sag_core.wording import duration, plural


class CallsNotAllowedError(SagError):
    """The work needs more calls to an expensive grader than were allowed."""

    def __init__(self, cost: CallCost, calls: int) -> None:
        self.calls = calls
        super().__init__(
            f"{describe_calls(cost, calls)} They have not been allowed, so they were not made. "
            f"In Python, allow them with `with sag_core.allow_calls({calls}):`."
        )


@dataclass
class _Allowance:
    calls_left: int
    ask: Callable[[str], bool] | None = None


_ALLOWANCE: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


def describe_calls(cost: CallCost, calls: int) -> str:
    """Return the sentences that a user reads before allowing these calls."""
    rounded = int(float(f"{calls * cost.tokens:.2g}"))
    tokens = f" of about {plural(rounded, 'token')} in all," if cost.tokens else ""
    return (
        f"This makes up to {plural(calls, 'call')} to the grader,{tokens} in about "
        f"{duration(calls * cost.seconds)}. {cost.note}"
    )


@contextmanager
def allow_calls(count: int = 0, *, ask: Callable[[str], bool] | None = None) -> Iterator[None]:
    """Let the block call expensive graders up to `count` times.

    Args:
        count: How many answers may be scored.
        ask: For work that needs more. It gets a description of the calls, and returns whether
            to allow them.

    Example:
        >>> with allow_calls(120):
        ...     run.grade(answers)
    """
    token = _ALLOWANCE.set(_Allowance(count, ask))
    try:
        yield
    finally:
        _ALLOWANCE.reset(token)


def require_calls(cost: CallCost | None, calls: int) -> None:
    """Raise CallsNotAllowedError unless this many calls are free (no `cost`) or are allowed."""
    allowance = _ALLOWANCE.get() or _Allowance(0)
    if cost and calls > allowance.calls_left:
        if not (allowance.ask and allowance.ask(describe_calls(cost, calls))):
            raise CallsNotAllowedError(cost, calls)
        allowance.calls_left = calls


def spend_calls(cost: CallCost | None, calls: int) -> None:
    """Require these calls as `require_calls` does, and then count them as made."""
    require_calls(cost, calls)
    if cost and (allowance := _ALLOWANCE.get()):
        allowance.calls_left -= calls


class MeteredGrader:
    """An expensive grader whose calls are taken from the allowance before they are made."""

    def __init__(self, grader: Any, cost: CallCost) -> None:
        self._grader, self._cost = grader, cost
        self.abilities = grader.abilities

    def predict(
        self, question: Question, answers: Sequence[Answer]
    ) -> Sequence[Prediction | NoScore]:
        spend_calls(self._cost, len(answers))
        return list(self._grader.predict(question, answers))

    def justify(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[dict[str, tuple[float, ...]]]:
        spend_calls(self._cost, len(answers))
        return list(self._grader.justify(question, answers))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._grader, name)
