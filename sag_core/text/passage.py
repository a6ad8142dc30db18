"""A text and its words: the coordinate system of every explanation."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sag_core.records import Language, Span

SPLITTER_VERSION = 1
"""Part of the key of stored word weights. Raise it whenever word boundaries change."""


class Word(NamedTuple):
    """A word or punctuation mark, and its character offsets in the text."""

    start: int
    end: int
    text: str
    lemma: str
    """UniDic's lemma in Japanese; the folded text in other languages."""
    is_stop: bool = False
    part_of_speech: str = ""
    """UniDic's first level, in Japanese only."""

    @property
    def is_punctuation(self) -> bool:
        return not (self.text.isalnum() or any(map(str.isalnum, self.text)))

    @property
    def is_content(self) -> bool:
        """Whether it is neither a stop word nor punctuation."""
        return not self.is_stop and not self.is_punctuation


@dataclass(frozen=True)
class Passage:
    """A text with its words, which are in order and cover all but its white space, once."""

    text: str
    language: Language
    words: tuple[Word, ...]

    @cached_property
    def content(self) -> frozenset[int]:
        """The positions of the words that are neither stop words nor punctuation."""
        return frozenset(index for index, word in enumerate(self.words) if word.is_content)

    @cached_property
    def unpunctuated(self) -> tuple[int, ...]:
        """The positions of the words that are not punctuation."""
        return tuple(index for index, word in enumerate(self.words) if not word.is_punctuation)

    @property
    def length(self) -> int:
        """The number of words, not counting punctuation."""
        return len(self.unpunctuated)

    def overlapping(self, start: int, end: int) -> range:
        """The positions of the words that share a character with [start, end)."""
        return range(
            bisect_right(self.words, start, key=lambda word: word.end),
            bisect_left(self.words, end, key=lambda word: word.start),
        )

    def marked(self, spans: Iterable[Span]) -> frozenset[int]:
        """The positions of the words that share a character with any of the spans."""
        return frozenset(i for span in spans for i in self.overlapping(span.start, span.end))

    def piece_shares(self, pieces: Sequence[tuple[int, int]]) -> list[tuple[int, int, float]]:
        """(piece, word, share): how a tokenizer's pieces divide among the words.

        A piece that straddles words is shared by characters, and one that covers only white
        space goes to the next word, so each piece's shares add up to 1.
        """
        shares: list[tuple[int, int, float]] = []
        for piece, (start, end) in enumerate(pieces if self.words else ()):
            touched = self.overlapping(start, end)
            sizes = [min(end, self.words[i].end) - max(start, self.words[i].start) for i in touched]
            if total := sum(sizes):
                shares += [(piece, i, size / total) for i, size in zip(touched, sizes, strict=True)]
            else:
                shares.append((piece, min(touched.start, len(self.words) - 1), 1.0))
        return shares

    def sum_pieces(
        self, pieces: Sequence[tuple[int, int]], weights: Sequence[float]
    ) -> tuple[float, ...]:
        """One weight a word from one weight a piece, with the same total."""
        totals = [0.0] * len(self.words)
        for piece, word, share in self.piece_shares(pieces):
            totals[word] += weights[piece] * share
        return tuple(totals)
