"""What ticked answers show of the ways in which students put each idea.

A phrase is promising for an idea if answers that have the idea hold one like it, and the others do
not. That finds wordings which the teacher's own does not resemble. Words that the teacher chose
stand in for their whole answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.learning.sums import Indices
from sag_core.graders.reference.reading.answers import Reading
from sag_core.graders.reference.vectors import Vector, unpacked

MOST_EXAMPLES = 60
_PULL = 20.0
"""How strongly a promising phrase draws an idea's attention from where the reading put it."""
_LEAST_ATTENTION = 0.01
_WEIGHT_OF_CHOSEN_WORDS = 3.0


@dataclass(frozen=True)
class Resemblance:
    """How each answer compares with the examples. Arrays are by (idea, answer)."""

    gains: Vector
    """By how much its cosine is higher with the answers that have the idea than with the others."""
    phrases: Indices
    """The position, among its own phrases, of the one that this rests on most."""


class Phrases:
    """The phrases of a question's answers, laid out by (answer, phrase) in one flat array."""

    def __init__(self, readings: Sequence[Reading], ideas: int) -> None:
        self._readings = readings
        counts = np.array([len(reading.phrases) for reading in readings], np.intp)
        self._starts, self._written = np.cumsum(counts) - counts, np.flatnonzero(counts)
        self._answers = np.repeat(np.arange(len(readings)), counts)
        """The answer that each phrase is in."""
        embeddings = [readings[n].phrase_vectors for n in self._written.tolist()]
        attention = [
            np.array([unpacked(idea.attention) for idea in readings[n].ideas])
            for n in self._written.tolist()
        ]
        self._embeddings = np.concatenate(embeddings) if embeddings else np.zeros((0, 1))
        self.bearing = np.zeros((ideas, len(readings), self._embeddings.shape[1]), np.float32)
        """What each answer says that bears on each idea: the mean embedding of those phrases."""
        for n, weights, rows in zip(self._written, attention, embeddings, strict=True):
            self.bearing[:, n] = weights @ rows
        self.bearing /= np.linalg.norm(self.bearing, axis=2, keepdims=True).clip(1e-9)
        relative = [each / each.max(axis=1, keepdims=True) for each in attention]
        self._attention = np.log(np.hstack([np.zeros((ideas, 0)), *relative]) + _LEAST_ATTENTION)
        self._closest: dict[tuple[int, tuple[int, ...]], Vector] = {}

    def resemblance(
        self, examples: Indices, stated: Vector, words: Mapping[tuple[int, int], Sequence[Range]]
    ) -> Resemblance:
        """Return how each answer compares with the examples, other than itself.

        Args:
            examples: The ticked answers' positions.
            stated: By (idea, example), 1 if it has the idea, -1 if not, and 0 if nobody said.
            words: By (idea, position), the words that the teacher chose.
        """
        closest = np.array([self._cosines(n, ()) for n in examples.tolist()])
        is_other = self._answers != examples[:, None]
        closest, others = closest * is_other, is_other.astype(np.float32)
        has, lacks = ((stated == side).astype(np.float32) for side in (1, -1))
        chosen, weight_of_chosen = np.zeros((2, *self._attention.shape), np.float32)
        for column, n in enumerate(examples.tolist()):
            for idea in np.flatnonzero(has[:, column]).tolist():
                if ranges := words.get((idea, n)):
                    weight = _WEIGHT_OF_CHOSEN_WORDS * others[column]
                    chosen[idea] += weight * self._cosines(n, self._holding(n, ranges))
                    weight_of_chosen[idea] += weight
                    has[idea, column] = 0
        having, lacking = has @ others + weight_of_chosen, lacks @ others
        promise = (has @ closest + chosen) / having.clip(1) - lacks @ closest / lacking.clip(1)
        # It takes examples on both sides, and a few of each, before their difference is trusted.
        balance = having * lacking / (having + lacking).clip(1)
        promise *= balance / (balance + 1)

        attention = np.exp(self._attention + _PULL * promise)
        starts, shape = self._starts[self._written], (len(stated), len(self._readings))
        gains, peaks, phrases = (
            np.zeros(shape, np.float32),
            np.zeros(shape),
            np.zeros(shape, np.intp),
        )
        weighted, whole = (np.add.reduceat(x, starts, 1) for x in (attention * promise, attention))
        gains[:, self._written] = weighted / whole
        peaks[:, self._written] = np.maximum.reduceat(attention, starts, 1)
        places = np.arange(len(self._answers)) - self._starts[self._answers]
        at_peak = places * (attention == peaks[:, self._answers])
        phrases[:, self._written] = np.maximum.reduceat(at_peak, starts, 1)
        return Resemblance(gains - gains[:, examples].mean(axis=1, keepdims=True), phrases)

    def _holding(self, position: int, ranges: Sequence[Range]) -> tuple[int, ...]:
        """Return the answer's phrases that share the most characters with these ranges."""
        shared = [
            sum(max(0, min(end, last) - max(start, first)) for first, last in ranges)
            for start, end in self._readings[position].phrases
        ]
        return tuple(np.flatnonzero(np.array(shared) >= 0.75 * max(shared)).tolist())

    def _cosines(self, position: int, phrases: tuple[int, ...]) -> Vector:
        """Return each phrase's cosine with the closest of these of one answer; () is all."""
        if (position, phrases) not in self._closest:
            rows = self._readings[position].phrase_vectors
            cosines = (rows[list(phrases)] if phrases else rows) @ self._embeddings.T
            self._closest[position, phrases] = cosines.max(axis=0)
        return self._closest[position, phrases]
