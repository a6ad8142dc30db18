"""From another tool's marks to spans of a stored text. A span that might be shifted is refused."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import lru_cache

from sag_core.errors import SagError
from sag_core.formats.markup import Mark, Markup, Unit
from sag_core.formats.tools.offset_units import code_points, disputed_readings, range_in
from sag_core.records import Polarity, Span
from sag_core.text.normalize import fold
from sag_core.wording import shortened

IGNORE, PLAIN = "ignore", "none"
LABEL_MEANINGS = ("positive", "negative", PLAIN, IGNORE)
"""Any other meaning of a label is the name of a rubric item."""
_POLARITIES: dict[str, Polarity] = {
    **dict.fromkeys(["positive", "pos", "+", "correct", "good", "加点"], "positive"),
    **dict.fromkeys(["negative", "neg", "-", "incorrect", "wrong", "bad", "減点"], "negative"),
}
_LINE_END = re.compile(r"\r\n|\r|\n")
_SPACES = re.compile(r"(?:\\n|\s)+")
_CHARACTER = re.compile(r"\r\n|.", re.DOTALL)


def comparable(text: str) -> str:
    """Return the text trimmed and with one kind of line end, as those are all that tools change."""
    return _LINE_END.sub("\n", text).strip()


def guess_meaning(label: str) -> str:
    """Return the polarity that a label names, or else the label as an item, to lose nothing."""
    return _POLARITIES.get(fold(label).strip(), label)


def spans_of(markup: Markup, stored: str, meanings: Mapping[str, str]) -> tuple[Span, ...]:
    """Return the markup's marks as spans of the answer's `stored` text.

    That is `comparable` to the markup's own text, if it has one. `meanings` explains its labels.
    """
    if markup.fault:
        raise SagError(markup.fault)
    theirs = stored if markup.text is None else markup.text
    spans = []
    for mark, (start, end) in zip(markup.marks, _ranges(markup, theirs), strict=True):
        label_meanings = [meanings.get(label) or guess_meaning(label) for label in mark.labels]
        start, end = (_convert_offset(offset, theirs, stored) for offset in (start, end))
        if IGNORE not in label_meanings and start < end:
            polarity = next(
                (_POLARITIES[m] for m in label_meanings if m in LABEL_MEANINGS[:2]), None
            )
            items: Sequence[str | None] = [m for m in label_meanings if m not in LABEL_MEANINGS]
            spans += [Span(start, end, polarity, item) for item in items or [None]]
    return tuple(dict.fromkeys(spans))


def _ranges(markup: Markup, text: str) -> list[tuple[int, int]]:
    """Return the marks' offsets in code points, read in the first unit in which every mark fits.

    Marks with no quote are refused if the units disagree on them.
    """
    if disputed_readings(markup, text):
        raise SagError(
            f"its offsets may count {' or '.join(markup.units)}, which differ in this text, so its "
            "spans could be shifted. Say which (--offsets)."
        )
    failures = []
    for unit in markup.units:
        try:
            return [_range(mark, text, unit) for mark in markup.marks]
        except SagError as failure:
            failures.append(failure)
    raise failures[0]


def _range(mark: Mark, text: str, unit: Unit) -> tuple[int, int]:
    if mark.start is None or mark.end is None:
        return find_quote(mark.quote or "", text)
    if not (found := range_in(mark, text, unit)):
        length = len(code_points(text, unit)) - 1
        raise SagError(
            f"the span {mark.start} to {mark.end} is empty, lies outside the text or splits a "
            f"character; the text has {length} {unit.replace('-16', '-16 units')}."
        )
    start, end = found
    if mark.quote is not None and not same_quote(mark.quote, text[start:end]):
        raise SagError(
            f"the span {mark.start} to {mark.end} holds “{shortened(text[start:end], 40)}”, but "
            f"the file quotes “{shortened(mark.quote, 40)}”."
        )
    return start, end


def same_quote(quote: str, marked: str) -> bool:
    """Whether the two differ only in white space. Label Studio writes a CR or LF as \\n."""
    return _SPACES.sub(" ", quote) == _SPACES.sub(" ", marked)


def find_quote(quote: str, text: str) -> tuple[int, int]:
    """Return the quote's range in the text. Raises SagError unless it stands there just once."""
    if not quote.strip():
        raise SagError("a span quotes nothing but white space.")
    pattern = r"\s+".join(map(re.escape, quote.split()))
    found = [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]
    if not found:
        raise SagError(f"“{shortened(quote, 40)}” is not in the answer.")
    if len(found) > 1:
        raise SagError(
            f"“{shortened(quote, 40)}” stands {len(found)} times in the answer, so it is "
            "ambiguous. Quote more, or give start and end."
        )
    return found[0]


def _convert_offset(offset: int, theirs: str, ours: str) -> int:
    """Return an offset in `theirs` as one in `ours`, which differs in line ends and trimming."""
    if theirs == ours:
        return offset
    starts = _character_starts(theirs)
    return _character_starts(ours)[bisect_left(starts, offset, hi=len(starts) - 1)]


@lru_cache(maxsize=2)
def _character_starts(text: str) -> list[int]:
    """Return where each character of the trimmed text starts, and where it ends. CRLF is one."""
    lead, core = len(text) - len(text.lstrip()), text.strip()
    return [*(lead + match.start() for match in _CHARACTER.finditer(core)), lead + len(core)]
