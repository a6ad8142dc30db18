"""Counts, scores, sizes and times as they are written in messages and tables."""

from collections.abc import Sequence
from datetime import datetime


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 answer" or "1,200 answers"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(lines: Sequence[str], most: int) -> list[str]:
    """Return the first `most` lines, and then one that counts the rest if there are more."""
    return [*lines[:most], f"… and {len(lines) - most:,} more."] if lines[most:] else list(lines)


def number(value: float | None) -> str:
    """Return a score written exactly, with no `.0`; empty when there is none."""
    return "" if value is None else repr(float(value) + 0.0).removesuffix(".0")


def duration(seconds: float) -> str:
    """Return a rounded time, such as "15 s", "12 min" or "2.5 h"."""
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def disk_size(size: float) -> str:
    """Return a number of bytes in MB or GB, and never less than 1 MB."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"


def shortened(text: str, longest: int) -> str:
    """Return the text on one line, cut with an ellipsis. Unlike textwrap, it needs no spaces."""
    line = " ".join(text.split())
    return line if len(line) <= longest else line[: longest - 1].rstrip() + "…"


def moment(seconds_since_1970: float) -> str:
    """Return a local date and time, such as 03 Mar 2026, 14:05."""
    return datetime.fromtimestamp(seconds_since_1970).strftime("%d %b %Y, %H:%M")
