"""From paths and ZIP archives to the files that are in them."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from sag_core.common import limits
from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.archives import opened_archive
from sag_core.formats.files.workbooks import WORKBOOK_SUFFIXES, is_workbook

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES, ".xml", ".ann", ".zip")


def suffix_of(name: str) -> str:
    """Return a file name's suffix in lower case, such as ".csv"."""
    return PurePath(name).suffix.lower()


def is_json(upload: Upload) -> bool:
    """Return whether the file is named as JSON or JSON Lines."""
    return suffix_of(upload.name) in JSON_SUFFIXES


def _importable(names: Collection[str]) -> list[str]:
    """Return the names that an import reads, without the files that macOS and an open Excel leave.

    A .txt counts only beside its .ann.
    """
    known = set(names)
    return [
        name
        for name in sorted(names)
        if not PurePath(name).name.startswith((".", "~$"))
        and (suffix_of(name) in SUFFIXES or (name.endswith(".txt") and f"{name[:-4]}.ann" in known))
    ]


def gather_files(paths: Iterable[str | Path]) -> list[Upload]:
    """Read the named files; and of a folder, the files directly in it and the XML at any depth."""
    files: list[str] = []
    try:
        for path in map(Path, paths):
            if not path.is_dir():
                files.append(str(path))
                if path.suffix == ".ann":
                    files.append(str(path.with_suffix(".txt")))
            elif inside := _importable(
                [str(f) for f in {*path.iterdir(), *path.rglob("*.xml")} if f.is_file()]
            ):
                files += inside
            else:
                raise InputError([f"{path}: the folder holds no table and no annotations."])
        uploads, size = [], 0
        for file in dict.fromkeys(files):
            uploads.append(_read(file))
            size += len(uploads[-1].data)
            if len(uploads) > 1 and size > limits.FILE_MEGABYTES * 10**6:
                cause = f"with it the files are over the limit of {limits.FILE_MEGABYTES} MB"
                raise InputError([f"{file}: {cause}."])
        return uploads
    except OSError as error:
        raise InputError([f"{error.filename}: {error.strerror}."]) from error


def _read(file: str) -> Upload:
    """Return the file, up to one byte past the limit, which is enough to refuse it.

    An XML file keeps its whole path, since its folders say which split it is.
    """
    with Path(file).open("rb") as opened:
        name = str(Path(file).resolve()) if suffix_of(file) == ".xml" else file
        return Upload(name, opened.read(limits.FILE_MEGABYTES * 10**6 + 1))


def legacy_encodings(uploads: Iterable[Upload], megabytes: int) -> list[str]:
    """Return the distinct encodings of text files that are not plainly Unicode, zipped or not."""
    found = []
    for upload in uploads:
        with suppress(SagError):  # reading it says why
            texts = (file for file in unpacked(upload, megabytes) if not is_workbook(file))
            found += [file.encoding for file in texts if not file.is_unicode]
    return list(dict.fromkeys(found))


def unpacked(upload: Upload, megabytes: int) -> list[Upload]:
    """Return an archive's files, in memory; any other file as it is."""
    if len(upload.data) > megabytes * 10**6:
        raise SagError(f"it is larger than the limit of {megabytes} MB.")
    if suffix_of(upload.name) != ".zip":
        return [upload]
    with opened_archive(upload, megabytes, "a ZIP archive") as archive:
        names = [name for name in _importable(archive.namelist()) if suffix_of(name) != ".zip"]
        if not names:
            raise SagError("the archive holds no table and no annotations.")
        # Workbooks inside would each unpack to the limit again.
        limits.check(
            sum(suffix_of(n) in WORKBOOK_SUFFIXES for n in names),
            megabytes,
            "it holds {} workbooks",
        )
        return [Upload(f"{upload.name}/{name}", archive.read(name)) for name in names]
