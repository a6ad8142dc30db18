"""Notes and progress bars, on standard error of a terminal or a notebook."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sag_core.progress import Epoch, Progress

_SECONDS_BETWEEN_LOG_LINES = 30
_SECONDS_BEFORE_A_BAR = 0.5
_is_command = ContextVar("is_command", default=False)


def print_notes(*notes: str) -> None:
    """Print each note on a line of standard error, where it cannot mix with results."""
    for note in notes:
        print(note, file=sys.stderr)


@contextmanager
def as_command() -> Iterator[None]:
    """Make `option_text` write options for a command line within the block."""
    token = _is_command.set(True)
    try:
        yield
    finally:
        _is_command.reset(token)


def option_text(name: str, value: str | None = None) -> str:
    """Return an option as its user would type it: `--new-students`, or `new_students=True`."""
    if _is_command.get():
        flag = f"--{name.replace('_', '-')}"
        return flag if value is None else f"{flag} {value}"
    return f"{name}=True" if value is None else f'{name}="{value}"'


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a `Progress` that draws a bar in a terminal or Jupyter, or writes a few log lines."""
    from tqdm import tqdm  # the plain one, which needs no widgets in Jupyter

    from sag_core.config import limit_thread_spinning

    limit_thread_spinning()
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    bar = tqdm(
        total=1.0,
        bar_format="{percentage:3.0f}%|{bar:30}| {elapsed} {desc}",
        delay=_SECONDS_BEFORE_A_BAR,
        miniters=0,
        leave=False,
        disable=not is_watched,
    )
    logged = time.monotonic()

    def step(fraction: float, message: str) -> None:
        nonlocal logged
        if is_watched:
            bar.set_description_str(message, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)
        elif time.monotonic() - logged > _SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            print_notes(f"{fraction:.0%} {message}")

    def epoch(point: Epoch) -> None:
        qwk = "undefined" if point.dev_qwk is None else f"{point.dev_qwk:.3f}"
        series = f"{point.series}, " if point.series else ""
        tqdm.write(f"{series}epoch {point.number}: dev QWK {qwk}", file=sys.stderr)

    with bar:
        yield Progress(step, epoch)
