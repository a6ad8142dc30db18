"""Encoders that a run names by their commit on the Hugging Face hub, in place of a copy.

A backup takes their files along, and a restored run holds its own copy of them.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints
from pydantic.dataclasses import dataclass

from sag_core.errors import SagError
from sag_core.store.database.codec import read_record, write_record
from sag_core.store.disk.model_files import add_checksums, checksum

_PIN_FILE = "pretrained.json"
_COPY = "pretrained"
# A restored backup may hold anything, and a revision and a file name become parts of paths.
_Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
_FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


@dataclass(frozen=True)
class PinnedEncoder:
    """One revision of a model on the hub."""

    name: str
    revision: _Commit
    checksums: Annotated[dict[_FileName, int], Field(min_length=1)]
    """The CRC-32 of each of its files that the run needs."""


def is_hub_snapshot(folder: Path) -> bool:
    """Return whether the folder is in the hub's cache, where its name is a commit."""
    return folder.parent.name == "snapshots" and folder.parent.parent.name.startswith("models--")


def write_pin(folder: Path, name: str, snapshot: Path, files: Iterable[str]) -> None:
    """Note in `folder` that it needs those of these files that the hub's `snapshot` has."""
    present = sorted(file for file in set(files) if (snapshot / file).is_file())
    checksums = {file: checksum(snapshot / file) for file in present}
    write_record(folder / _PIN_FILE, PinnedEncoder(name, snapshot.name, checksums))


def pinned_folder(folder: Path) -> Path | None:
    """Return where the files of the encoder that `folder` names are; None if it names none."""
    if not (folder / _PIN_FILE).exists():
        return None
    if (folder / _COPY).is_dir():
        return folder / _COPY
    return downloaded(_read_pin(folder / _PIN_FILE))


def downloaded(pin: PinnedEncoder) -> Path:
    """Return the encoder's folder in the hub's cache. What the cache lacks is downloaded."""
    from huggingface_hub import hf_hub_download

    encoder = f"the encoder {pin.name} at revision {pin.revision}"
    for name, expected in pin.checksums.items():
        try:
            # Given a commit, this asks the network only for a file that is not in the cache.
            file = Path(hf_hub_download(pin.name, name, revision=pin.revision))
        except Exception as error:  # the hub client's failures share no base class
            raise SagError(
                f"The run needs {encoder}, which is not on this machine and could not be "
                "downloaded. Check the connection to huggingface.co, or restore a backup."
            ) from error
        if checksum(file) != expected:
            raise SagError(
                f"The run needs {encoder}, whose {name} is damaged. Delete {file.resolve()}, "
                "and it is downloaded again."
            )
    return file.parent


def pins_without_copy(run_folder: Path) -> dict[Path, PinnedEncoder]:
    """Return the encoders that an undamaged run reads from the hub's cache, by naming folder."""
    return {
        file.parent: _read_pin(file)
        for file in sorted((run_folder / "common").rglob(_PIN_FILE))
        if not file.with_name(_COPY).is_dir()
    }


def copy_into_run(run_folder: Path, encoders: Path) -> None:
    """Give the run its own copy of each of its encoders that `encoders` holds, by revision."""
    for folder, pin in pins_without_copy(run_folder).items():
        if (encoders / pin.revision).is_dir():
            shutil.copytree(encoders / pin.revision, folder / _COPY)
            add_checksums(
                run_folder, {folder / _COPY / name: crc for name, crc in pin.checksums.items()}
            )


def _read_pin(file: Path) -> PinnedEncoder:
    try:
        return read_record(file, PinnedEncoder)
    except ValueError as error:
        raise SagError(f"A run's {_PIN_FILE} is damaged: it does not name an encoder.") from error
