"""One chat completion from an OpenAI-compatible server, with its errors put in plain words."""

import threading
from typing import Any

import openai

from sag_core.common import rate_limits
from sag_core.common.rate_limits import RateLimit, RateLimitedError
from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.graders.external.llm.completion import Completion, read_completion
from sag_core.graders.external.llm.failures import (
    BadReplyError,
    CallFailedError,
    Cause,
    CutOffError,
    DeclinedError,
    ErrorInReplyError,
    read_error,
)
from sag_core.graders.external.llm.reply_text import NOT_THE_JSON
from sag_core.wording import number, shortened

PAUSES = (0.5, 1.0)
"""The seconds before each further try after a time-out, a 5xx or a broken connection."""
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 10
_KEY_PART = 8


class _OutageError(Exception):
    """A request got no reply, and another try may. `failure` is raised if none does."""

    def __init__(self, failure: Exception, retry_after: float | None = None) -> None:
        self.failure, self.retry_after = failure, retry_after


class Server:
    """A connection to one endpoint. Threads may share it."""

    def __init__(self, endpoint: str, timeout: float, stop: threading.Event) -> None:
        """Once `stop` is set, nothing is waited for and nothing more is sent."""
        self._endpoint, self._timeout, self._stop = endpoint, timeout, stop
        self._rate_limit = RateLimit(stop)
        self._key = read_config().llm_key.get_secret_value().strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SagError("SAG_LLM_KEY holds a line break, or another character that no key has.")
        self.refused_parameters: frozenset[str] = frozenset()
        self._client = openai.OpenAI(
            base_url=endpoint,
            api_key="set by _set_headers",
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=0,  # its pauses are too short for a rate limit, and cannot be stopped
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                # A proxy could read plain HTTP, and the user has agreed to one host only.
                trust_env=endpoint.startswith("https:"),
                event_hooks={"request": [self._set_headers]},
            ),
        )

    def close(self) -> None:
        self._client.close()

    def _set_headers(self, request: Any) -> None:
        """Replace every header, since the client adds some from `OPENAI_*` variables."""
        request.headers.clear()
        request.headers.update(
            {
                "Host": request.url.netloc.decode("ascii"),
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
                "User-Agent": "sag-lens",
            }
        )
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def complete(self, request: dict[str, Any], after: float = 0.0) -> Completion:
        """Send a request `after` so many seconds. A rate limit is waited out, an outage retried.

        Raises CallFailedError if this request fails, and SagError if any other would too.
        """
        failure: Exception = CallFailedError("It was not sent.")
        pause = after
        for usual_pause in (*PAUSES, 0.0):
            if self._stop.wait(pause):
                break
            try:
                return self._rate_limit.outlast(lambda: self._send(request))
            except RateLimitedError as error:
                raise SagError(
                    f"Stopped, as the rate limit of {self._endpoint} does not lift. The day's "
                    f"quota may be used up. Trying again later goes on from here. {error}"
                ) from None
            except _OutageError as error:
                failure = error.failure
                asked = error.retry_after
                pause = usual_pause if asked is None else min(asked, _LONGEST_PAUSE)
        raise failure

    def _send(self, request: dict[str, Any]) -> Completion:
        """Send a request, and again without any parameters that the server refuses."""
        refused = self.refused_parameters
        sent = {name: value for name, value in request.items() if name not in refused}
        if "max_tokens" in refused:
            sent["max_completion_tokens"] = request["max_tokens"]
        status, body, retry_after = self._post(sent)
        prompt = "\n".join(message["content"] for message in request["messages"])
        if status == 200 and (completion := read_completion(body, prompt)):
            return completion
        error = read_error(status, body)
        cause, said = error.cause(sent), f"({error.status}): {self._quoted(error.message)}"
        if failure := self._known_failure(cause, said, request["model"]):
            raise failure
        if cause is Cause.PARAMETER:
            self.refused_parameters |= error.refused_parameters(sent)
        message = f"The server answered with an error {said}"
        if status == 200:  # it may be billed, so only the queue of agreed calls may repeat it
            raise ErrorInReplyError(message, _pause_after(cause))
        if cause is Cause.PARAMETER:
            return self._send(request)
        if cause is Cause.RATE_LIMIT:
            raise RateLimitedError(message, retry_after)
        if cause is Cause.OUTAGE:
            raise _OutageError(CallFailedError(message), retry_after)
        raise CallFailedError(message)

    def _post(self, parameters: dict[str, Any]) -> tuple[int, str, float | None]:
        """Return the response's status and body, and the seconds that it asks to wait."""
        try:
            # As text, since the client does not check a reply, and servers differ.
            return 200, self._client.post("/chat/completions", body=parameters, cast_to=str), None
        except openai.APIStatusError as error:
            response = error.response
            return response.status_code, response.text, rate_limits.retry_after(response.headers)
        except openai.APITimeoutError:
            failure: Exception = CallFailedError(f"No reply came in {number(self._timeout)} s.")
        except openai.APIConnectionError as error:
            failure = self._connection_failure(error)
        raise _OutageError(failure)  # outside `except`, so that no traceback holds the request

    def _connection_failure(self, error: openai.APIConnectionError) -> Exception:
        cause = self._quoted(str(error.__cause__ or error))
        if type(error.__cause__).__name__ in ("ConnectError", "ProxyError"):
            return SagError(f"The endpoint {self._endpoint} could not be reached: {cause}")
        return CallFailedError(f"The connection broke: {cause}")

    def _known_failure(self, cause: Cause, said: str, model: str) -> Exception | None:
        """Return the exception for a cause that the same request would only meet again."""
        where = self._endpoint
        key_fault = "refused the key in" if self._key else "needs a key. Put it in"
        failures: dict[Cause, Exception] = {
            Cause.FILTER: DeclinedError(
                "The server's content filter blocked the answer, or an example sent with it."
            ),
            Cause.TOO_LONG: DeclinedError(f"The prompt is too long for the model {said}"),
            Cause.CUT_OFF: CutOffError(),
            Cause.INVALID_JSON: BadReplyError(NOT_THE_JSON),
            Cause.REDIRECT: SagError(
                f"{where} redirects, which is not followed. Give the final address."
            ),
            Cause.KEY: SagError(f"{where} {key_fault} SAG_LLM_KEY."),
            Cause.CREDIT: SagError(f"The account at {where} has no credit left {said}"),
            Cause.FORBIDDEN: SagError(
                f"{where} does not let the key in SAG_LLM_KEY use “{model}” {said}"
            ),
            Cause.MODEL: SagError(
                f"{where} has no model “{model}”, or is not the API's address, which mostly ends "
                f"in /v1 {said}"
            ),
            Cause.STRUCTURED_OUTPUT: SagError(
                f"“{model}” at {where} cannot give structured output {said}"
            ),
        }
        return failures.get(cause)

    def _quoted(self, text: str) -> str:
        """Return the server's words on one line, without any word that holds a part of the key."""
        size = min(_KEY_PART, len(self._key))
        parts = {self._key[start : start + size] for start in range(len(self._key) - size + 1)}
        words = (
            "[key]" if self._key and any(part in word for part in parts) else word
            for word in text.split()[:100]
        )
        return f"“{shortened(''.join(filter(str.isprintable, ' '.join(words))), 200)}”"

    def without_key(self, text: str) -> str:
        """Return a model's text without the key. A short one, such as "ollama", stays."""
        return text.replace(self._key, "[key]") if len(self._key) >= _KEY_PART else text


def _pause_after(cause: Cause) -> float:
    """Return the seconds before a repeat. Two of them outlast a limit by the minute."""
    return max(rate_limits.PAUSES) if cause is Cause.RATE_LIMIT else PAUSES[0]
