"""Finding where a quotation stands in a text.

Case, spacing, punctuation and corrected spelling may differ. Numbers, signs, negations and real
words may not, apart from words that are often written for each other, as "there" is for "their".
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from sag_core.text.languages import ENGLISH
from sag_core.text.misspelling import are_confused, is_misspelling, is_negation, is_real_word
from sag_core.text.normalize import APOSTROPHES, normalize
from sag_core.text.quantities import NUMBER_FORMS

Range = tuple[int, int]

_UNSPACED = r"\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W\d_{_UNSPACED}]+"
# The last two are ’ as it looks after its UTF-8 was read in a Western encoding.
_APOSTROPHE = re.compile(rf"[{APOSTROPHES}]|â\x80\x99|â€TM")
_TOKEN = re.compile(
    r"(?<!\w)\^p\b|(?P<token>"  # ^p is a word processor's paragraph mark
    r"(?:(?<![\w)-])[-−])?(?:(?<![\w.)])\.)?\d+(?:[.,:/]\d+)*"
    rf"|[〇一二三四五六七八九十百千万億兆]+|[非不無未]?[{_UNSPACED}]"
    rf"|(?:{_LETTERS}(?:{_APOSTROPHE.pattern}))*{_LETTERS}"
    r"|[+=<>≠≤≥±×÷√%^])"
)
_OMISSION = re.compile(
    r"(\[[^\[\]]*\]|[(（](?:sic|中?略)[)）]|\.(?: ?\.){2,}|[…⋯‥]|・・・|。。。|(?<!\d)[〜～])"
)
_ENDINGS = frozenset(["s", "es", "d", "ed", "ing", "ly"])
_AFFIX = re.compile(r"an|de|re|un|non?|not|anti|[dm]is|semi|hyper|hypo|sub|pre|post|less")
_SHORTEST_STEM = 4
_SHORTEST_WORD = 3
_LONGEST_RUN_TOGETHER = 80
_MOST_PLACES = 200
"""How many places are tried for one passage, so that a repetitive text takes no longer."""
_STEPS_A_WORD = 20
_SHORT_GAP = 3
_FEWEST_WORDS_WITH_A_CONFUSED_ONE = 3
_FEWEST_WORDS_WITH_ONE_MARK = 3


class _Token(NamedTuple):
    key: str
    """The word, number or sign, in lower case and with no apostrophe."""
    start: int
    end: int
    written: str
    """The key in the case that it was written in."""


class QuoteSearch:
    """A text, prepared for finding quotations in it. Ranges are offsets in that text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = _tokens(text)
        self._keys = [token.key for token in self._tokens]
        self._joined = "".join(self._keys)
        self._offsets = [0, *accumulate(map(len, self._keys))]
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, key in enumerate(self._keys):
            self._positions[key].append(position)

    def find(self, quotation: str) -> tuple[Range, ...]:
        """Where the quotation first stands: a range, or one for each part between its ellipses.

        It is empty if any part is missing, or if an ellipsis leaves out little but a negation.
        """
        if whole := next(self._places(words_of(quotation)), None):
            return (whole,)
        pieces = _OMISSION.split(quotation)
        if len(pieces) == 1 or _facts(words_of(" ".join(pieces[1::2]))):
            return ()
        parts = [words for piece in pieces[::2] if (words := words_of(piece))]
        ranges = _in_order([sorted(self._places(part)) for part in parts])
        gaps = (words_of(self._text[end:start]) for (_, end), (start, _) in pairwise(ranges))
        if any(len(gap) <= _SHORT_GAP and any(map(is_negation, gap)) for gap in gaps):
            return ()
        return ranges

    def find_edge(self, passage: str, *, at_start: bool) -> tuple[Range, Range] | None:
        """The longest start or end of `passage` that is in the text: (its range there, and here).

        This is for a quotation with only one of its marks.
        """
        tokens = _tokens(passage)

        def part(count: int) -> Sequence[_Token]:
            return tokens[:count] if at_start else tokens[-count:]

        def place(count: int) -> Range | None:
            return next(self._places([token.key for token in part(count)]), None)

        counts = range(_FEWEST_WORDS_WITH_ONE_MARK, len(tokens) + 1)
        fitting = bisect_left(counts, True, key=lambda count: not place(count))
        if not fitting or not (found := place(counts[fitting - 1])):
            return None
        longest = part(counts[fitting - 1])
        return (longest[0].start, longest[-1].end), found

    def _places(self, words: Sequence[str]) -> Iterator[Range]:
        """Where the words stand: first as whole words, then within words, then misspelt."""
        if not words:
            return
        facts, within_words = _facts(words), []
        for first, last, before, after in islice(self._occurrences("".join(words)), _MOST_PLACES):
            if _facts(self._keys[first : last + 1]) == facts:
                whole = self._tokens[first].start, self._tokens[last].end
                if before or after:
                    within_words.append(self._narrowed(whole, before, after))
                else:
                    yield whole
        yield from within_words
        yield from self._misspelt_places(words)

    def _occurrences(self, letters: str) -> Iterator[tuple[int, int, int, int]]:
        """Where the letters stand: the first and last word, and their letters before and after."""
        start = self._joined.find(letters)
        while start >= 0:
            end = start + len(letters)
            first = bisect_right(self._offsets, start) - 1
            last = bisect_left(self._offsets, end) - 1
            before, after = start - self._offsets[first], self._offsets[last + 1] - end
            if _can_cut(self._tokens[first], before, at_start=True) and _can_cut(
                self._tokens[last], after, at_start=False
            ):
                yield first, last, before, after
            start = self._joined.find(letters, start + 1)

    def _narrowed(self, whole: Range, before: int, after: int) -> Range:
        """The range without so many letters at its start and at its end."""
        letters = [at for at in range(*whole) if self._text[at].isalnum()]
        kept = letters[before : len(letters) - after] or letters
        return kept[0] if before else whole[0], kept[-1] + 1 if after else whole[1]

    def _misspelt_places(self, words: Sequence[str]) -> Iterator[Range]:
        """Where the words stand with at least one of them misspelt."""
        opening, has_context = words[0], len(words) >= _FEWEST_WORDS_WITH_A_CONFUSED_ONE

        def is_corrected(written: str, quoted: str) -> bool:
            return is_misspelling(written, quoted) or (
                has_context and are_confused(written, quoted)
            )

        starts = sorted(
            position
            for key, positions in self._positions.items()
            if key.startswith(opening) or opening.startswith(key) or is_corrected(key, opening)
            for position in positions
        )
        steps_left = _STEPS_A_WORD * (len(words) + len(self._keys))
        for start in starts:
            done, position, is_misspelt = 0, start, False
            while done < len(words) and position < len(self._keys) and steps_left:
                steps_left -= 1
                if sizes := _same_letters(words[done : done + 3], self._keys, position):
                    done, position = done + sizes[0], position + sizes[1]
                elif sizes := _contracted(words[done : done + 2], self._keys, position):
                    done, position, is_misspelt = done + sizes[0], position + sizes[1], True
                elif is_corrected(self._keys[position], words[done]):
                    done, position, is_misspelt = done + 1, position + 1, True
                else:
                    break
            if done == len(words) and is_misspelt:
                yield self._tokens[start].start, self._tokens[position - 1].end


@lru_cache(maxsize=64)  # a quotation is looked for in several texts, one after the other
def words_of(text: str) -> tuple[str, ...]:
    """Return the words, numbers and signs by which a quotation is compared."""
    return tuple(token.key for token in _tokens(text))


def _tokens(text: str) -> list[_Token]:
    if text.isascii():  # the same as below, in a third of the time
        return [
            _Token(written.lower(), found.start(), found.end(), written)
            for found in _TOKEN.finditer(text)
            if (written := (found["token"] or "").replace("'", "").replace("`", ""))
        ]
    normalized = normalize(text.replace("´", "'"), keep=NUMBER_FORMS)
    return [
        _Token(written.casefold(), *normalized.original_range(*found.span()), written)
        for found in _TOKEN.finditer(normalized.text)
        if (written := _APOSTROPHE.sub("", found["token"] or "").replace("−", "-"))
    ]


def _can_cut(token: _Token, letters: int, *, at_start: bool) -> bool:
    """Whether a quotation may leave out so many letters of its first or last word.

    It may drop an ending, or a word that ran into it where a line break was lost. It may not
    drop a part that changes the word, as in "another" and "nonpolar".
    """
    if not letters or len(token.key) > _LONGEST_RUN_TOGETHER:
        return not letters
    written = token.written[:letters] if at_start else token.written[-letters:]
    dropped = written.casefold()
    if not at_start and dropped in _ENDINGS:
        return len(token.key) - letters >= _SHORTEST_STEM
    if letters < 2 or not dropped.isalpha() or _AFFIX.fullmatch(dropped) or is_real_word(token.key):
        return False
    if at_start and dropped == "in":
        return not any(is_real_word(prefix + token.key[2:]) for prefix in ("im", "un", "ir", "il"))
    if letters < _SHORTEST_WORD:
        return dropped in ENGLISH.stop_words
    is_acronym = not written[1:].islower() and not token.written.isupper()
    return is_acronym or is_real_word(dropped)


def _facts(words: Sequence[str]) -> list[str]:
    """The numbers and negations, which other spacing must not change: "1 2" is not "12"."""
    return [
        "not" if is_negation(word) else word
        for word in words
        if word[-1].isdigit() or is_negation(word)
    ]


def _same_letters(words: Sequence[str], keys: Sequence[str], position: int) -> Range | None:
    """How many of the words, and of the keys from `position`, are the same but for spacing."""
    if words[0] == keys[position]:
        return 1, 1
    for count, own_count in ((1, 2), (2, 1), (1, 3), (3, 1)):
        quoted, written = words[:count], keys[position : position + own_count]
        if "".join(quoted) == "".join(written) and _facts(quoted) == _facts(written):
            return len(quoted), len(written)
    return None


def _contracted(words: Sequence[str], keys: Sequence[str], position: int) -> Range | None:
    """Like `_same_letters`, where one side has "didnt" and the other "did not"."""
    written = keys[position : position + 2]
    for sizes, short, long in (((1, 2), words[0], written), ((2, 1), written[0], words)):
        if is_negation(short) and list(long) == [short.removesuffix("nt"), "not"]:
            return sizes
    return None


def _in_order(places: Sequence[Sequence[Range]]) -> tuple[Range, ...]:
    """One place for each part, in order and close together; empty if there is no such choice."""
    chosen: list[Range] = []
    for candidates in places:
        end = chosen[-1][1] if chosen else 0
        if not (following := next((place for place in candidates if place[0] >= end), None)):
            return ()
        chosen.append(following)
    for part in reversed(range(len(chosen) - 1)):
        chosen[part] = max(place for place in places[part] if place[1] <= chosen[part + 1][0])
    return tuple(chosen)
