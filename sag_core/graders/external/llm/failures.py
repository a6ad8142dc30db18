"""The ways in which a call to an LLM fails, and how each is told from a provider's error."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

_OPTIONAL = ("max_tokens", "temperature", "logprobs", "seed", "store")
"""The parameters that some models refuse: OpenAI's reasoning models the first three."""


class CallFailedError(Exception):
    """A call gave no score. The message is a sentence that says why."""


class DeclinedError(CallFailedError):
    """The server works, and will not grade this answer. Other answers may still get a score."""


class BadReplyError(CallFailedError):
    """The model's reply does not have the form that was asked for."""


class CutOffError(CallFailedError):
    """The model needed more tokens for its reply than it was given."""

    def __init__(self) -> None:
        super().__init__("The reply was cut off at the limit on its length, max_tokens.")


class ErrorInReplyError(CallFailedError):
    """The server reported success, and sent an error. Asking again after `pause` may work."""

    def __init__(self, message: str, pause: float) -> None:
        self.pause = pause
        super().__init__(message)


class Cause(Enum):
    """What a server's error is about."""

    REDIRECT = auto()
    KEY = auto()
    FILTER = auto()
    CUT_OFF = auto()
    INVALID_JSON = auto()
    TOO_LONG = auto()
    CREDIT = auto()
    RATE_LIMIT = auto()
    OUTAGE = auto()
    PARAMETER = auto()
    FORBIDDEN = auto()
    MODEL = auto()
    STRUCTURED_OUTPUT = auto()
    OTHER = auto()


# Providers give many of these as a plain 400, so their words count as well as the status.
# The first row that fits decides.
_SIGNS: tuple[tuple[Cause, range | tuple[int, ...], str], ...] = (
    (Cause.REDIRECT, range(300, 400), ""),
    (Cause.KEY, (401,), r"api[ _]key[ _](not valid|invalid|expired)|(valid|incorrect) api key"),
    (
        Cause.FILTER,
        (),
        r"content[ _](filter|policy|management policy)|invalid_prompt|input was flagged",
    ),
    (Cause.CUT_OFF, (), r"output limit was reached|max completion tokens reached"),
    (Cause.INVALID_JSON, (), r"json_validate_failed"),
    (
        Cause.TOO_LONG,
        (413,),
        r"context[ _](length|size|window)|maximum model length|(prompt|input) is too long"
        r"|input token count.{0,30}exceeds|request too large",
    ),
    (
        Cause.CREDIT,
        (402,),
        r"insufficient[ _](quota|balance|credit)|credit balance|specified api usage limits",
    ),
    (Cause.RATE_LIMIT, (429,), ""),
    (Cause.OUTAGE, (408, 409, *range(500, 600)), ""),
    (Cause.PARAMETER, (), ""),
    (Cause.FORBIDDEN, (403,), ""),
    (
        Cause.MODEL,
        (404, 405),
        r"model_not_found|(invalid|unknown) model|model\b.{0,300}(not found|not exist)"
        r"|unexpected endpoint",
    ),
    (Cause.STRUCTURED_OUTPUT, (), r"response_format|json_schema"),
)


@dataclass(frozen=True)
class ServerError:
    """An error as a server reports it."""

    status: int
    """The HTTP status. For an error that came with 200, it is the code in the body, if any."""
    message: str
    details: str = ""
    """The body's code, type and parameter, and what a gateway passes on from its provider."""

    def refused_parameters(self, sent: dict[str, Any]) -> set[str]:
        """Return the optional parameters, of those that were sent, that the error names."""
        text = f"{self.message} {self.details}".lower()
        if self.status not in (400, 403, 422) or "too large" in text:  # then a value is at fault
            return set()
        return set(re.findall(r"\w+", text)).intersection(_OPTIONAL, sent)

    def cause(self, sent: dict[str, Any]) -> Cause:
        """Return what the error is about, given the parameters that were sent."""
        text = f"{self.message} {self.details}".lower()
        for cause, statuses, words in _SIGNS:
            if self.status in statuses or (words and re.search(words, text)):
                return cause
            if cause is Cause.PARAMETER and self.refused_parameters(sent):
                return cause
        return Cause.OTHER


def read_error(status: int, body: str) -> ServerError:
    """Return the error in a response's body, in whichever of the usual shapes it is."""
    error: Any = body
    with suppress(ValueError, RecursionError):
        error = json.loads(body)
    # Gemini wraps its error in a list, and OpenRouter may put it in a choice.
    for step in (0, "error", "choices", 0, "error"):
        with suppress(LookupError, TypeError):
            error = error if isinstance(error, str) else error[step] or error
    if not isinstance(error, dict):
        return ServerError(status, str(error))
    if status == 200 and re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        status = int(code)
    metadata = error.get("metadata")
    details = [error.get(name) for name in ("code", "type", "param")]
    details.append(metadata.get("raw") if isinstance(metadata, dict) else None)
    # Groq's field holds either the cause or the model's own text, which may quote a student.
    details.append(str(error.get("failed_generation") or "")[:30])
    return ServerError(status, str(error.get("message", error)), " ".join(map(str, details)))
