"""Taking students' names out of a text before it is sent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from sag_core.formats.people.name_columns import holds_names, student_number
from sag_core.formats.people.name_hashes import (
    LONGEST_RUN,
    SPACED_WORD,
    UNSPACED,
    UNSPACED_RUN,
    NameHashes,
    word_pair,
)
from sag_core.records import Answer, Question
from sag_core.text.languages import ENGLISH
from sag_core.text.misspelling import is_real_word
from sag_core.text.normalize import Normalized, fold, normalize

NAME_MASK, EMAIL_MASK = "[name]", "[e-mail]"
_EMAIL = re.compile(r"[A-Za-z0-9._%+'-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})+")
_CAPITALISED = r"[A-ZÀ-ÞŁŚŻ][\w'’-]*(?: [A-ZÀ-ÞŁŚŻ][\w'’-]+){0,2}"
_INTRODUCTION = re.compile(
    rf"(?i:\bmy name is) ({_CAPITALISED})"
    rf"|(?i:\b(?:regards|sincerely),|\bsigned[,:])\s{{1,4}}({_CAPITALISED})"
    r"|(?:私|僕|わたし|ぼく)の名前は([^、。]{1,12}?)(?=です|と(?:いい|言い|申し)ます)"
)
_SIGNATURE = re.compile(
    r"(?:[.!?\n~(—–]|\s-|thanks,?|regards,?)[\s~-]{0,4}(?:by |from )?(\w+)\W{0,8}\Z"
    r"|\A\W{0,8}(?:name: ?)?(\w+) ?(?:[:\n—–]|- )"
    r"|\b(?:my name is|i am|i'?m) (\w+)"
)
"""A word that stands where people put their name, in a text in lower case."""
_UNIT = re.compile(f"{SPACED_WORD.pattern}|[{UNSPACED}]")
_GOES_ON = re.compile(r" [a-z]")

_FURTHER_NAMES: ContextVar[tuple[NameHashes, ...]] = ContextVar("further_names", default=())


@contextmanager
def also_masking(names: NameHashes) -> Iterator[None]:
    """Make an LLM grader mask these names too, within the block.

    A grader knows the names of its run's data set. This is for answers that come from elsewhere.
    """
    token = _FURTHER_NAMES.set((*_FURTHER_NAMES.get(), names))
    try:
        yield
    finally:
        _FURTHER_NAMES.reset(token)


def further_names() -> tuple[NameHashes, ...]:
    """Return the names that `also_masking` has added."""
    return _FURTHER_NAMES.get()


def known_names(answers: Sequence[Answer]) -> set[str]:
    """Return the names and student numbers that are stored with these answers, in any column."""
    columns: dict[str, set[str]] = defaultdict(set)
    for answer in answers:
        columns[""].add(answer.answer_id)
        for header, cell in answer.extra.items():
            if cell:
                columns[header].add(cell)
    names = {
        cell
        for header, cells in columns.items()
        if holds_names(header, list(cells))
        for cell in cells
    }
    return names | {student_number(answer.extra) for answer in answers if answer.extra}


@dataclass(frozen=True, order=True)
class _Hidden:
    """A range of a text, and what is sent in its place."""

    start: int
    end: int
    mask: str = NAME_MASK


@dataclass(frozen=True)
class Masked:
    """A text, with the ranges of it that are not sent."""

    original: str
    hidden: tuple[_Hidden, ...]
    """In order, and without overlaps."""

    @cached_property
    def text(self) -> str:
        """The text that is sent."""
        parts, position = list[str](), 0
        for part in self.hidden:
            parts += [self.original[position : part.start], part.mask]
            position = part.end
        return "".join([*parts, self.original[position:]])

    def unmasked(self, start: int, end: int) -> str:
        """Return the part of the original for which `text[start:end]` stands."""
        return self.original[self._offset(start, is_end=False) : self._offset(end, is_end=True)]

    def _offset(self, position: int, *, is_end: bool) -> int:
        """Return the original's offset for one in `text`. A part of a mask counts as all of it."""
        for part in self.hidden:
            if position <= part.start:
                break
            if position < part.start + len(part.mask):
                return part.end if is_end else part.start
            position += part.end - part.start - len(part.mask)
        return position


def _masked(text: str, hidden: Iterable[_Hidden]) -> Masked:
    """Return the text with these ranges hidden. Those that overlap become one."""
    merged: list[_Hidden] = []
    for part in sorted(hidden, key=lambda part: (part.start, -part.end)):
        if merged and part.start < (last := merged[-1]).end:
            merged[-1] = _Hidden(last.start, max(last.end, part.end), last.mask)
        else:
            merged.append(part)
    return Masked(text, tuple(merged))


class NameMask:
    """Hides known names, e-mail addresses and what follows "my name is".

    A name's word stays where the answer may depend on it: if the question uses it too, or if it
    reads as an ordinary word, as in "the water rose" and "Will it boil?".
    """

    def __init__(self, names: Sequence[NameHashes], question: Question) -> None:
        self._stated = fold(question.stated_text)
        self._stated_words = set(SPACED_WORD.findall(self._stated))
        self._is_known = lru_cache(maxsize=65536)(
            lambda part: any(part in hashes for hashes in names)
        )

    def __call__(self, text: str) -> Masked:
        """Return the text with its names hidden."""
        folded = normalize(text, folded=True)
        hidden = [_Hidden(*found.span(), EMAIL_MASK) for found in _EMAIL.finditer(text)]
        hidden += [
            _Hidden(*found.span(found.lastindex or 0)) for found in _INTRODUCTION.finditer(text)
        ]
        for start, end in (*self._spaced_names(text, folded), *self._unspaced_names(folded.text)):
            hidden.append(_Hidden(*folded.original_range(start, end)))
        return _masked(text, hidden)

    def edited(self, text: str, original: str) -> Masked:
        """Return the masked text, which also lacks the words that are masked in its original.

        Explanations delete words, and "My is Zed" no longer shows that Zed is a name.
        """
        masked, here, there = self(text), _units(text), _units(original)
        if text == original or 2 * len(here & there) < len(here):  # another text with the same id
            return masked
        secret = there - _units(self(original).text)
        more = (_Hidden(*unit.span()) for unit in _UNIT.finditer(text) if fold(unit[0]) in secret)
        return _masked(text, [*masked.hidden, *more])

    def _spaced_names(self, text: str, folded: Normalized) -> Iterator[tuple[int, int]]:
        """Yield the ranges, in the folded text, of the words that are names."""
        words = list(SPACED_WORD.finditer(folded.text))
        for first, second in pairwise(words):
            if self._is_known(word_pair(first[0], second[0])):
                yield from (first.span(), second.span())
        signatures = {
            found.span(found.lastindex or 0) for found in _SIGNATURE.finditer(folded.text)
        }
        for word in words:
            is_known = self._is_known(word[0]) or self._is_known(word[0].lstrip("0"))
            if is_known and word[0] not in self._stated_words:
                start, end = folded.original_range(*word.span())
                if word.span() in signatures or not _is_ordinary_word(text, start, end):
                    yield word.span()

    def _unspaced_names(self, folded: str) -> Iterator[tuple[int, int]]:
        """Yield the ranges of names in a script without spaces, where any part may be one."""
        for run in UNSPACED_RUN.finditer(folded):
            for start in range(*run.span()):
                for end in range(start + 2, min(start + LONGEST_RUN, run.end()) + 1):
                    if self._is_known(part := folded[start:end]) and part not in self._stated:
                        yield start, end


def _is_ordinary_word(text: str, start: int, end: int) -> bool:
    """Return whether the word at this range is an English one that is not written as a name."""
    word = text[start:end]
    if word.islower():
        return is_real_word(word)
    opens_sentence = text[max(start - 4, 0) : start].rstrip()[-1:] in ("", ".", "!", "?")
    is_stop_word = word.istitle() and word.lower() in ENGLISH.stop_words
    return opens_sentence and is_stop_word and bool(_GOES_ON.match(text, end))


def _units(text: str) -> set[str]:
    """Return the text's words in lower case, or its characters in a script without spaces."""
    return set(map(fold, _UNIT.findall(text)))
