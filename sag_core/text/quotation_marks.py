"""Finding the passages of a text that stand in quotation marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

_DOUBLE = '"＂“”„‟'
_PAIRS = dict(zip("「『｢〝〈《«»‹❝", "」』｣〟〉》»«›❞", strict=True))
_PAIRED_MARK = re.compile(f"[{''.join({*_PAIRS, *_PAIRS.values()})}]")
_DOUBLE_MARKS = re.compile(f"[{_DOUBLE}]+")
_ANY_MARK = re.compile(rf"[{_DOUBLE}\n]|{_PAIRED_MARK.pattern}")

_LETTER = r"[0-9A-Za-zÀ-ɏ]"
_ELISION = r"(?:\d\ds|em|tis|twas|till?|cause|n|s)\b"
_UNSPACED = r"[\u3001-\u30ff\u3400-\u9fff，：（]"
_SINGLE_MARK = re.compile(
    rf"(?P<opens>(?:(?<![^\s(\[{{:=*_—–/{_DOUBLE}-])['’]|(?<='[,;])'|(?<!{_LETTER})‘)"
    rf"(?!{_ELISION})(?=[^\s.,;:!?)\]]|\.[.\d]))"
    rf"|(?P<either>(?<={_UNSPACED})')"
    rf"|(?<=\S)['’](?!{_LETTER})"
)
_BACKTICKS = re.compile(
    rf"(?<![`\w])(?:``(?P<tex>[^`\n]+?)''|`(?P<code>[^`\s][^`\n]*)`(?!`|{_LETTER}))", re.ASCII
)
_BLOCK_QUOTE = re.compile(r"^ {0,3}> +(?!\d)(\S(?:.*\S)?)", re.MULTILINE)
_DEEPEST = 3


@dataclass
class Quoted:
    """The range of a passage in quotation marks, without the marks."""

    start: int
    end: int
    lacks: Literal["opening", "closing"] | None = None
    """The mark that is missing. The range then runs as far as the passage possibly can."""
    inner: list["Quoted"] = field(default_factory=list)
    """The quoted passages inside it."""


def find_quoted(text: str) -> list[Quoted]:
    """The outermost quoted passages of the text, in order."""
    found = [*_double_quoted(text), *_pair_quoted(text), *_single_quoted(text)]
    found += _markdown_quoted(text)
    outermost: list[Quoted] = []
    around: list[Quoted] = []
    for quoted in sorted(found, key=lambda candidate: (candidate.start, -candidate.end)):
        while around and around[-1].end <= quoted.start:
            around.pop()
        if not around or (quoted.end <= around[-1].end and len(around) < _DEEPEST):
            (around[-1].inner if around else outermost).append(quoted)
            around.append(quoted)
    return outermost


def _double_quoted(text: str) -> Iterator[Quoted]:
    """Passages in straight or curly double marks. The characters around a mark tell its side."""
    starts: list[int] = []
    previous_end = 0
    for marks in _DOUBLE_MARKS.finditer(text):
        before, after = text[marks.start() - 1 : marks.start()], text[marks.end() : marks.end() + 1]
        is_after_gap = not before.strip() or before in "([{"
        is_before_gap = not after.strip() or after in ".,;:!?)]}"
        for at in range(*marks.span()):
            if is_after_gap != is_before_gap:
                opens = is_after_gap
            elif text[at] == "“":  # it closes a German quotation
                opens = not starts or text[starts[-1] - 1] != "„"
            else:
                opens = not starts
            if opens:
                starts.append(at + 1)
            elif starts:
                yield Quoted(starts.pop(), at)
            elif not before.isdigit():  # 5" is inches
                line_start = text.rfind("\n", previous_end, at) + 1
                yield Quoted(max(previous_end, line_start), at, "opening")
            previous_end = at + 1
    yield from (_unclosed(text, start) for start in starts)


def _pair_quoted(text: str) -> Iterator[Quoted]:
    """Passages in marks such as 「」 and «», whose two sides differ."""
    starts: list[int] = []
    for mark in _PAIRED_MARK.finditer(text):
        if starts and mark[0] == _PAIRS[text[starts[-1] - 1]]:
            yield Quoted(starts.pop(), mark.start())
        elif mark[0] in _PAIRS:
            starts.append(mark.end())
    yield from (_unclosed(text, start) for start in starts)


def _single_quoted(text: str) -> Iterator[Quoted]:
    """Passages in single marks. One that opens nothing, or is never closed, is an apostrophe.

    The mark of students' or 5' may close a passage or not. If no other mark closes it, the
    shortest and the longest reading are both given, one inside the other.
    """
    passages: list[tuple[int, list[int]]] = []
    is_open = False
    for mark in _SINGLE_MARK.finditer(text):
        if mark["opens"] or (mark["either"] and not is_open):
            passages.append((mark.end(), []))
            is_open = True
        elif is_open:
            start, ends = passages[-1]
            if is_open := text[mark.start() - 1] in "s0123456789":
                ends.append(mark.start())
            else:
                passages[-1] = (start, [mark.start()])
    for start, ends in passages:
        yield from (Quoted(start, end) for end in {*ends[:1], *ends[-1:]})


def _markdown_quoted(text: str) -> Iterator[Quoted]:
    """Passages in backticks, and the lines of block quotes that have no marks of their own."""
    for found in _BACKTICKS.finditer(text):
        yield Quoted(*found.span("tex" if found["tex"] else "code"))
    for found in _BLOCK_QUOTE.finditer(text):
        line = found[1]
        if not (_ANY_MARK.search(line) or _BACKTICKS.search(line) or any(_single_quoted(line))):
            yield Quoted(*found.span(1))


def _unclosed(text: str, start: int) -> Quoted:
    next_mark = _ANY_MARK.search(text, start)
    return Quoted(start, next_mark.start() if next_mark else len(text), "closing")
