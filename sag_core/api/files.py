"""Replacing files all at once, so that a failed or killed write leaves only the earlier ones."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from sag_core.config import read_config
from sag_core.store.disk.scratch import scratch_folder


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
