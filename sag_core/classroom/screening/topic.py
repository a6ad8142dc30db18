"""The words that a question's answers are about, and how far a text strays from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from math import fsum, log

from sag_core.classroom.screening.answer_text import AnswerText, short_stem
from sag_core.records import Language

WORDS_TO_JUDGE_TOPIC = 3
_RARE_SHARE = 0.005
_NEUTRAL_SHARE = 0.025
"""A word in this share of the answers speaks neither for nor against being on topic."""
_SHARE_OF_STATED_WORDS = 0.2
_UNKNOWN_WORD = -0.7
_GENERAL_WORD_IS_USUAL = 0.3
"""A general word weighs −1, rising to 0 where this share of the answers has it."""
_FILLER_ALLOWED_A_WORD = 0.08
_WORDS_OF_DOUBT = 3
"""Added to a text's length, so that a few unusual words do not put it off topic."""


@cache
def _general_stems(language: Language) -> frozenset[str]:
    listing = files(__package__).joinpath("data", "general_words.txt").read_text("utf-8")
    lines = (line.partition(": ") for line in listing.splitlines())
    words = (word for code, _, words in lines if code == language for word in words.split())
    return frozenset(short_stem(word, language) for word in words)


def specific_stems(text: AnswerText) -> set[str]:
    """The stems of the content words, without those that would fit any question."""
    return set(text.stems) - _general_stems(text.passage.language)


def worst_stretch(weights: Iterable[float]) -> float:
    """How far below 0 the sum of consecutive weights can get, as a positive number."""
    total = worst = 0.0
    for weight in weights:
        total = total - weight if total > weight else 0.0
        if total > worst:
            worst = total
    return worst


class Topic:
    """How many of a question's answers use each word. `stated` is the question's own text.

    A text's `peer` is its copy among the answers, if it has one, which is then left out.
    """

    def __init__(self, stated: AnswerText, answers: Sequence[AnswerText]) -> None:
        self._stated = frozenset(stated.stems)
        self._general = _general_stems(stated.passage.language)
        self._counts = Counter(stem for answer in answers for stem in set(answer.stems))
        self._answer_count = len(answers)
        self._weight = lru_cache(maxsize=8192)(self._weight_of)

    def has(self, stem: str, peer: AnswerText | None) -> bool:
        """Whether the stem speaks for being on the topic."""
        return self._weight(stem, bool(peer)) > 0

    def known_share(self, text: AnswerText, peer: AnswerText | None) -> float:
        """The share of the text's stems that the question or a few of its answers have."""
        fewest = max(1, _RARE_SHARE * self._answer_count) + bool(peer)
        known = sum(s in self._stated or self._counts.get(s, 0) >= fewest for s in text.stems)
        return known / max(1, len(text.stems))

    def distance(self, text: AnswerText, peer: AnswerText | None) -> float:
        """Minus the mean weight of the distinct stems: above 0 if they are off the topic."""
        if len(distinct := set(text.stems)) < WORDS_TO_JUDGE_TOPIC:
            return -1.0
        weights = (self._weight(stem, bool(peer)) for stem in distinct - self._general)
        return -fsum(weights) / (len(distinct) + _WORDS_OF_DOUBT)

    def filler(self, text: AnswerText, peer: AnswerText | None) -> float:
        """About the number of content words in the longest stretch off the topic, less an
        allowance for the text's length."""
        stretch = worst_stretch(self._weight(stem, bool(peer)) for stem in text.stems)
        return stretch - _FILLER_ALLOWED_A_WORD * len(text.stems)

    def _weight_of(self, stem: str, is_counted: bool) -> float:
        share = (self._counts.get(stem, 0) - is_counted) / max(1, self._answer_count - is_counted)
        if stem in self._stated:
            share = max(share, _SHARE_OF_STATED_WORDS)
        if stem in self._general:
            return min(0.0, share / _GENERAL_WORD_IS_USUAL - 1)
        if not self._answer_count:
            return 1.0  # with no answers to ask, any specific word may be on topic
        return max(_UNKNOWN_WORD, log(share / _NEUTRAL_SHARE)) if share > 0 else _UNKNOWN_WORD
