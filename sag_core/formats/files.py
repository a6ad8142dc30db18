"""From paths and ZIP archives to the files that are in them."""

import io
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath

from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.sheets import WORKBOOK_SUFFIXES

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES, ".ann", ".zip")
_MOST_UNPACKED_BYTES = 500_000_000


def suffix_of(name: str) -> str:
    return PurePath(name).suffix.lower()


def _importable(names: Collection[str]) -> list[str]:
    """Without what macOS and an open Excel leave behind. A .txt counts only beside its .ann."""
    known = set(names)
    return [
        name
        for name in sorted(names)
        if not PurePath(name).name.startswith((".", "~$"))
        and (suffix_of(name) in SUFFIXES or (name.endswith(".txt") and f"{name[:-4]}.ann" in known))
    ]


def gather_files(paths: Iterable[str | Path]) -> list[Upload]:
    """The named files, and the tables and annotations that lie directly in the named folders."""
    files: list[str] = []
    try:
        for path in map(Path, paths):
            if not path.is_dir():
                files += [str(path), *[str(path.with_suffix(".txt"))] * (path.suffix == ".ann")]
            elif inside := _importable([str(file) for file in path.iterdir() if file.is_file()]):
                files += inside
            else:
                raise InputError([f"{path}: the folder holds no table and no annotations."])
        return [Upload(file, Path(file).read_bytes()) for file in dict.fromkeys(files)]
    except OSError as error:
        raise InputError([f"{error.filename}: {error.strerror}."]) from error


def unpacked(upload: Upload) -> list[Upload]:
    """An archive's files, in memory; any other file as it is."""
    if suffix_of(upload.name) != ".zip":
        return [upload]
    try:
        with zipfile.ZipFile(io.BytesIO(upload.data)) as archive:
            names = [name for name in _importable(archive.namelist()) if suffix_of(name) != ".zip"]
            if sum(archive.getinfo(name).file_size for name in names) > _MOST_UNPACKED_BYTES:
                raise SagError(f"it unpacks to over {_MOST_UNPACKED_BYTES // 10**6} MB.")
            if not names:
                raise SagError("the archive holds no table and no annotations.")
            return [Upload(f"{upload.name}/{name}", archive.read(name)) for name in names]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise SagError(f"it cannot be opened as a ZIP archive ({error}).") from error
