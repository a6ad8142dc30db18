"""Cutting a text into sentences and clauses, by punctuation and without a parser."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sag_core.records import Language

Range = tuple[int, int]
"""A half-open range of code points."""

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Two characters of a script without spaces are about one word.
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_SENTENCE_END = re.compile(
    r"\n|[。！？；؛؟।]|;(?=\s)|[.!?][\"'”’)]?(?=\s)|(?<=[a-z]{3})\.(?=[A-Z][a-z])|(?=[●•○①-⑳])"
)
_NO_SENTENCE_END = re.compile(
    r"(?:\b[a-z]\.\s?[A-Z]|\b[a-z]|(?:^|\n\s*|[.:;]\s+)\d{1,2}"
    r"|\b(?i:etc|vs|approx|ca|cf|fig|dr|mrs?|bzw|usw|ggf|evtl|bspw|eg|inkl|vgl|sog))\.$"
)
_LONGEST_ABBREVIATION = 10
_BULLET = re.compile(
    r"(?:[\s●•○①-⑳,，、،。;:：]|[-*–.](?!\d)|[(（]?\d{1,2}[.)）、](?!\d)|\(?(?:[a-z]|[iv]{2,3})\))*"
)
_TRAILING = " \t\r\n\u3000,，、;；؛"
_COMMA = re.compile(r"[，、،]|,(?=\s)")
_CONJUNCTIONS = {
    "de": ("und|aber|denn|deshalb|daher", "weil"),
    "en": ("and so|and|but|so|while|whereas|since|therefore|thus", "because(?! of)|so(?! that)"),
    "es": ("y|pero|así que|por lo que|mientras que", "porque|ya que"),
    "fr": ("et|mais|donc|tandis que", "parce que|car"),
    "it": ("e|ma|quindi|mentre", "perché"),
    "nl": ("en|maar|dus|terwijl", "omdat|want"),
    "pt": ("e|mas|portanto|enquanto", "porque|pois"),
}
"""By language, the words that start a clause after a comma, and those that need no comma."""
_FEWEST_IN_A_CLAUSE = 3
_MOST_IN_A_CLAUSE = 24
_MOST_IN_A_SENTENCE = 40


def word_count(text: str) -> int:
    """About how many words the text has, in any script."""
    return len(_WORD.findall(text))


def word_ranges(text: str, within: Range) -> list[Range]:
    """Return the places of the words in this part of the text, as `word_count` counts them."""
    return [word.span() for word in _WORD.finditer(text, *within)]


def first_words(text: str, count: int) -> str:
    """The text up to the end of about its `count`-th word."""
    ends = [word.end() for word, _ in zip(_WORD.finditer(text), range(count), strict=False)]
    return text[: ends[-1]] if len(ends) == count else text


def plain(text: str) -> str:
    """Return the text in lower case, with single spaces and no final full stop."""
    return " ".join(text.lower().split()).rstrip(".。")


def sentence_ends(text: str) -> list[int]:
    """Return the offsets at which the text's sentences and lines end."""
    return [
        found.end()
        for found in _SENTENCE_END.finditer(text)
        if not _NO_SENTENCE_END.search(
            text, max(0, found.end() - _LONGEST_ABBREVIATION), found.end()
        )
    ]


def sentences(text: str) -> list[Range]:
    """Return the text's sentences and list entries, without bullets. A very long one is cut."""
    whole = _trimmed(text, (0, len(text)), sentence_ends(text))
    return [part for sentence in whole for part in _shortened(text, sentence, _MOST_IN_A_SENTENCE)]


def clauses(text: str, language: Language) -> list[Range]:
    """The text's sentences, cut at conjunctions such as "because", and long ones at commas."""
    return [part for sentence in sentences(text) for part in _clauses_of(text, sentence, language)]


def _clauses_of(text: str, sentence: Range, language: Language) -> Iterator[Range]:
    start, end = sentence
    if language in _CONJUNCTIONS:
        after_comma, anywhere = _CONJUNCTIONS[language]
        conjunction = re.compile(rf"(?:,\s+(?:{after_comma})|\s(?:{anywhere}))\s")
        while cuts := _possible_cuts(text, (start, end), conjunction):
            yield from _shortened(text, (start, cuts[0].start()), _MOST_IN_A_CLAUSE)
            start = cuts[0].end()
    yield from _shortened(text, (start, end), _MOST_IN_A_CLAUSE)


def _shortened(text: str, whole: Range, most: int) -> list[Range]:
    """The range, halved at commas until no part has more than `most` words.

    With no comma, only a part that is too long for a sentence is cut.
    """
    starts = [word.start() for word in _WORD.finditer(text, *whole)]
    if len(starts) <= most:
        return _trimmed(text, whole, [])
    middle = starts[len(starts) // 2]
    # Only commas near the middle, so that the halving takes few steps.
    near = (starts[max(0, len(starts) // 2 - most)], starts[: len(starts) // 2 + most][-1])
    commas = [found.start() for found in _possible_cuts(text, near, _COMMA)]
    if not commas and len(starts) <= _MOST_IN_A_SENTENCE:
        return _trimmed(text, whole, [])
    cut = min(commas, key=lambda comma: abs(comma - middle), default=middle)
    return [part for half in _trimmed(text, whole, [cut]) for part in _shortened(text, half, most)]


def _possible_cuts(text: str, within: Range, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    """The pattern's matches outside parentheses, with a clause's worth of words on each side."""
    start, end = within
    cuts = []
    for found in pattern.finditer(text, start, end):
        before, after = text[start : found.start()], text[found.end() : end]
        is_inside = sum(map(before.count, "(（")) > sum(map(before.count, ")）"))
        if not is_inside and min(word_count(before), word_count(after)) >= _FEWEST_IN_A_CLAUSE:
            cuts.append(found)
    return cuts


def _trimmed(text: str, whole: Range, cuts: Sequence[int]) -> list[Range]:
    """The ranges between the cuts that hold a letter or digit, without bullets and white space."""
    ranges = []
    for start, end in pairwise([whole[0], *cuts, whole[1]]):
        end = start + len(text[start:end].rstrip(_TRAILING))
        bullet = _BULLET.match(text, start, end)
        if bullet and bullet.end() < end:  # "5." alone is an answer, and no bullet
            start = bullet.end()
        if any(map(str.isalnum, text[start:end])):
            ranges.append((start, end))
    return ranges
