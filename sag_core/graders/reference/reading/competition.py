"""How the ideas compete for an answer's words, so that one phrase does not pay for several.

First, each phrase speaks mainly for the idea that is nearest to it. Then the best supported idea
takes the words that it matches, and each next one has to do with those that are left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import NDArray

from sag_core.graders.reference.reading.comparing import Comparison, IdeaComparison
from sag_core.graders.reference.reading.words import Alignment
from sag_core.graders.reference.vectors import Vector

_SHARPNESS = 0.05
"""A phrase speaks e times as much for an idea whose cosine is higher by this much."""
_HANDICAP_OF_THE_PROMPT = 0.05
_REACH = 6
"""An idea's words may be this many content words to either side of its phrase."""
_TAKES_ITS_WORDS, _DOUBT = 0.4, 0.08
"""An idea takes its words from about this support on."""
_BREADTH = 0.1
_WEIGHT_OF_ANY_WORD = 0.02


@dataclass(frozen=True)
class Claim:
    """What one idea has won of an answer."""

    meaning: Vector
    """For each phrase, its cosine with the idea, times the share of it that the idea has won."""
    recall: Vector
    """For each phrase, the share of the idea's words that are in or near it, and not taken."""
    cosines: Vector
    alignment: Alignment
    """With less similarity for the words that other ideas have taken."""

    @property
    def support(self) -> Vector:
        """From 0 to 1, how well each phrase states the idea. It needs both meaning and words."""
        return np.asarray(np.sqrt(self.meaning * self.recall))

    @property
    def best(self) -> int:
        """The position of the phrase that states the idea best."""
        return int(self.support.argmax())

    @property
    def attention(self) -> Vector:
        """How much each phrase bears on the idea, also where it is lost. It adds up to 1."""
        return np.asarray(
            scipy.special.softmax((self.cosines + self.support) / _BREADTH), np.float32
        )


def share_out(
    comparison: Comparison, ideas: Sequence[IdeaComparison], alignments: Sequence[Alignment]
) -> list[Claim]:
    """Return each idea's claim. The prompt competes too, so repeating it states nothing."""
    cosines = np.array([compared.phrase_cosines for compared in ideas])
    asked = comparison.prompt_cosines - _HANDICAP_OF_THE_PROMPT
    won = cosines * scipy.special.softmax(np.vstack([cosines, asked]) / _SHARPNESS, axis=0)[:-1]
    starts = [start for start, _ in alignments[0].given.ranges]
    inside = np.searchsorted(starts, comparison.phrases)
    near = (inside + np.array([-_REACH, _REACH])).clip(0, len(starts))

    def claim(n: int, free: Vector) -> Claim:
        whole = alignments[n]
        left = replace(whole, similarity=whole.similarity * free[:, None])
        matched = whole.similarity.max(axis=1, initial=0) ** 2 + _WEIGHT_OF_ANY_WORD
        kept, of_all = (_reduce(np.add, each, inside) for each in (matched * free, matched))
        recall = _reduce(np.maximum, left.similarity, near) @ whole.weights
        return Claim(
            won[n] * kept / of_all.clip(_WEIGHT_OF_ANY_WORD),
            recall / max(whole.weights.sum(), 1),
            cosines[n],
            left,
        )

    free = np.ones(len(starts), np.float32)
    claims = [claim(n, free) for n in range(len(ideas))]
    for rank, n in enumerate(np.argsort([-each.support.max() for each in claims], stable=True)):
        claims[n] = claim(n, free) if rank else claims[n]
        around = slice(*near[claims[n].best])
        sure = scipy.special.expit((claims[n].support.max() - _TAKES_ITS_WORDS) / _DOUBT)
        free[around] *= 1 - sure * alignments[n].similarity[around].max(axis=1, initial=0)
    return claims


def _reduce(function: np.ufunc, by_word: Vector, bounds: NDArray[np.intp]) -> Vector:
    """Return the function over each (first, end) of the rows, and 0 where that holds none."""
    padded = np.concatenate([by_word, np.zeros((1, *by_word.shape[1:]), np.float32)])
    reduced: Vector = function.reduceat(padded, bounds.ravel())[::2]
    reduced[bounds[:, 0] == bounds[:, 1]] = 0
    return reduced
