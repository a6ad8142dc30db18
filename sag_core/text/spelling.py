"""Misspelt English words, read as the nearest word that the other answers use."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

_WORD = re.compile(r"\b[A-Za-z]{4,}\b")
_TIMES_COMMONER = 3
_SURELY_MEANT = 10
"""A word in this many answers is a term of the subject, even if no vocabulary has it."""
_LONG_WORD = 6


def count_words(texts: Iterable[str]) -> dict[str, int]:
    return dict(
        Counter(w for text in texts for w in sorted(set(re.findall("[a-z]{3,}", text.lower()))))
    )


class Speller:
    def __init__(self, counts: Mapping[str, int], known: Container[str]) -> None:
        self._counts = counts
        self._known = known
        self._common = [
            word
            for word, count in counts.items()
            if count >= (_TIMES_COMMONER if word in known else _SURELY_MEANT)
        ]
        self._meant = lru_cache(maxsize=50_000)(self._find_meant)

    def corrected(self, text: str) -> str:
        return _WORD.sub(lambda word: self._meant(word[0].lower()) or word[0], text)

    def _find_meant(self, word: str) -> str | None:
        if word in self._known:
            return None
        slips = 2 if len(word) >= _LONG_WORD else 1
        near = process.extract(
            word, self._common, scorer=OSA.distance, score_cutoff=slips, limit=None
        )
        commoner = [
            (distance, -self._counts[other], other)
            for other, distance, _ in near
            if self._counts[other] >= _TIMES_COMMONER * self._counts.get(word, 0)
        ]
        return min(commoner)[2] if commoner else None
