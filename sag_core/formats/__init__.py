"""Files to records and back. docs/reference/data.md describes each format."""

from sag_core.formats.bundle import Bundle, Entry, Upload
from sag_core.formats.files.gathering import gather_files
from sag_core.formats.options import ReadOptions
from sag_core.formats.reading import read_files

__all__ = ["Bundle", "Entry", "ReadOptions", "Upload", "gather_files", "read_files"]
