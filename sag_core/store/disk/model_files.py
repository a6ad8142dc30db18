"""Checking that the files in a run's folder are all there and undamaged."""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from sag_core.errors import disk_cause
from sag_core.store.disk.folders import folder_size

_CHECKSUMS_FILE = "checksums.json"
_COMMON = "common"
_BYTES_AT_ONCE = 1 << 20


def write_checksums(folder: Path) -> None:
    """List the model files of a finished run with their CRC-32, for `find_damage`."""
    files = _files_in(folder.glob("*/"))
    checksums = {file.relative_to(folder).as_posix(): checksum(file) for file in files}
    (folder / _CHECKSUMS_FILE).write_text(json.dumps(checksums), "utf-8")


def add_checksums(folder: Path, checksums: Mapping[Path, int]) -> None:
    """List further files of a finished run with their CRC-32. A lost list stays lost."""
    with suppress(FileNotFoundError, ValueError):
        listed = json.loads((folder / _CHECKSUMS_FILE).read_text("utf-8"))
        listed |= {file.relative_to(folder).as_posix(): crc for file, crc in checksums.items()}
        (folder / _CHECKSUMS_FILE).write_text(json.dumps(listed), "utf-8")


def find_damage(folder: Path, models: Collection[int], stored_bytes: int = 0) -> str | None:
    """Return the first fault in these models' files, such as "model-0 is missing", or None.

    A run from before checksums were kept is checked by its files' formats, and against
    `stored_bytes`, the size that its folder had.
    """
    if not folder.is_dir():
        return "its model folder is missing"
    parts = [f"model-{model}" for model in models]
    for part in parts:
        if not (folder / part).is_dir():
            return f"{part} is missing"
    parts.append(_COMMON)
    expected = _expected_checksums(folder, parts)
    for file, crc in expected.items():
        if fault := _fault(file, crc):
            return f"{file.relative_to(folder).as_posix()} {fault}"
    has_checksums = any(crc is not None for crc in expected.values())
    if stored_bytes and not has_checksums and (lost := stored_bytes - folder_size(folder)) > 0:
        return f"{lost:,} bytes of its model files are missing"
    return None


def is_well_formed(folder: Path) -> bool:
    """Return whether every JSON and safetensors file under `folder` is whole."""
    return not any(_fault(file, None) for file in _files_in([folder]))


def _expected_checksums(folder: Path, parts: Collection[str]) -> dict[Path, int | None]:
    try:
        listed = json.loads((folder / _CHECKSUMS_FILE).read_text("utf-8"))
    except (OSError, ValueError):
        return dict.fromkeys(_files_in(folder / part for part in parts))
    return {folder / name: crc for name, crc in listed.items() if name.partition("/")[0] in parts}


def _files_in(folders: Iterable[Path]) -> list[Path]:
    paths = sorted(path for folder in folders for path in folder.rglob("*"))
    # Hidden files are a file manager's, or temporary.
    return [path for path in paths if path.is_file() and not path.name.startswith(".")]


def _fault(file: Path, crc: int | None) -> str | None:
    try:
        is_whole = _has_its_format(file) if crc is None else checksum(file) == crc
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({disk_cause(error) or error})"
    return None if is_whole else "is damaged"


def _has_its_format(file: Path) -> bool:
    try:
        if file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".safetensors":
            with safe_open(file, "numpy"):  # which checks the header against the file's length
                pass
    except (ValueError, SafetensorError):
        return False
    return True


def checksum(file: Path) -> int:
    """Return the file's CRC-32. It is read again only once it has changed."""
    status = file.stat()
    return _cached_checksum(file, status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@lru_cache(maxsize=1024)
def _cached_checksum(file: Path, *_version: int) -> int:
    crc = 0
    with file.open("rb") as stream:
        while block := stream.read(_BYTES_AT_ONCE):
            crc = zlib.crc32(block, crc)
    return crc
