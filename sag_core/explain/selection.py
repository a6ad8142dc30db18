"""From weights to a set of words."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.common.sampling import seeded
from sag_core.explain.explanation import Case, Explanation
from sag_core.records import AnswerKey, Polarity

DEFAULT_SHARE = 0.3
"""The share of content words that is selected when no annotations can set K."""
_FEWEST_TO_FIT = 3
_DRAWS = 30


@dataclass(frozen=True)
class Observation:
    """One annotation: its answer's length, and how many content words it marks."""

    key: AnswerKey
    length: int
    marked: int


class TopK:
    """Zeng's regression of the number of marked content words on an answer's length.

    An annotated answer is left out of the fit that sets its own K.
    """

    def __init__(self, observations: Iterable[Observation]) -> None:
        self.observations = list(observations)
        self._sums: dict[AnswerKey, np.ndarray] = defaultdict(lambda: np.zeros(5))
        for seen in self.observations:
            x, y = seen.length, seen.marked
            self._sums[seen.key] += (1, x, y, x * x, x * y)
        self._total = sum(self._sums.values(), np.zeros(5))

    def line(self, leaving_out: AnswerKey | None = None) -> tuple[float, float] | None:
        """(intercept, slope) by least squares; None with too few annotated answers."""
        is_left_out = leaving_out in self._sums
        if len(self._sums) - is_left_out < _FEWEST_TO_FIT:
            return None
        left_out = self._sums[leaving_out] if leaving_out and is_left_out else 0
        n, x, y, xx, xy = (self._total - left_out).tolist()
        slope = (n * xy - x * y) / spread if (spread := n * xx - x * x) else 0.0
        return (y - slope * x) / n, slope

    def of(self, case: Case) -> int:
        """K for this answer: how many words a method selects in it."""
        line = self.line(case.answer.key)
        passage = case.passage
        wanted = (
            line[0] + line[1] * passage.length if line else DEFAULT_SHARE * len(passage.content)
        )
        return max(1, math.floor(wanted + 0.5))


def strengths(explanation: Explanation, polarity: Polarity | None = None) -> list[float]:
    """The values that rank the words: a signed weight's size, or its sign for one polarity."""
    explanation = explanation.for_polarity(polarity)
    if not explanation.signed or polarity == "positive":
        return list(explanation.weights)
    return [-weight if polarity else abs(weight) for weight in explanation.weights]


def ranking(case: Case, strength: Sequence[float], candidates: Iterable[int]) -> list[int]:
    """The candidates, strongest first. A seeded draw breaks ties, so that position cannot."""
    draw = seeded("ties", case.answer.key)
    tie_breakers = [draw.random() for _ in strength]
    return sorted(candidates, key=lambda index: (-strength[index], tie_breakers[index]))


def select(
    case: Case,
    explanation: Explanation,
    k: int,
    *,
    polarity: Polarity | None = None,
    stop_words_compete: bool = False,
) -> frozenset[int]:
    """Return the content words that an explanation points to, for one polarity or for both.

    With `stop_words_compete`, stop words can take some of the K places and are dropped afterwards.
    """
    passage, strength = case.passage, strengths(explanation, polarity)
    if (chosen := explanation.for_polarity(polarity).chosen) is not None:
        has_signs = polarity and explanation.signed
        return frozenset(i for i in chosen & passage.content if not has_signs or strength[i] > 0)
    ranked = ranking(case, strength, _candidates(case, stop_words_compete))
    return frozenset(ranked[:k]) & passage.content


def random_selections(case: Case, k: int, stop_words_compete: bool) -> list[frozenset[int]]:
    """Seeded random selections of K words, whose mean is the chance level."""
    draw, candidates = seeded("chance", case.answer.key), _candidates(case, stop_words_compete)
    size = min(k, len(candidates))
    return [case.passage.content.intersection(draw.sample(candidates, size)) for _ in range(_DRAWS)]


def _candidates(case: Case, stop_words_compete: bool) -> list[int]:
    return list(case.passage.unpunctuated) if stop_words_compete else sorted(case.passage.content)
