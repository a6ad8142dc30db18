"""The two ways in which matchers read a text: as written, and with its numbers as values.

A keyphrase with a number is compared by value. Any other is compared as written, so that "hours"
is still found in "3 hours".
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from sag_core.records import Language, RubricRow
from sag_core.rubric.folded import FoldedPassage
from sag_core.rubric.syntax import Wording, excluded_phrases, wordings
from sag_core.text import Passage, Word, rules_of, split_text
from sag_core.text.contractions import join_contractions
from sag_core.text.normalize import fold
from sag_core.text.quantities import Quantity, find_quantities

# Signs alone would pass for punctuation. Degrees share a word, since 100度 may mean 100 °C.
_UNIT_WORDS = {"%": "pct", "°": "deg", "°C": "deg", "°F": "deg"} | dict.fromkeys("$€£¥", "money")
_DASHES = frozenset("−–‐‒~〜～")

Offsets = tuple[int, int]


@dataclass(frozen=True)
class Reading:
    """A passage for a matcher to search, with its words' offsets in the original text."""

    passage: Passage
    sources: tuple[Offsets, ...]
    """For each word, the whole words of the original text that it stands for."""
    by_value: bool = False
    quantities: Mapping[int, Quantity] = field(default_factory=dict)
    """The passage's numbers, by their position among the words."""

    @cached_property
    def folded(self) -> FoldedPassage:
        return FoldedPassage.of(self.passage)

    def offsets(self, first: int, last: int) -> Offsets:
        """Return where the words from `first` to `last` stand in the original text."""
        return self.sources[first][0], self.sources[last][1]


class Readings:
    """Both readings of one text, each made when it is first needed."""

    def __init__(self, passage: Passage) -> None:
        self.passage = join_contractions(passage)

    @cached_property
    def as_written(self) -> Reading:
        """The text with its numbers as they were typed."""
        return Reading(self.passage, tuple((word.start, word.end) for word in self.passage.words))

    @cached_property
    def with_values(self) -> Reading:
        """The text with each number and unit in its one standard spelling."""
        return _read_values(self.passage)

    def get(self, by_value: bool) -> Reading:
        return self.with_values if by_value else self.as_written

    def excluded_words(self, row: RubricRow, by_value: bool) -> frozenset[int]:
        """Return the positions, in one reading, of the words that no match of this row may hold."""
        barred: set[int] = set()
        for phrase in excluded_phrases(row.exclude):
            excluded = read_phrase(phrase, self.passage.language)
            reading = self.get(bool(excluded.with_values.quantities))
            # So that excluding "not condense" also excludes "not condensed".
            for words in reading.folded.occurrences(
                excluded.get(reading.by_value).folded.text, inflected=True
            ):
                barred.update(range(*reading.offsets(words[0], words[-1])))
        sources = self.get(by_value).sources if barred else ()
        return frozenset(at for at, (start, _) in enumerate(sources) if start in barred)


@lru_cache(maxsize=8192)
def read_phrase(phrase: str, language: Language) -> Readings:
    """Return the readings of a keyphrase's wording."""
    return Readings(split_text(phrase, language))


@lru_cache(maxsize=4096)
def wordings_to_read(keyphrase: str, language: Language, by_value: bool) -> tuple[Wording, ...]:
    """Return the wordings that are compared by value, or else the others."""
    return tuple(
        wording
        for wording in wordings(keyphrase)
        if _has_a_number(wording.required, language) == by_value
    )


def is_name_with_digits(word: Word) -> bool:
    """Return whether the word is one such as H2O, B12 or x²."""
    return word.lemma[:1].isalpha() and any(map(str.isdigit, word.lemma))


def _has_a_number(phrase: str, language: Language) -> bool:
    reading = read_phrase(phrase, language).with_values
    return bool(reading.quantities) or any(map(is_name_with_digits, reading.passage.words))


def _read_values(passage: Passage) -> Reading:
    """Turn each number into one word, in its value's one spelling, and its unit into another."""
    text: list[str] = []
    words: list[Word] = []
    sources: list[Offsets] = []
    quantities: dict[int, Quantity] = {}
    length = previous_end = 0
    for word, quantity in _words_by_value(passage):
        gap = passage.text[previous_end : word.start]
        if len(words) - 1 in quantities and not word.is_punctuation:
            gap = gap or " "
        start = length + len(gap)
        length, previous_end = start + len(word.text), word.end
        text += [gap, word.text]
        if quantity:
            quantities[len(words)] = quantity
        words.append(word._replace(start=start, end=length))
        whole = passage.overlapping(word.start, word.end)
        sources.append((passage.words[whole[0]].start, passage.words[whole[-1]].end))
    rewritten = Passage("".join(text), passage.language, tuple(words))
    return Reading(rewritten, tuple(sources), True, quantities)


def _words_by_value(passage: Passage) -> Iterator[tuple[Word, Quantity | None]]:
    """Yield words at their original offsets, but with the text that they are read as."""
    noun = rules_of(passage.language).noun_tag
    position = 0
    for quantity in find_quantities(passage):
        yield from ((word, None) for word in _words_between(passage, position, quantity.start))
        start, middle, position = quantity.start, quantity.unit_start, quantity.end
        yield Word(start, middle, quantity.value, quantity.value, False, noun), quantity
        if quantity.unit:
            unit = _UNIT_WORDS.get(quantity.unit, quantity.unit)
            # A currency sign stands before its number, and then takes the number's place.
            first = middle if middle < position else start
            yield Word(first, position, unit, fold(unit), False, noun), None
    yield from ((word, None) for word in _words_between(passage, position, len(passage.text)))


def _words_between(passage: Passage, start: int, end: int) -> Iterator[Word]:
    """Yield the words of this range, cut at its edges, with one spelling of dashes and powers."""
    words: list[Word] = []
    for position in passage.overlapping(start, end) if start < end else ():
        word = passage.words[position]
        if word.start < start or word.end > end:
            first, last = max(start, word.start), min(end, word.end)
            piece = passage.text[first:last]
            word = word._replace(start=first, end=last, text=piece, lemma=fold(piece))
        if word.text in _DASHES:
            word = word._replace(text="-", lemma="-")
        if words and words[-1].end == word.start and _continues_a_name(words[-1], word):
            joined = fold(words[-1].text + word.text)
            word = words.pop()._replace(end=word.end, text=joined, is_stop=False)
            word = word._replace(lemma=joined.replace("^", ""))
        words.append(word)
    for word in words:
        yield word._replace(text=word.lemma) if is_name_with_digits(word) else word


def _continues_a_name(before: Word, word: Word) -> bool:
    """Return the splitter cuts x^2 into three words, and H2O too in Japanese."""
    name, more = fold(before.text), fold(word.text)
    if not (name.isascii() and name[0].isalpha() and more.isascii()):
        return False
    return more == "^" or more.isdigit() or (more.isalnum() and name[-1].isdigit())
