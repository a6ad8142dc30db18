"""Who may use the dashboard: its one local user, a team with a password, or a demo's visitors."""

import hashlib
import hmac
import threading
import time
from collections.abc import Callable

from sag_core.config import Config
from sag_core.errors import SagError
from sag_core.wording import duration

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HOW_TO_OPEN = (
    "For others, give --server.sslCertFile and --server.sslKeyFile, or put an HTTPS proxy in "
    "front, or on a network that you trust give --server.address."
)
_SHORTEST_PASSWORD = 10
_WINDOW_SECONDS = 300
_TRIES_AN_ADDRESS = 5
_TRIES_IN_ALL = 50
"""An address can be shared or forged, so there is a bound on all of them together."""


def check_exposure(config: Config, address: str | None, *, has_certificate: bool = False) -> None:
    """Refuse to serve students' answers to a network with no password, or unasked in clear.

    With no `address`, the server listens on every interface.
    """
    if config.mode == "team" and len(config.password.get_secret_value()) < _SHORTEST_PASSWORD:
        raise SagError(
            f"SAG_MODE=team needs a SAG_PASSWORD of {_SHORTEST_PASSWORD} or more characters."
        )
    if config.mode == "team" and not address and not has_certificate:
        raise SagError(
            "The server would take the team's password unencrypted on every interface. "
            f"Start it with `sag app`, which listens on this machine only. {_HOW_TO_OPEN}"
        )
    if config.mode == "local" and address not in _LOOPBACK:
        raise SagError(
            f"The server listens on {address or 'every interface'}, where others could reach it. "
            "Set SAG_MODE=team and SAG_PASSWORD for one shared workspace, or SAG_MODE=demo for a "
            "private one for each visitor, or keep server.address at localhost."
        )


def exposure_note(config: Config, address: str | None, *, has_certificate: bool) -> str:
    """Return what a team's operator should know about who can reach the server, if anything."""
    if config.mode != "team":
        return ""
    if address in _LOOPBACK:
        return f"Only this machine can reach the server. {_HOW_TO_OPEN}"
    if has_certificate:
        return ""
    return f"The password and the answers reach {address} unencrypted, unless a proxy adds HTTPS."


def _digest(text: str) -> bytes:
    """Return the text's SHA-256.

    Digests are equally long, so that the comparison does not give away the length.
    """
    return hashlib.sha256(text.encode("utf-8", "replace")).digest()


class PasswordCheck:
    """The check of a team's password, which locks for a while after too many wrong ones."""

    def __init__(self, password: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._password = _digest(password)
        self._clock = clock
        self._failures: list[tuple[float, str | None]] = []
        self._lock = threading.Lock()

    def verify(self, attempt: str, address: str | None) -> None:
        """Raise SagError for a wrong password and, while it is locked, for the right one too."""
        with self._lock:
            now = self._clock()
            self._failures = [f for f in self._failures if now - f[0] < _WINDOW_SECONDS]
            of_address = [failure for failure in self._failures if failure[1] == address]
            for failures, most in (
                (of_address, _TRIES_AN_ADDRESS),
                (self._failures, _TRIES_IN_ALL),
            ):
                if len(failures) >= most:
                    wait = duration(failures[0][0] + _WINDOW_SECONDS - now)
                    raise SagError(
                        f"There have been too many wrong passwords. Try again in {wait}."
                    )
            if not hmac.compare_digest(_digest(attempt), self._password):
                self._failures.append((now, address))
                raise SagError("That is not the password.")
