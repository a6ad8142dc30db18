"""The folders that hold a run's models while it is in training."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from sag_core.errors import DiskError, SagError, disk_errors
from sag_core.store.datasets import Dataset
from sag_core.store.disk.model_files import is_well_formed
from sag_core.store.disk.unfinished import (
    set_training_dataset,
    training_lock,
    unfinished_folder,
    unfinished_root,
)
from sag_core.store.handle import Workspace

_PLAN_FILE = "plan.sha256"
_RESULT_FILE = "result.json"


def discard_unfinished(workspace: Workspace, name: str) -> None:
    """Remove the files of the unfinished training of this name."""
    shutil.rmtree(unfinished_folder(workspace, name), ignore_errors=True)


def discard_all_unfinished(workspace: Workspace, all_but: Collection[str]) -> None:
    """Remove the files of every unfinished training but those with these names."""
    kept = [unfinished_folder(workspace, name) for name in all_but]
    for folder in unfinished_root(workspace).glob("*/"):
        if folder not in kept:
            shutil.rmtree(folder, ignore_errors=True)


def is_staged(folder: Path, fingerprint: str) -> bool:
    """Return whether the folder holds the unfinished training of the plan with this fingerprint."""
    marker = folder / _PLAN_FILE
    return marker.exists() and marker.read_bytes() == fingerprint.encode()


@contextmanager
def training_folder(dataset: Dataset, name: str, fingerprint: str) -> Iterator[Path]:
    """Give a folder that survives a killed process or full disk, and is reused for one plan."""
    workspace = dataset.workspace
    folder = unfinished_folder(workspace, name)
    with _model_errors(workspace):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = training_lock(folder).acquire(timeout=5)
        except Timeout as error:
            raise SagError(f"A run “{name}” is being trained already.") from error
    with lock:
        try:
            with _model_errors(workspace):
                _prepare(folder, fingerprint)
                set_training_dataset(folder, dataset.id)
                yield folder
        except DiskError:
            _free_space(folder)
            raise
        except SagError:  # anything else, such as a lost database, may pass
            shutil.rmtree(folder, ignore_errors=True)
            raise


@contextmanager
def curve_folder(dataset: Dataset, curve_id: int) -> Iterator[Path]:
    """Give the folder that a learning curve's processes share, with one in it for each point."""
    folder = unfinished_folder(dataset.workspace, f"\ncurve {curve_id}")
    try:
        with _model_errors(dataset.workspace):
            folder.mkdir(parents=True, exist_ok=True)
            set_training_dataset(folder, dataset.id)
            yield folder
    except DiskError:
        for point in folder.glob("*/"):
            _free_space(point)
        raise


def _model_errors(workspace: Workspace) -> AbstractContextManager[None]:
    return disk_errors(f"The model could not be saved in {workspace.models_folder.parent}")


def _prepare(folder: Path, fingerprint: str) -> None:
    """Keep what an earlier attempt at the same plan finished, unless it is damaged."""
    if not is_staged(folder, fingerprint) or not is_well_formed(folder / "common"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        (folder / _PLAN_FILE).write_text(fingerprint)
    for part in folder.glob("model-*/"):
        if _is_worth_keeping(part) and not is_well_formed(part):
            shutil.rmtree(part)


def _free_space(folder: Path) -> None:
    """Remove half-written files, which a resumed training has no use for."""
    with suppress(OSError):
        for part in folder.glob("model-*/"):
            if not _is_worth_keeping(part):
                shutil.rmtree(part)
        for file in folder.rglob("*.partial"):
            file.unlink()


def _is_worth_keeping(part: Path) -> bool:
    """Return whether it is a finished model, or a model's checkpoints."""
    return (part / _RESULT_FILE).exists() or part.name.endswith("-scratch")
