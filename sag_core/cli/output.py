"""Writing to standard output and to files, with an error for any incomplete write."""

import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import IO, Any

from sag_core.errors import disk_errors

_STDOUT = 1


def write_stdout(content: str | bytes) -> None:
    """Write all of `content` to standard output, text as UTF-8, or raise an error."""
    sys.stdout.flush()
    _CheckedOutput(sys.stdout.buffer).write(_as_bytes(content))


def write_file(path: Path, content: str | bytes) -> None:
    """Write all of `content` to `path`, text as UTF-8. A failure leaves the earlier file."""
    from sag_core.api.files import replace_files

    with disk_errors(f"{path} could not be written"):
        if _is_stdout(path):
            write_stdout(content)
        elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(_as_bytes(content))
        else:
            file = path.resolve()
            replace_files(file.parent, {file.name: _as_bytes(content)})


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Make every `print` in the block as safe as `write_stdout`.

    Results are also exact: UTF-8 whatever the locale, and line ends as the answers have them.
    """
    if not isinstance(sys.stdout, io.TextIOWrapper):
        yield
        return
    sys.stdout.flush()
    output = _CheckedOutput(sys.stdout.buffer)
    with redirect_stdout(io.TextIOWrapper(output, "utf-8", newline="", write_through=True)):
        yield


class _CheckedOutput(io.RawIOBase):
    """A stream that writes all of its data. With PYTHONUNBUFFERED, Python's may write a part."""

    name = "<stdout>"

    def __init__(self, stream: IO[bytes]) -> None:
        # Data left in a buffer would fail a second time when Python exits.
        self._stream: Any = getattr(stream, "raw", stream)

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        with disk_errors("The output is incomplete"):
            while rest:
                written = self._stream.write(rest)
                if written is None:  # a full pipe that does not block
                    select.select([], [self._stream], [])
                else:
                    rest = rest[written:]
        return len(data)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._stream.isatty())

    def fileno(self) -> int:
        return int(self._stream.fileno())


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(_STDOUT))
    return False
