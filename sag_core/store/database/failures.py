"""The database's errors that a user can put right, in plain words."""

import errno
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from sag_core.errors import DISK_CAUSES

_FEWEST_FREE_BYTES = 64 * 1024
"""With less, SQLite cannot make the files that it keeps beside a database."""
_SQLITE_CAUSES = {
    sqlite3.SQLITE_FULL: DISK_CAUSES[errno.ENOSPC],
    sqlite3.SQLITE_READONLY: "it is read-only",
    sqlite3.SQLITE_CANTOPEN: "its database cannot be opened; it may be read-only or another user's",
    sqlite3.SQLITE_IOERR: "the disk failed, or a file reached its quota or size limit",
    sqlite3.SQLITE_CORRUPT: "its database is damaged",
    sqlite3.SQLITE_NOTADB: "its database is damaged",
    sqlite3.SQLITE_BUSY: "another program keeps its database locked",
}
_SQLITE_CODES_OF_A_FULL_DISK = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
)
_POSTGRES_CAUSES = {
    "53100": DISK_CAUSES[errno.ENOSPC],
    "25006": "it is read-only",
    "42501": "its user lacks the permission",
    "58030": DISK_CAUSES[errno.EIO],
    "XX001": "it is damaged",
}


def database_cause(error: BaseException, folder: Path | None) -> str | None:
    """Return the cause of a driver's error if it is the disk's, or None. `folder` is SQLite's."""
    code = sqlite_code(error)
    if code is None:
        return _POSTGRES_CAUSES.get(getattr(error, "sqlstate", ""))
    if code in _SQLITE_CODES_OF_A_FULL_DISK and folder and is_disk_full(folder):
        return DISK_CAUSES[errno.ENOSPC]
    return _SQLITE_CAUSES.get(code)


def sqlite_code(error: BaseException) -> int | None:
    """Return SQLite's primary result code, which is the low byte of the extended one."""
    code: int | None = getattr(error, "sqlite_errorcode", None)
    return None if code is None else code & 0xFF


def is_disk_full(folder: Path) -> bool:
    """Return whether the folder's disk has too little room for SQLite; False if unknown."""
    with suppress(OSError):
        return shutil.disk_usage(folder).free < _FEWEST_FREE_BYTES
    return False
