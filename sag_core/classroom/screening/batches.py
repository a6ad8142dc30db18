"""Screening a large file in batches, on the cores that its grader leaves idle."""

import gc
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from sag_core.classroom.screening.peers import PeerSample
from sag_core.classroom.screening.screener import AnswerScreener, Reason
from sag_core.records import Answer, Question

FEWEST_FOR_WORKERS = 3000
"""Fewer answers are screened in about the time that workers take to start."""
_MOST_WORKERS = 3
"""More would only wait for the grader."""
_SECONDS_IDLE = 2


@dataclass(frozen=True)
class Batch:
    """Some answers to one question, and the peers to screen them against."""

    question: Question
    peers: PeerSample
    texts: tuple[str, ...]


@contextmanager
def screening(batches: Sequence[Batch], *, in_workers: bool) -> Iterator[Iterator[list[Reason]]]:
    """Each batch's reasons, in order. Workers start at once, and run ahead of the caller."""
    if not in_workers or sum(len(batch.texts) for batch in batches) < FEWEST_FOR_WORKERS:
        yield map(screen_batch, batches)
        return
    import joblib
    from threadpoolctl import threadpool_limits

    parallel = joblib.Parallel(
        min(joblib.cpu_count(), _MOST_WORKERS),
        return_as="generator",
        pre_dispatch="all",
        batch_size=1,
        idle_worker_timeout=_SECONDS_IDLE,
        initializer=gc.set_threshold,
        initargs=gc.get_threshold(),  # commands collect garbage less often, to save time
    )
    reasons = parallel(map(joblib.delayed(screen_batch), batches))
    try:
        with threadpool_limits(1, "blas"):  # its idle threads would spin on the workers' cores
            yield reasons
    finally:
        # Closing stops the workers. After an error, joblib would warn of their unread results.
        with warnings.catch_warnings(action="ignore"):
            reasons.close()


def screen_batch(batch: Batch) -> list[Reason]:
    """Why a person has to score each of the answers, or "" where the grader may."""
    screener = _screener(batch.question, batch.peers)
    return [screener.reason(Answer("", "", text)) for text in batch.texts]


_screener = lru_cache(maxsize=1)(AnswerScreener)
"""A question's batches follow each other."""
