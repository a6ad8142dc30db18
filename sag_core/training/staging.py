"""Where a run's models lie until all of them are finished."""

import hashlib
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sag_core.errors import SagError
from sag_core.store.workspace import Workspace

_SECONDS_TO_KEEP_UNFINISHED = 14 * 24 * 3600
_PLAN_FILE = "plan.sha256"


def unfinished_folder(workspace: Workspace, name: str) -> Path:
    return workspace.models_folder / "unfinished" / hashlib.sha256(name.encode()).hexdigest()[:24]


def discard_unfinished(workspace: Workspace, name: str) -> None:
    shutil.rmtree(unfinished_folder(workspace, name), ignore_errors=True)


def sweep_unfinished(workspace: Workspace, all_but: Collection[str] | None = None) -> None:
    """Free the disk of trainings that were interrupted long ago and never taken up again.

    With `all_but`, of every training but those, however new.
    """
    kept = [unfinished_folder(workspace, name) for name in all_but or ()]
    for folder in unfinished_folder(workspace, "").parent.glob("*/"):
        is_old = time.time() - folder.stat().st_mtime > _SECONDS_TO_KEEP_UNFINISHED
        if folder not in kept and (is_old or all_but is not None):
            shutil.rmtree(folder, ignore_errors=True)


def is_staged(folder: Path, fingerprint: str) -> bool:
    marker = folder / _PLAN_FILE
    return marker.exists() and marker.read_text() == fingerprint


@contextmanager
def staging(workspace: Workspace, name: str, fingerprint: str) -> Iterator[Path]:
    """A folder that survives a killed process, and is reused only for the very same plan."""
    folder = unfinished_folder(workspace, name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(timeout=5)
    except Timeout as error:
        raise SagError(f"A run “{name}” is being trained already.") from error
    with lock:
        if not is_staged(folder, fingerprint):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            (folder / _PLAN_FILE).write_text(fingerprint)
        try:
            yield folder
        except SagError:  # anything else, such as a lost database, may pass
            shutil.rmtree(folder, ignore_errors=True)
            raise
