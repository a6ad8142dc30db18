"""Dividing a job's models among workers, by locks in the folder that they share.

The system frees a dead process's locks, so its model is taken up again with no bookkeeping.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from sag_core.progress import Progress

_SECONDS_BETWEEN_CHECKS = 0.5


def claimed_parts(
    folder: Path,
    names: Sequence[str],
    is_done: Callable[[int], bool],
    progress: Progress,
    *,
    waits: bool,
) -> Iterator[tuple[int, int]]:
    """Yield (position, how many are done) for each part that is unfinished and nobody else's.

    It is the caller's until the next is asked for. With `waits`, this ends only when all are done.
    """
    pending = [position for position in range(len(names)) if not is_done(position)]
    while pending:
        others = []
        for place, position in enumerate(pending):
            try:
                claim = FileLock(folder / f"{names[position]}.lock").acquire(timeout=0)
            except Timeout:
                others.append(position)
                continue
            with claim:
                if not is_done(position):
                    left = len(pending) - place - 1
                    progress.open_parts(left)
                    yield position, len(names) - left - len(others) - 1
        progress.open_parts(0)
        if pending := [position for position in others if waits and not is_done(position)]:
            progress.step(1 - len(pending) / len(names), "waiting for the other workers")
            time.sleep(_SECONDS_BETWEEN_CHECKS)
