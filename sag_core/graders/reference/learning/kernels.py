"""How alike two answers are, in each of the ways that let one's mark inform the other's score."""

from collections.abc import Sequence, Sized
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from sag_core.graders.ngrams.hashing import murmur_hashes
from sag_core.graders.reference.prior import Weights
from sag_core.graders.reference.reading.answers import Reading
from sag_core.graders.reference.vectors import unpacked
from sag_core.metrics.estimate import Floats
from sag_core.text.normalize import fold

KERNELS = (
    "leniency",
    "quality",
    "features",
    "ideas",
    "meaning",
    "paraphrase",
    "states",
    "spelling",
    "copy",
)

Positions = NDArray[np.intp]

_MOST_CHARACTERS = 4000
_FEWEST_TYPICAL, _MOST_TYPICAL = 3, 40
"""How many marked answers show what is typical."""
_TINY = 1e-6
_HASHED_NGRAMS = 2**20
_PARAPHRASE_REACH = 0.15
"""The cosine distance at which two answers' `paraphrase` kernel has fallen to 1/e."""


class Kernels:
    """The kernels among some answers, none of them blank.

    A value depends on its two answers alone, so a score does not depend on the rest of the class.
    """

    def __init__(self, readings: Sequence[Reading], weights: Weights) -> None:
        self.variances = weights.variances
        self.quality = np.array([weights.quality(reading.features) for reading in readings])
        names = list(weights.means)
        table = _table(
            [[reading.features[name] for name in names] for reading in readings], len(names)
        )
        means, deviations = ([of[n] for n in names] for of in (weights.means, weights.deviations))
        strengths = _table([[idea.chance for idea in reading.ideas] for reading in readings])
        self._linear = {
            "leniency": np.ones((len(readings), 1)),
            "quality": self.quality[:, None],
            "features": (table - means) / deviations / np.sqrt(len(names)),
            "ideas": (2 * strengths - 1) / np.sqrt(strengths.shape[1]),
            "meaning": _table([unpacked(reading.embedding) for reading in readings]),
            "states": _table([unpacked(reading.states) for reading in readings]),
        }
        self._ngrams = spellings([reading.text for reading in readings])

    def each(self, rows: Positions, columns: Positions) -> dict[str, Floats]:
        """Each of `KERNELS` between the answers at these positions."""
        parts = {name: table[rows] @ table[columns].T for name, table in self._linear.items()}
        spelling = (self._ngrams[rows] @ self._ngrams[columns].T).toarray()
        paraphrase = np.exp((parts["meaning"] - 1) / _PARAPHRASE_REACH)
        return parts | {"paraphrase": paraphrase, "spelling": spelling, "copy": spelling**6}

    def covariance(self, rows: Positions, columns: Positions) -> Floats:
        """The prior covariance of these answers' hidden qualities."""
        parts = self.each(rows, columns)
        total: Floats = np.sum([self.variances[name] * parts[name] for name in KERNELS], axis=0)
        return total

    def typicality(self, marked: Positions) -> Floats:
        """Return how much more each answer is like the marked ones than they are like each other.

        Right answers resemble each other, and wrong ones go wrong in many ways. An answer's own
        copies are left out, and few marks count for little.
        """
        if len(marked) < _FEWEST_TYPICAL:
            return np.zeros(len(self.quality))
        some = marked[:: ceil(len(marked) / _MOST_TYPICAL)]
        meanings = self._linear["meaning"]
        spelling = (self._ngrams @ self._ngrams[some].T).toarray()
        likeness, weights = meanings @ meanings[some].T + spelling, 1 + _TINY - spelling**6
        mean = np.average(likeness, axis=1, weights=weights)
        trust = len(some) / (len(some) + _FEWEST_TYPICAL)
        return np.asarray(trust * (mean - mean[some].mean()), float)

    def variance(self) -> Floats:
        """The diagonal of the covariance."""
        squares = {name: np.square(table).sum(axis=1) for name, table in self._linear.items()}
        ones = np.ones(len(self.quality))
        total: Floats = np.sum([self.variances[n] * squares.get(n, ones) for n in KERNELS], axis=0)
        return total


def spellings(texts: Sequence[str]) -> Any:
    """Return each text's character n-grams, as the rows of a sparse matrix, each of length 1.

    It is the matrix of scikit-learn's `HashingVectorizer`, which takes a second to import.
    """
    words = [fold(text[:_MOST_CHARACTERS]).lower().split() for text in texts or [""]]
    places = {word: place for place, word in enumerate(dict.fromkeys(chain(*words)))}
    by_word = list(map(_ngrams, places))
    ngrams = list(chain(*by_word))
    bounds = np.cumsum([0, *map(len, ngrams)])
    hashes = murmur_hashes(np.frombuffer(b"".join(ngrams), np.uint8), bounds[:-1], bounds[1:])
    of_words = _ones(by_word, np.abs(hashes.astype(int)) % _HASHED_NGRAMS, _HASHED_NGRAMS)
    found = _ones(words, [places[word] for word in chain(*words)], len(places)) @ of_words
    found.sort_indices()
    counts = np.diff(found.indptr)
    found.data = 1 / np.sqrt(np.repeat(counts, counts))
    return found


def _ngrams(word: str) -> list[bytes]:
    """Return the runs of two to four characters in the word, with a space on each side of it."""
    text = f" {word} "
    return [text[at : at + n].encode() for n in (2, 3, 4) for at in range(len(text) - n + 1)]


def _ones(rows: Sequence[Sized], columns: ArrayLike, width: int) -> Any:
    """Return a sparse matrix with a 1 in these columns, of which each row takes its own count."""
    ends = np.cumsum([0, *map(len, rows)])
    return scipy.sparse.csr_matrix((np.ones(ends[-1]), columns, ends), (len(rows), width))


def _table(rows: Sequence[ArrayLike], width: int = 1) -> Floats:
    """The rows as a matrix, which has `width` columns if there are none."""
    return np.array(rows, float) if rows else np.zeros((0, width))
