"""ZIP archives, which workbooks are too, opened only if they unpack to a sensible size."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload

_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    EOFError,
    OSError,
    ValueError,
)


@contextmanager
def opened_archive(upload: Upload, megabytes: int, what: str) -> Iterator[zipfile.ZipFile]:
    """Open the upload as a ZIP archive, and turn any damage that shows into a SagError.

    It may unpack to `megabytes`. `what` names the expected kind, as in "a workbook".
    """
    try:
        with zipfile.ZipFile(io.BytesIO(upload.data)) as archive:
            members = archive.infolist()
            limits.check(len(members), limits.FILES_IN_AN_ARCHIVE, "it holds {} files")
            unpacked = ceil(sum(member.file_size for member in members) / 10**6)
            limits.check(unpacked, megabytes, "it unpacks to {} MB")
            yield archive
    except _DAMAGED as error:
        raise SagError(f"it cannot be opened as {what} ({error}).") from error
