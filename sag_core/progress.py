"""How slow work tells a terminal or a page where it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Epoch:
    """One point of a dev curve."""

    number: int
    dev_qwk: float | None
    dev_error: float
    """Root mean squared error, in score points."""
    series: str = ""


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Progress:
    step: Callable[[float, str], None] = lambda fraction, message: None
    epoch: Callable[[Epoch], None] = lambda epoch: None
    open_parts: Callable[[int], None] = lambda count: None
    """Told how many models are left that another worker could take."""

    def part(self, start: float, end: float, label: str = "") -> "Progress":
        """Return the progress of a step that takes from `start` to `end` of this one."""
        return Progress(
            lambda fraction, message: self.step(
                start + fraction * (end - start), _joined(label, message)
            ),
            lambda epoch: self.epoch(replace(epoch, series=_joined(label, epoch.series))),
        )

    def nth(self, index: int, count: int, label: str = "") -> "Progress":
        """Return the progress of the step at `index` among `count` equally long ones."""
        return self.part(index / count, (index + 1) / count, label)


SILENT = Progress()
