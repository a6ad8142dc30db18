"""Replacing files all at once, so that a failed or killed write leaves only the earlier ones."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from sag_core.config import read_config
from sag_core.errors import disk_errors
from sag_core.store.disk.scratch import scratch_folder


def save_files(folder: Path, contents: Mapping[str, bytes]) -> list[Path]:
    """Write these files, by name, into `folder`, which is made if it is new. Return their paths."""
    with disk_errors(f"{folder} could not be written"):
        folder.mkdir(parents=True, exist_ok=True)
        replace_files(folder, contents)
    return [folder / name for name in contents]


def replace_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write these files, by name, and move them into `folder` once all of them are complete."""
    with scratch_folder(folder, read_config().home.expanduser()) as scratch:
        for name, content in contents.items():
            with (scratch / name).open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if (folder / name).exists():
                (folder / name).open("ab").close()  # a write-protected file is refused
                shutil.copymode(folder / name, scratch / name)
        for name in contents:
            (scratch / name).replace(folder / name)
