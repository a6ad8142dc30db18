"""Errors whose message is written for the user."""

import errno
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sag_core.wording import first_few

_PROBLEMS_SHOWN = 12
DISK_CAUSES = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EFBIG: "the file is too large for this system's limit on a file's size",
    errno.EROFS: "the disk is read-only",
    errno.EACCES: "permission denied; the file or its folder is read-only or another user's",
    errno.EPERM: "permission denied; the file or its folder is read-only or another user's",
    errno.EIO: "the disk reported an input/output error",
}


class SagError(Exception):
    """An error that the user can put right. Commands and pages show it with no traceback."""


class InputError(SagError):
    """Problems in imported files, each naming the file, the row and the cause."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(first_few(self.problems, _PROBLEMS_SHOWN)))


class UnmatchedError(InputError):
    """Annotations that fit no answer. The rest of the import could be saved without them."""


class ConflictError(SagError):
    """Someone else, or another tab, changed a write's target first. Nothing was written."""


class DownloadError(SagError):
    """A pretrained model is neither on this machine nor downloadable."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"The model {model} could not be downloaded. Check its name and the connection to "
            "huggingface.co, or give a folder that holds it."
        )


class NoScoreError(SagError):
    """A result needs a score that the grader did not give. Asking again may bring it."""

    def __init__(self, message: str, reason: str = "") -> None:
        self.reason = reason
        super().__init__(message)


class QuotaError(SagError):
    """A demo's visitor, or all of them together, would go over a quota."""


class ReadOnlyError(SagError):
    """Someone tried to change a data set or a run that `is_read_only` for them."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"“{name}” is shared with every visitor and cannot be changed. You can annotate its "
            "answers, or upload a data set of your own."
        )


class DiskError(SagError):
    """A file or the database cannot be used for now. The same call may work once that is fixed."""


@contextmanager
def disk_errors(failure: str | None = None) -> Iterator[None]:
    """Raise the block's file errors as a `DiskError` that reads "`failure`: the cause."

    By default, the file's name stands before the cause.
    """
    try:
        yield
    except (SagError, BrokenPipeError):  # a reader such as `head` may stop when it likes
        raise
    except Exception as error:
        cause = disk_cause(error)
        if cause is None and isinstance(error, OSError):
            cause = error.strerror
        if cause is None:
            raise
        subject = failure or getattr(error, "filename", None) or "A file could not be used"
        raise DiskError(f"{subject}: {cause}.") from error


def disk_cause(error: BaseException) -> str | None:
    """Return the full, read-only or failing disk behind `error` in plain words, or else None."""
    if isinstance(error, OSError) and error.errno is not None:
        return DISK_CAUSES.get(error.errno)
    # safetensors and tokenizers are written in Rust, and give the number only in their message.
    if number := re.search(r"\(os error (\d+)\)", str(error)):
        return DISK_CAUSES.get(int(number[1]))
    return None
