"""A file that keeps a little of the disk in reserve, since even deleting needs room to write."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

REQUESTS_FOLDER = "wipes"
"""It holds the reserve, and the requests for removals and wipes, which are empty files."""
_RESERVE_BYTES = 2**20


def _reserve(home: Path) -> Path:
    return home / REQUESTS_FOLDER / "reserve"


def keep_reserve(home: Path) -> None:
    """Make the reserve if it is missing and the disk can spare it."""
    file = _reserve(home)
    with suppress(OSError):
        is_whole = file.exists() and file.stat().st_size == _RESERVE_BYTES
        if not is_whole and shutil.disk_usage(home).free >= 2 * _RESERVE_BYTES:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros take no room on some disks


def release_reserve(home: Path) -> None:
    """Free the reserve for a deletion. The next `open_workspace` makes it again."""
    with suppress(OSError):
        _reserve(home).unlink()
