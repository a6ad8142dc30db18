"""The fitted kernel ridge regression."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from sag_core.graders.ngrams.features import (
    REACH,
    ColumnIndex,
    Sparse,
    counted,
    differences,
    in_batches,
    occurrences,
    splits_at_spaces,
    stems,
)
from sag_core.graders.ngrams.hashing import Integers
from sag_core.graders.ngrams.products import WeightedProducts
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, Question
from sag_core.text import Passage, passage_of
from sag_core.text.deletion import without_words

_FILE = "ngrams.safetensors"
_WORDS_OF_CONTEXT = 8
"""A dictionary's word boundaries depend on the words nearby, so this many more are split again."""
_ANSWERS_KEPT = 16


class _Reading(NamedTuple):
    """A reading has one answer's feature counts, and what the kernel needs of them."""

    counts: Sparse
    products: Floats
    length: Floats


def gaussian_kernel(products: Floats, squares: Floats, others: Floats, sharpness: float) -> Floats:
    """Return the Gaussian kernel, from two sets' inner products and their squared lengths."""
    return np.asarray(np.exp(-sharpness * (squares[:, None] + others - 2 * products).clip(min=0)))


@dataclass(frozen=True)
class NgramRidge:
    """A fitted kernel ridge regression on `hashed_features`. It is a member of a blend."""

    columns: Integers
    weights: Floats
    """How much each column counts in the distance between two answers."""
    known: Sparse
    """The training answers."""
    coefficients: Floats
    sharpness: float
    mean: float

    def values(self, question: Question, answers: Sequence[Answer]) -> Floats:
        found = []
        for batch in in_batches(stems(question, answer) for answer in answers):
            features = self._counts(occurrences(batch), len(batch)).sign()
            found.append(self._values(self._products.of(features), features @ self.weights))
        return np.concatenate(found)

    def values_without(
        self, question: Question, answer: Answer, removals: Sequence[frozenset[int]]
    ) -> Floats:
        """Return the answer's `values` with each set of word positions deleted.

        Only the features near the deleted words are counted again, so deleting one word costs the
        same in an answer of any length.
        """
        passage, whole = passage_of(answer, question.language), self._whole(question, answer)
        if not any(removals):
            return self._values(whole.products, whole.length).repeat(len(removals))
        counts = whole.counts.toarray()[0]
        reach = REACH if splits_at_spaces(question, answer) else REACH + _WORDS_OF_CONTEXT
        windows = [_window(passage, removed, reach) for removed in removals]

        def stems_in(window: range, removed: frozenset[int] = frozenset()) -> list[str]:
            return stems(question, without_words(answer, passage, removed, window))

        found, remaining = [], iter(windows)
        for after in in_batches(map(stems_in, windows, removals)):
            before = list(map(cache(stems_in), islice(remaining, len(after))))
            both = self._counts(differences(before, after), 2 * len(after))
            change = both[len(after) :] - both[: len(after)]
            had = counts[change.indices]
            change.data = (had + change.data > 0) - np.sign(had)
            change.eliminate_zeros()
            products = whole.products + self._products.of(change)
            found.append(self._values(products, whole.length + change @ self.weights))
        return np.concatenate(found)

    @cached_property
    def _whole(self) -> Callable[[Question, Answer], _Reading]:
        """This reads an answer, and keeps the last few, as a method asks for each several times."""

        @lru_cache(maxsize=_ANSWERS_KEPT)
        def read(question: Question, answer: Answer) -> _Reading:
            counts = self._counts(occurrences([stems(question, answer)]), 1)
            return _Reading(counts, self._products.of(counts.sign()), counts.sign() @ self.weights)

        return read

    def _counts(self, found: tuple[Integers, Integers], texts: int) -> Sparse:
        """Return how often each of the model's features is among the (rows, columns) found."""
        rows, columns = found
        kept, places = self._index.find(columns)
        return counted(rows[kept], places, (texts, len(self.columns)))

    def _values(self, products: Floats, lengths: Floats) -> Floats:
        kernel = gaussian_kernel(products, lengths, self._known_lengths, self.sharpness)
        # Unlike BLAS, einsum rounds equal rows alike, so a word that changes nothing weighs 0.
        return np.asarray(self.mean + np.einsum("ij,j->i", kernel, self.coefficients))

    @cached_property
    def _index(self) -> ColumnIndex:
        return ColumnIndex(self.columns)

    @cached_property
    def _products(self) -> WeightedProducts:
        return WeightedProducts(self.known, self.weights)

    @cached_property
    def _known_lengths(self) -> Floats:
        return np.asarray(self.known @ self.weights)

    def save(self, folder: Path) -> None:
        names = [field.name for field in fields(self) if field.name != "known"]
        arrays = {name: np.atleast_1d(getattr(self, name)) for name in names}
        save_file(
            {**arrays, "indices": self.known.indices, "starts": self.known.indptr}, folder / _FILE
        )

    @classmethod
    def load(cls, folder: Path) -> "NgramRidge":
        from scipy import sparse

        stored = load_file(folder / _FILE)
        columns, indices, starts = stored["columns"], stored["indices"], stored["starts"]
        ones = np.ones(len(indices), np.float32)
        known = sparse.csr_matrix((ones, indices, starts), (len(starts) - 1, len(columns)))
        sharpness, mean = stored["sharpness"].item(), stored["mean"].item()
        return cls(columns, stored["weights"], known, stored["coefficients"], sharpness, mean)


def _window(passage: Passage, removed: frozenset[int], reach: int) -> range:
    """Return the positions from `reach` words before the first removed one to `reach` after."""
    if not removed:
        return range(0)
    words = passage.unpunctuated
    first, last = bisect_left(words, min(removed)), bisect_right(words, max(removed)) - 1
    start = words[first - reach] if first >= reach else 0
    return range(
        start, words[last + reach] + 1 if last + reach < len(words) else len(passage.words)
    )
