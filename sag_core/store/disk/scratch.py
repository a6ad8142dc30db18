"""Temporary folders for files that are being written, removed even after a killed process.

A small second process removes the folder as soon as the first one ends. If both are lost, as in a
power cut, the next command does: a folder whose lock file nobody holds is abandoned.
"""

import errno
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".sag-backup-"
_ADDRESS_SUFFIX = ".scratch-address"
_WATCHER = """
import os, shutil, sys
sys.stdin.read()  # until the system closes the pipe, which it does however the writer ends
folder, *files = sys.argv[1:]
shutil.rmtree(folder, ignore_errors=True)
for file in filter(os.path.exists, files):
    os.unlink(file)
"""


@contextmanager
def scratch_folder(parent: Path, home: Path) -> Iterator[Path]:
    """Make a private folder in `parent`, and note its path in `home` for `remove_abandoned`."""
    if not parent.is_dir():  # the lock would make it
        raise FileNotFoundError(errno.ENOENT, "there is no such folder", str(parent))
    _remove_abandoned_in(parent)
    folder = parent.resolve() / f"{_PREFIX}{uuid.uuid4().hex}"
    address = home / f"{folder.name.removeprefix(_PREFIX)}{_ADDRESS_SUFFIX}"
    paths = [str(path) for path in (folder, _lock_file(folder), address)]
    command = [sys.executable, "-I", "-S", "-c", _WATCHER, *paths]
    # In a session of its own, so that what kills this process's group does not reach it.
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    try:
        with FileLock(_lock_file(folder)):
            with suppress(OSError):  # a full or read-only data folder can still be backed up
                address.write_bytes(os.fsencode(folder.parent))
            folder.mkdir(mode=0o700)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for file in (_lock_file(folder), address):
            with suppress(OSError):
                file.unlink()
        watcher.kill()
        watcher.communicate()


def remove_abandoned(home: Path) -> None:
    """Remove the scratch folders of dead processes, in `home` and wherever files were written."""
    _remove_abandoned_in(home)
    for address in home.glob(f"*{_ADDRESS_SUFFIX}"):
        with suppress(OSError):
            parent = Path(os.fsdecode(address.read_bytes()))
            # A drive that is unplugged now may be back later.
            is_reachable = parent.is_absolute() and parent.is_dir()
            if is_reachable and _remove_if_abandoned(parent / f"{_PREFIX}{address.stem}"):
                address.unlink()


def _remove_abandoned_in(parent: Path) -> None:
    for folder in {path.with_suffix("") for path in parent.glob(f"{_PREFIX}*")}:
        _remove_if_abandoned(folder)


def _remove_if_abandoned(folder: Path) -> bool:
    """Return whether the folder is gone."""
    try:
        with FileLock(_lock_file(folder), timeout=0):
            shutil.rmtree(folder, ignore_errors=True)
        _lock_file(folder).unlink(missing_ok=True)
    except OSError:  # it is in use (the lock's timeout), or not ours to remove
        return False
    return not folder.exists()


def _lock_file(folder: Path) -> Path:
    return folder.with_suffix(".lock")
