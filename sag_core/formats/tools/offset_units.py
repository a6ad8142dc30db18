"""What another tool's offsets count, where its file neither says so nor quotes the marked text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

import regex

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.doubts import Doubt
from sag_core.formats.markup import Mark, Markup, Unit
from sag_core.wording import shortened

Range = tuple[int, int]
Readings = dict[Unit, Range | None]
"""A mark's range in code points under each unit; None where it cannot be meant."""

UNIT_OPTIONS: dict[str, Unit] = {
    "code-points": "code points",
    "utf-16": "UTF-16",
    "graphemes": "graphemes",
}
"""The values of `--offsets`."""
_WORD_CHARACTER = regex.compile(r"\w")
_GRAPHEME = regex.compile(r"\X")
_CONSONANT = regex.compile(r"\p{InCB=Consonant}")
_JOINING = regex.compile(r"[^\p{GCB=Other}\p{GCB=LF}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}]")
"""A character that can share a grapheme with its neighbour."""
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_MOST_DISSENT = 0.1


def unit_named(option: str) -> Unit:
    """Return the unit for a value of `--offsets`. Raises a SagError for any other."""
    if option.lower() not in UNIT_OPTIONS:
        raise SagError(f"offsets is “{option}”; it must be one of {', '.join(UNIT_OPTIONS)}.")
    return UNIT_OPTIONS[option.lower()]


@lru_cache(maxsize=8)
def code_points(text: str, unit: Unit) -> Sequence[int | None]:
    """Return each offset in `unit` as one in code points; None where it splits a character."""
    if unit == "graphemes" and _JOINING.search(text):
        # doccano counts by an older rule, which does not join the consonants of Indic scripts.
        starts = {*accumulate(map(len, _GRAPHEME.findall(text)), initial=0)}
        return sorted(starts.union(match.start() for match in _CONSONANT.finditer(text)))
    if unit == "UTF-16" and not text.isascii():
        points: list[int | None] = []
        done = 0
        for match in _TWO_UNITS.finditer(text):
            points += [*range(done, match.end()), None]
            done = match.end()
        return [*points, *range(done, len(text) + 1)]
    return range(len(text) + 1)


def range_in(mark: Mark, text: str, unit: Unit) -> Range | None:
    """Return the mark's range in code points; None if empty, too long or within a character."""
    points = code_points(text, unit)
    if mark.start is None or mark.end is None or not 0 <= mark.start < mark.end < len(points):
        return None
    start, end = points[mark.start], points[mark.end]
    return None if start is None or end is None else (start, end)


def disputed_readings(markup: Markup, text: str) -> list[Readings]:
    """Return the readings of each unquoted mark whose words depend on which unit is meant."""
    if len(markup.units) == 1 or (text.isascii() and "\r\n" not in text):
        return []
    readings = (
        {unit: range_in(mark, text, unit) for unit in markup.units}
        for mark in markup.marks
        if mark.quote is None
    )
    return [reading for reading in readings if len(set(reading.values())) > 1]


def with_one_unit(
    entries: Sequence[Entry[Markup]], stated: Unit | None, file: str, bundle: Bundle
) -> list[Entry[Markup]]:
    """Return one file's markups, in the unit that the user stated or that its spans show.

    If there is none, a doubt is added to the bundle, and the disputed markups will be refused.
    """
    texts = ((entry.record, entry.record.text or "") for entry in entries)
    disputed = [
        (text, readings)
        for markup, text in texts
        if len(text) <= limits.ANSWER_LENGTH
        for readings in disputed_readings(markup, text)
    ]
    if not disputed:
        return list(entries)
    unit = stated or _evident_unit(disputed)
    if not unit:
        bundle.doubts.append(_doubt(file, *disputed[0]))
        return list(entries)
    if not stated:
        bundle.notes.append(
            f"{file}: its offsets are read as {unit}, since only then do they mark whole words."
        )
    return [replace(entry, record=replace(entry.record, units=(unit,))) for entry in entries]


def _evident_unit(disputed: Sequence[tuple[str, Readings]]) -> Unit | None:
    """Return the unit in which the marks are whole words, if every other plainly fails at it."""
    units = dict.fromkeys(unit for _, readings in disputed for unit in readings)
    fitting = {
        unit: {
            n
            for n, (text, reading) in enumerate(disputed)
            if _is_whole_words(text, reading.get(unit))
        }
        for unit in units
    }
    best = max(units, key=lambda unit: len(fitting[unit]))
    if 2 * len(fitting[best]) <= len(disputed):
        return None
    for other in units:
        differing = {
            n for n, (_, reading) in enumerate(disputed) if reading.get(other) != reading.get(best)
        }
        support = len(fitting[best] - fitting[other])
        dissent = len(fitting[other] - fitting[best])
        if differing and (not support or dissent > _MOST_DISSENT * support):
            return None
    return best


def _is_whole_words(text: str, marked: Range | None) -> bool:
    if not marked:
        return False
    start, end = marked

    def is_inside_a_word(offset: int) -> bool:
        return 0 < offset < len(text) and all(
            map(_WORD_CHARACTER.match, text[offset - 1 : offset + 1])
        )

    is_trimmed = not (text[start].isspace() or text[end - 1].isspace())
    return is_trimmed and not is_inside_a_word(start) and not is_inside_a_word(end)


def _doubt(file: str, text: str, readings: Readings) -> Doubt:
    options = {unit: option for option, unit in UNIT_OPTIONS.items()}
    marked = {
        unit: f"“{shortened(text[slice(*reading)], 30)}”" if reading else "nothing"
        for unit, reading in readings.items()
    }
    return Doubt(
        f"{file} does not say what its offsets count. Which words were marked in "
        f"“{shortened(text, 80)}”?",
        {f"{words} ({unit})": {"offsets": unit} for unit, words in marked.items()},
        "Give " + ", or ".join(f"--offsets {options[u]} for {w}" for u, w in marked.items()) + ".",
        stops_import=False,
    )
