"""How much likelier an answer's words are in its own order than in a random one."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import count, repeat
from math import inf

import numpy as np
from numpy.typing import NDArray

from sag_core.classroom.screening.answer_text import AnswerText, short_stem
from sag_core.classroom.screening.topic import worst_stretch
from sag_core.classroom.screening.word_classes import Token, class_ratios
from sag_core.records import Language
from sag_core.text import rules_of

_CLASS, _WORD = 0, 1
_LEFT = np.array([_CLASS, _WORD, _CLASS, _WORD])
_RIGHT = np.array([_CLASS, _CLASS, _WORD, _WORD])
"""Neighbours are counted in four ways: as classes, as a word and a class, and as words."""
_SMOOTHING = np.array([[4.0], [2.0], [2.0], [0.5]])
"""For each of those ways."""
_MOST_FOR_A_PAIR = 2.5
"""So that neither one set phrase nor one slip of grammar decides."""
_WORDS_TO_JUDGE_ORDER = 5
_WORDS_TO_JUDGE_REVERSAL = 3
_ARTICLE_OMITTED = 0.5
_STRETCH_ALLOWED = 10.0
_UNKNOWN = 0
_FEWEST_FOR_A_DIRECTION = 5
_TURNED_SHARE = 0.15
"""Of the good answers that link two words, so many may turn them round by a slip."""

_Numbers = NDArray[np.int64]
_Direction = tuple[str, str, str]
"""(stem, role of the word between, stem), as in "gas to liquid" or "heavier than air"."""


class _Counts:
    """How often words, classes and neighbouring pairs of them occur.

    `lefts` and `rights` are [ways, pairs], with numbers below `size`.
    """

    def __init__(self, lefts: _Numbers, rights: _Numbers, size: int) -> None:
        self.total = lefts.shape[1]
        # A text begins and ends with a mark, so counting first words counts every word.
        self.singles = np.bincount(lefts[:2].ravel(), minlength=size)
        self._pairs = Counter((lefts * size + rights).ravel().tolist())

    def pairs(self, lefts: _Numbers, rights: _Numbers) -> _Numbers:
        wanted = (lefts * len(self.singles) + rights).ravel().tolist()
        return np.fromiter(map(self._pairs.get, wanted, repeat(0)), np.int64).reshape(lefts.shape)


@cache
def _class_table(language: Language) -> tuple[list[str], NDArray[np.float64]]:
    """The classes that the language lists, and two arrays of [first, second]: their ratio, and its
    least value. The first and the last row and column are for any other class."""
    ratios = class_ratios(language)
    names = sorted({name for pair in ratios for name in pair})
    usual, least = np.ones((len(names) + 2,) * 2), np.zeros((len(names) + 2,) * 2)
    for (first, second), ratio in ratios.items():
        cell = names.index(first) + 1, names.index(second) + 1
        usual[cell] = ratio
        if (first, "the") in ratios:  # learners often omit a "the" between the two
            least[cell] = _ARTICLE_OMITTED * min(ratios[first, "the"], ratios["the", second])
    return names, np.stack([usual, least])


class WordOrder:
    """A bigram model of a question's answers, which backs off to the language's word classes."""

    def __init__(self, language: Language, texts: Sequence[AnswerText]) -> None:
        listed, self._table = _class_table(language)
        tokens, numbers = set().union(*(text.tokens for text in texts)), count(_UNKNOWN + 1)
        unlisted = {token.word_class for token in tokens}.difference(listed)
        self._classes = {name: next(numbers) for name in (*listed, *unlisted)}
        self._words = {word: next(numbers) for word in {token.text for token in tokens}}
        self._size = next(numbers)
        none = np.empty((2, len(_LEFT), 0), np.int64)
        lefts, rights = np.concatenate([none, *(self._neighbours(t.tokens) for t in texts)], axis=2)
        self._counts = _Counts(lefts, rights, self._size)

    def disorder(self, text: AnswerText, peer: AnswerText | None) -> float:
        """The log odds that half of the text's pairs of neighbours are random, or a stretch is.

        `peer` is the text's copy among the model's, if it has one, which is then left out.
        """
        if len(text.lemmas) < _WORDS_TO_JUDGE_ORDER:
            return -inf
        evidence = self._evidence(text.tokens, peer)
        half_random = float(np.log((1 + np.exp(-evidence)) / 2).sum())
        return max(half_random, worst_stretch(evidence.tolist()) - _STRETCH_ALLOWED)

    def reversal(self, text: AnswerText, peer: AnswerText | None) -> float:
        """The log odds that the text is to be read from its last word to its first."""
        if len(text.lemmas) < _WORDS_TO_JUDGE_REVERSAL:
            return -inf
        forwards, backwards = (self._evidence(t, peer) for t in (text.tokens, text.tokens[::-1]))
        return float(backwards.sum() - forwards.sum())

    def _neighbours(self, tokens: Sequence[Token]) -> tuple[_Numbers, _Numbers]:
        """The numbers of the left and of the right one of each pair, as [ways, pairs]."""
        words, classes = zip(*tokens, strict=True)
        numbers = np.array(
            [
                list(map(self._classes.get, classes, repeat(_UNKNOWN))),
                list(map(self._words.get, words, repeat(_UNKNOWN))),
            ]
        )
        return numbers[_LEFT, :-1], numbers[_RIGHT, 1:]

    def _evidence(self, tokens: Sequence[Token], peer: AnswerText | None) -> NDArray[np.float64]:
        """The pointwise mutual information of each two neighbours, without the counts of `peer`.

        It is below 0 if chance explains them better than the language does.
        """
        lefts, rights = neighbours = self._neighbours(tokens)
        total, singles = self._counts.total, self._counts.singles
        seen = self._counts.pairs(lefts, rights)
        if peer:
            counted = neighbours if peer.tokens is tokens else self._neighbours(peer.tokens)
            left_out = _Counts(*counted, self._size)
            total, singles = total - left_out.total, singles - left_out.singles
            seen -= left_out.pairs(lefts, rights)
        by_chance = singles[lefts] * singles[rights] / max(1, total)
        last = self._table.shape[1] - 1
        ratios, least = self._table[:, np.minimum(lefts[0], last), np.minimum(rights[0], last)]
        # From classes to words, each step corrects the ratios by seen ÷ expected.
        for smoothed, chance, smoothing in zip(
            seen + _SMOOTHING, by_chance, _SMOOTHING, strict=True
        ):
            ratios *= smoothed / (ratios * chance + smoothing)
        evidence: NDArray[np.float64] = np.log(np.maximum(ratios, least))
        return evidence.clip(-_MOST_FOR_A_PAIR, _MOST_FOR_A_PAIR)


@lru_cache(maxsize=2048)
def _directions(text: AnswerText) -> frozenset[_Direction]:
    """Return the text's pairs of content words that a word such as "to" or "than" links."""
    passage, found = text.passage, set()
    roles = rules_of(passage.language).table.roles
    first, role = "", ""
    for word in passage.words:
        if word.is_punctuation:
            first = ""
        elif word.lemma in roles:
            role = roles[word.lemma]
        elif word.is_content:
            second = short_stem(word.lemma, passage.language)
            if first and role and first != second:
                found.add((first, role, second))
            first, role = second, ""
    return frozenset(found)


class Directions:
    """Which way round the teacher's texts and the answers with points write "gas to liquid"."""

    def __init__(self, given: Sequence[AnswerText], earning: Sequence[AnswerText]) -> None:
        self._given = {found for text in given for found in _directions(text)}
        self._earning = set(earning)
        self._counts = Counter(found for text in earning for found in _directions(text))

    def are_reversed_in(self, text: AnswerText, peer: AnswerText | None) -> bool:
        """Return whether the text links two words only in the opposite direction."""
        directions = _directions(text)
        left_out = _directions(peer) if peer and peer in self._earning else frozenset()

        def writing(direction: _Direction) -> int:
            return self._counts[direction] - (direction in left_out)

        def is_turned_round(direction: _Direction) -> bool:
            opposite = direction[::-1]
            if opposite in directions or direction in self._given:
                return False
            is_known = opposite in self._given or writing(opposite) >= _FEWEST_FOR_A_DIRECTION
            return is_known and writing(direction) <= _TURNED_SHARE * writing(opposite)

        return any(map(is_turned_round, directions))
