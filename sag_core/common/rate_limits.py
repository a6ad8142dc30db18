"""Waiting out a server's rate limit."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

Result = TypeVar("Result")

PAUSES = (2.0, 4.0, 8.0, 16.0, 32.0, 32.0, 32.0, 32.0)
"""The seconds between tries, where the server names none. They outlast a limit by the minute."""
_MOST_SECONDS = 180


class RateLimitedError(Exception):
    """A server has turned a request away, as there were too many."""

    def __init__(self, message: str, retry_after: float | None) -> None:
        self.retry_after = retry_after
        super().__init__(message)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds for which a response's headers ask the client to wait, if they do."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


class RateLimit:
    """The rate limit of one server, which the threads that call it share."""

    def __init__(self, stop: threading.Event) -> None:
        """Setting `stop` ends all waiting."""
        self._stop = stop
        self._successes = 0
        self.is_reached = False
        """Whether the latest request was turned away."""

    def outlast(self, send: Callable[[], Result]) -> Result:
        """Return the result of `send`, which is called again while it raises RateLimitedError.

        That error is passed on once no thread has got through for about three minutes.
        """
        successes, tries, waited = self._successes, 0, 0.0
        while True:
            try:
                result = send()
            except RateLimitedError as error:
                self.is_reached = True
                if successes != self._successes:  # the limit lifts, but others came first
                    successes, tries, waited = self._successes, 0, 0.0
                if tries == len(PAUSES):
                    raise
                pause = PAUSES[tries] if error.retry_after is None else error.retry_after
                tries, waited = tries + 1, waited + pause
                if waited > _MOST_SECONDS or self._stop.wait(pause):
                    raise
            else:
                self._successes += 1
                self.is_reached = False
                return result
