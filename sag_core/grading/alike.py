"""Answers so nearly the same that one decision can mark them all."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from sag_core.records import Language
from sag_core.text import Word, split_text
from sag_core.text.normalize import fold, normalize

_IGNORED = frozenset(["the", "an", ".", ",", ";", "!", "'", '"', "。", "、"])
_SHORTEST_WITH_A_SLIP = 6
_SHORTEST_IN_ANY_CASE = 4


def _spelling(word: Word) -> str:
    """Case is kept where it may be the answer, as in Aa and AA, or CO and Co."""
    if (word.is_stop and not word.text[1:].isupper()) or (
        len(word.text) >= _SHORTEST_IN_ANY_CASE and word.text[1:].islower()
    ):
        return fold(word.text)
    return normalize(word.text).text


@lru_cache(maxsize=16)
def likenesses(texts: tuple[str, ...], language: Language) -> list[tuple[str, ...]]:
    """For each text, a value that near-identical ones share: the same words in the same order.

    Only case, spacing, punctuation, articles and slips of one letter are overlooked. A looser
    match would join "increases" with "decreases", or an answer with its negation.
    """
    worded = [_words(split_text(text, language).words) for text in texts]
    counts = Counter(word for words in worded for word in set(words))
    long = [w for w in counts if len(w) >= _SHORTEST_WITH_A_SLIP and w.isascii() and w.isalpha()]
    common = [word for word in long if counts[word] > 1]
    meant = {}
    for slip in (word for word in long if counts[word] == 1):
        near = process.extract(slip, common, scorer=OSA.distance, score_cutoff=1, limit=2)
        # A letter left out or added. Changed or swapped ones give alkene for alkane, or casual.
        word = near[0][0] if len(near) == 1 else ""
        if slip[:2] == word[:2] and len(slip) != len(word):
            meant[slip] = word
    return [tuple(meant.get(word, word) for word in words) for words in worded]


def _words(words: Sequence[Word]) -> list[str]:
    def matters(index: int) -> bool:
        """A mark in a formula is part of it, as in .5, 5! or f'(x)."""
        following = words[index + 1 : index + 2]
        is_in_number = any(w.start == words[index].end and w.text[0].isdigit() for w in following)
        before = words[max(0, index - 1) : index]
        is_operator = words[index].text in "!'’" and any(
            len(w.text) == 1 or w.text.isdigit() for w in before
        )
        return is_in_number or is_operator or fold(words[index].text) not in _IGNORED

    return [_spelling(word) for index, word in enumerate(words) if matters(index)]
