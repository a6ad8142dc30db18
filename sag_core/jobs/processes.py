"""Child processes that never outlive their parent, even one that is killed.

The parent holds a lock on a temporary file, and the child stops once it gets that lock. Every
system frees a dead process's locks. A pipe would not do: on Windows, a thread that waits on
standard input hangs the import of NumPy and SciPy (numpy/numpy#24290).
"""

import os
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sag_core.config import limit_thread_spinning
from sag_core.errors import DiskError

DISK_FAILED = 74
"""The exit status of a child that could not write to the store, not even to say so."""
_LOCK_VARIABLE = "SAG_PARENT_LOCK"
_SECONDS_BETWEEN_CHECKS = 0.2


class Child(subprocess.Popen[bytes]):
    """A running `python -m module`, which calls `stop_with_parent`.

    It is a fresh interpreter, since a forked one inherits threads and cannot use CUDA.
    """

    def __init__(self, module: str, *arguments: object) -> None:
        limit_thread_spinning()
        file = Path(tempfile.gettempdir()) / f"sag-lens-{uuid.uuid4().hex}.lock"
        self._lock = FileLock(file, thread_local=False)
        self._lock.acquire()
        super().__init__(
            [sys.executable, "-P", "-m", module, *map(str, arguments)],
            stdin=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {_LOCK_VARIABLE: str(file)},
            # So that Ctrl-C reaches the parent alone, which then stops the child in order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def send_line(self, *values: object) -> None:
        """Write one line to its standard input. If it has died, `poll` says so."""
        assert self.stdin
        with suppress(OSError):
            self.stdin.write(f"{' '.join(map(str, values))}\n".encode())

    def end(self, grace_seconds: float = 0) -> None:
        """Ask it to stop, and kill it if it has not after `grace_seconds`."""
        assert self.stdin
        self.stdin.close()
        self._lock.release()
        try:
            self.wait(grace_seconds)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()
        _remove(self._lock.lock_file)


def stop_with_parent(stop: Callable[[], None] = lambda: os._exit(1)) -> None:
    """Have a `Child` call `stop` from a thread, when its parent asks for that or dies."""
    file = os.environ.pop(_LOCK_VARIABLE)

    def watch() -> None:
        with FileLock(file).acquire(poll_interval=_SECONDS_BETWEEN_CHECKS):
            pass
        _remove(file)
        stop()

    threading.Thread(target=watch, daemon=True).start()


def _remove(file: str) -> None:
    with suppress(OSError):  # the other process may have been first, or still have it open
        Path(file).unlink()


@contextmanager
def exit_on_disk_error() -> Iterator[None]:
    """End a child with one line and the status `DISK_FAILED` if the block meets a DiskError."""
    try:
        yield
    except DiskError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(DISK_FAILED)
