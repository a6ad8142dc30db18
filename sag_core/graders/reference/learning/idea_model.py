"""What is believed of each idea in each answer before any mark, and how alike the answers are.

An answer states an idea if its hidden strength for that idea, plus noise, is above a cut. The
strengths start from the readings, and `IdeaChances` corrects them by the marks.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from sag_core.graders.reference.ideas import ideas_of
from sag_core.graders.reference.learning.examples import Phrases
from sag_core.graders.reference.learning.kernels import spellings
from sag_core.graders.reference.learning.sums import Indices
from sag_core.graders.reference.reading.answers import Reading
from sag_core.graders.reference.reading.idea_reading import IdeaReading
from sag_core.graders.reference.vectors import Vector
from sag_core.metrics.estimate import Floats
from sag_core.records import Question

NOISE = 0.15
_VARIANCES = {
    "strictness": 0.6,
    "slope": 0.1,
    "words": 1.0,
    "meaning": 1.0,
    "paraphrase": 0.6,
    "spelling": 1.5,
}
"""How far a teacher may depart from an idea's reading: in all answers alike, in proportion
to it, by which of the idea's words an answer has, by what its nearest phrases mean, and by
how it is spelt."""
_PARAPHRASE_REACH = 0.25
_SUREST = 0.002


class IdeaModel:
    """One question's ideas in its answers, ready to take marks. Arrays are by (idea, answer)."""

    def __init__(self, question: Question, readings: Sequence[Reading]) -> None:
        self.question, self.readings, self.ideas = question, readings, ideas_of(question)
        by_idea = [[reading.ideas[n] for reading in readings] for n in range(len(self.ideas))]
        self.by_words = np.array([[each.chance for each in row] for row in by_idea], float)
        self.denied = np.array([[each.denied for each in row] for row in by_idea], float)
        self.is_excluded = np.array([[each.is_excluded for each in row] for row in by_idea], bool)
        self.is_blank: NDArray[np.bool_] = np.array([each.is_blank for each in readings], bool)
        self.closest = np.array(
            [
                [idea.wordings[each.wording].points for each in row]
                for idea, row in zip(self.ideas, by_idea, strict=True)
            ]
        )
        """The points of the wording that each answer comes closest to."""
        self._starts = scipy.special.ndtri(
            (self.by_words * (1 - self.denied)).clip(_SUREST, 1 - _SUREST)
        )
        self._words = list(map(_word_table, by_idea))
        variances = _VARIANCES | {
            "slope": _VARIANCES["slope"] * self._starts**2,
            "words": _VARIANCES["words"] * np.array([(t**2).sum(axis=1) for t in self._words]),
        }
        self.variance: Floats = np.asarray(sum(variances.values()))
        self.deviation: Floats = np.sqrt(self.variance + NOISE)
        self.mean: Floats = self._starts * self.deviation
        self._covariances: dict[int, Vector] = {}

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases(self.readings, len(self.ideas))

    @cached_property
    def _spellings(self) -> Any:
        return spellings([reading.text for reading in self.readings])

    def covariance_with(self, marked: Indices) -> Vector:
        """Return the prior covariance of the strengths, by (idea, marked answer, answer).

        Each marked answer's is kept, so that another mark costs little.
        """
        if new := [n for n in marked.tolist() if n not in self._covariances]:
            bearing, starts = self.phrases.bearing, self._starts.astype(np.float32)
            cosines = (bearing[:, new] @ bearing.mT).clip(-1, 1)
            spelling = (self._spellings[new] @ self._spellings.T).toarray().astype(np.float32)
            covariance = (
                _VARIANCES["strictness"]
                + _VARIANCES["slope"] * starts[:, new, None] * starts[:, None]
                + _VARIANCES["words"] * np.array([table[new] @ table.T for table in self._words])
                + _VARIANCES["spelling"] * spelling
                + _VARIANCES["meaning"] * cosines
                + _VARIANCES["paraphrase"] * np.exp((cosines - 1) / _PARAPHRASE_REACH)
            )
            self._covariances |= zip(new, covariance.swapaxes(0, 1), strict=True)
        return np.stack([self._covariances[n] for n in marked.tolist()], axis=1)


def _word_table(readings: Sequence[IdeaReading]) -> Vector:
    """Return how well each answer matches each word of one idea's wordings, around 0."""
    lengths = {each.wording: len(each.words) for each in readings if each.words}
    wordings, longest = max(lengths, default=0) + 1, max(lengths.values(), default=0)
    table = np.zeros((len(readings), wordings, longest), np.float32)
    for row, each in zip(table, readings, strict=True):
        if each.words:
            centred = 2 * np.array(each.words) / IdeaReading.BEST_MATCH - 1
            row[each.wording, : len(centred)] = centred / np.sqrt(len(centred))
    return table.reshape(len(readings), wordings * longest)
