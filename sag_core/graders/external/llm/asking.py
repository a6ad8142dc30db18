"""Getting a checked reply to each of many requests: from the cache, or several at once."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sag_core.errors import SagError
from sag_core.graders.external.llm.call_queue import Call, CallQueue
from sag_core.graders.external.llm.failures import (
    BadReplyError,
    CallFailedError,
    CutOffError,
    DeclinedError,
    ErrorInReplyError,
)
from sag_core.graders.external.llm.other_class import graded_class
from sag_core.graders.external.llm.reply import Reply, ReplyForm
from sag_core.graders.external.llm.reply_cache import CacheEntry, NextTry, Request
from sag_core.records import NoScore
from sag_core.store.datasets import Dataset
from sag_core.store.hosted.addresses import check_address

if TYPE_CHECKING:
    from sag_core.graders.external.llm.server import Server

_FAILURES_IN_A_ROW = 10
_MORE_TOKENS = 4
"""The factor on `max_tokens` after a reply was cut off."""
_NOT_SENT = NoScore("It was not sent, as failed calls had used up those that were agreed to.")

_failures_in_a_row: Counter[tuple[str, str]] = Counter()
"""By endpoint and model, since a run has a grader for each question and fold."""


@dataclass(frozen=True)
class Connection:
    """Where requests go, and how."""

    endpoint: str
    parallel: int
    timeout: float


class Asker:
    """Answers requests about one data set. Only a reply that gives a score is cached."""

    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self._connection, self._dataset = connection, dataset
        self._refused_parameters: frozenset[str] = frozenset()
        self._needs_more_tokens = False
        """Whether the model has given a valid reply only with more tokens, as thinking ones do."""

    def ask(self, requests: Sequence[Request], form: ReplyForm) -> list[Reply | NoScore]:
        """Return a result for each request. Equal requests are sent once.

        Raises SagError if the server cannot be used. What it has replied so far stays cached.
        """
        dataset = graded_class() or self._dataset
        entries = [CacheEntry(dataset, self._connection.endpoint, r) for r in requests]
        results: dict[str, Reply | NoScore] = {}
        calls: dict[str, Call] = {}
        for entry, request in zip(entries, requests, strict=True):
            if reply := entry.load_reply():
                results[entry.key] = reply
            else:
                calls[entry.key] = Call(request, entry, entry.load_next_try())
        if calls:
            check_address(self._dataset.workspace.home, self._connection.endpoint)
            self._dataset.workspace.spend("llm_calls", len(calls))
            results |= self._send_all(CallQueue(calls.values(), agreed=len(requests)), form)
        return [results.get(entry.key, _NOT_SENT) for entry in entries]

    def _send_all(self, queue: CallQueue, form: ReplyForm) -> dict[str, Reply | NoScore]:
        """Return the last result of each call that was sent, by its key."""
        from sag_core.graders.external.llm.server import Server  # openai takes a second to import

        connection, stop = self._connection, threading.Event()
        results: dict[str, Reply | NoScore] = {}
        under_way: dict[Future[Reply], Call] = {}
        with (
            closing(Server(connection.endpoint, connection.timeout, stop)) as server,
            ThreadPoolExecutor(connection.parallel) as pool,
        ):
            server.refused_parameters = self._refused_parameters
            try:
                while True:
                    # One goes alone, so that a wrong key or model costs a single request.
                    at_once = connection.parallel if results else 1
                    while len(under_way) < at_once and (call := queue.take()):
                        if call.tries > 1:
                            self._dataset.workspace.spend("llm_calls", 1)
                        under_way[pool.submit(self._send, server, call, form)] = call
                    if not under_way:
                        return results
                    for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                        call = under_way.pop(future)
                        results[call.entry.key] = self._result(call, future, queue)
            finally:
                stop.set()  # after an error or Ctrl-C, only the requests under way are waited for
                self._refused_parameters = server.refused_parameters

    def _send(self, server: "Server", call: Call, form: ReplyForm) -> Reply:
        """Send one request and cache its reply. Raises CallFailedError if that gives no score."""
        request, next_try = dict(call.request), call.next_try or NextTry()
        system, data = request["messages"]
        if next_try.fault:
            told = f"{system['content']}\n\nYour last reply was rejected. {next_try.fault}"
            request["messages"] = [system | {"content": told}, data]
        if next_try.needs_more_tokens or self._needs_more_tokens:
            request["max_tokens"] *= _MORE_TOKENS
        completion = server.complete(request, after=call.pause)
        reply = form.read(completion.content, completion.tokens, shown=data["content"])
        reply = replace(
            reply,
            rationale=server.without_key(reply.rationale),
            quotes=tuple(map(server.without_key, reply.quotes)),
            refused_parameters=tuple(sorted(server.refused_parameters)),
        )
        call.entry.save_reply(reply)
        if next_try.needs_more_tokens:
            self._needs_more_tokens = True
        return reply

    def _result(self, call: Call, future: Future[Reply], queue: CallQueue) -> Reply | NoScore:
        """Return what came of a finished call. One that may fare better is queued again."""
        model = self._connection.endpoint, call.request["model"]
        try:
            reply = future.result()
        except DeclinedError as error:
            return NoScore(str(error))
        except CallFailedError as error:
            # Answers that fail every time say nothing about the server, and must not stop each run.
            _failures_in_a_row[model] += call.next_try is None
            _prepare_next_try(call, error, queue)
            if _failures_in_a_row[model] < _FAILURES_IN_A_ROW:
                return NoScore(str(error))
            del _failures_in_a_row[model]
            raise SagError(
                f"Stopped, as {_FAILURES_IN_A_ROW} calls in a row to {self._connection.endpoint} "
                f"failed. Trying again goes on from here. {error}"
            ) from None
        del _failures_in_a_row[model]
        queue.count_valid_reply()
        return reply


def _prepare_next_try(call: Call, error: CallFailedError, queue: CallQueue) -> None:
    """Note how the failed call is to be sent next, and queue it if that is worth trying now."""
    last = call.next_try or NextTry()
    call.next_try = NextTry(
        str(error) if isinstance(error, BadReplyError) else last.fault,
        isinstance(error, CutOffError) or last.needs_more_tokens,
    )
    call.entry.save_next_try(call.next_try)
    call.pause = error.pause if isinstance(error, ErrorInReplyError) else 0.0
    if call.next_try != last or isinstance(error, BadReplyError | ErrorInReplyError):
        queue.repeat(call)
