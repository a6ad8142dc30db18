"""The order in which requests are sent, and how many of them may be."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from sag_core.graders.external.llm.reply_cache import CacheEntry, NextTry, Request

_MOST_TRIES = 3
_REPEATS_FOR_A_VALID_REPLY = 2


@dataclass
class Call:
    """A request that has no cached reply, and how it has fared."""

    request: Request
    entry: CacheEntry
    next_try: NextTry | None
    """None if it has never failed, now or in earlier work."""
    tries: int = 0
    pause: float = 0.0
    """The seconds to wait before it is sent."""


class CallQueue:
    """Hands out calls to send, within the number that the user has agreed to.

    Only valid replies earn repeats beyond that number, and never more than as many again.
    """

    def __init__(self, calls: Iterable[Call], agreed: int) -> None:
        # Those that have failed before go last, so that they cannot hold up the others for good.
        self._new = deque(sorted(calls, key=lambda call: call.next_try is not None))
        self._repeats: deque[Call] = deque()
        self._agreed, self._sent, self._valid = agreed, 0, 0

    def take(self) -> Call | None:
        """Return the next call to send, or None if there is none that may be sent now."""
        earned = min(_REPEATS_FOR_A_VALID_REPLY * self._valid, self._agreed)
        if not (room := self._agreed + earned - self._sent):
            return None
        # A repeat takes no new call's place. The very first may, as nothing is earned by then.
        may_repeat = room > len(self._new) or self._sent == 1
        if not (waiting := self._repeats if self._repeats and may_repeat else self._new):
            return None
        call = waiting.popleft()
        call.tries += 1
        self._sent += 1
        return call

    def count_valid_reply(self) -> None:
        self._valid += 1

    def repeat(self, call: Call) -> None:
        """Queue a failed call again, unless it has had all of its tries."""
        if call.tries < _MOST_TRIES:
            self._repeats.append(call)
