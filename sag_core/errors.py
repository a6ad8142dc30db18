"""Errors whose message is written for the user."""

from collections.abc import Sequence

_PROBLEMS_SHOWN = 12


class SagError(Exception):
    """Something the user can put right. Commands and pages show it with no traceback."""


class InputError(SagError):
    """Problems in imported files, each naming the file, the row and the cause."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = tuple(problems)
        lines = list(self.problems[:_PROBLEMS_SHOWN])
        if hidden := len(self.problems) - len(lines):
            lines.append(f"… and {hidden:,} more.")
        super().__init__("\n".join(lines))


class UnmatchedError(InputError):
    """Annotations that fit no answer. The rest of the import could be saved without them."""


class DownloadError(SagError):
    """A pretrained model is neither on this machine nor downloadable."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"The model {model} could not be downloaded. Check its name and the connection to "
            "huggingface.co, or give a folder that holds it."
        )


class QuotaError(SagError):
    """A demo's visitor, or all of them together, would use more than their share."""


class ReadOnlyError(SagError):
    """A demo's visitor would change what its operator prepared."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"“{name}” is prepared for every visitor and cannot be changed. You can annotate its "
            "answers, or upload a data set of your own."
        )
