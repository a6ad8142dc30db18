"""Notes and progress bars, on standard error of a terminal or a notebook."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape

from sag_core.progress import Epoch, Progress

_SECONDS_BETWEEN_LOG_LINES = 30
_SECONDS_BEFORE_A_BAR = 0.5
_is_command = ContextVar("is_command", default=False)

# Hugging Face's libraries would print this in a notebook, although their bars are switched off.
warnings.filterwarnings("ignore", "IProgress not found")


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
    """Give a `Progress` that draws a bar in a terminal or a notebook, or writes a few log lines."""
    from sag_core.config import limit_thread_spinning

    limit_thread_spinning()
    with _notebook_bar() if "ipykernel" in sys.modules else _terminal_bar() as progress:
        yield progress


def _epoch_text(point: Epoch) -> str:
    qwk = "undefined" if point.dev_qwk is None else f"{point.dev_qwk:.3f}"
    series = f"{point.series}, " if point.series else ""
    return f"{series}epoch {point.number}: dev QWK {qwk}"


@contextmanager
def _terminal_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    is_watched = sys.stderr.isatty()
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

    with bar:
        yield Progress(step, lambda point: tqdm.write(_epoch_text(point), file=sys.stderr))


@contextmanager
def _notebook_bar() -> Iterator[Progress]:
    """Give a bar that is one output, redrawn in place. Unlike tqdm's, it needs no widgets."""
    from IPython.display import DisplayHandle

    output, start = DisplayHandle(), time.monotonic()
    drawn_at, last_epoch = start, ""

    def draw(fraction: float, *notes: str) -> None:
        nonlocal drawn_at
        minutes, seconds = divmod(round(time.monotonic() - start), 60)
        text = " · ".join(filter(None, [f"{minutes}:{seconds:02}", *notes]))
        html = f'<progress value="{fraction:.3f}"></progress> <small>{escape(text)}</small>'
        forms = {"text/html": html, "text/plain": f"{fraction:.0%} {text}"}
        output.display(forms, raw=True, update=drawn_at != start)
        drawn_at = time.monotonic()

    def step(fraction: float, message: str) -> None:
        if time.monotonic() - drawn_at > _SECONDS_BEFORE_A_BAR:
            draw(fraction, message, last_epoch)

    def epoch(point: Epoch) -> None:
        nonlocal last_epoch
        last_epoch = _epoch_text(point)

    yield Progress(step, epoch)
    if drawn_at != start:
        draw(1, "done", last_epoch)
