"""Scores every span of an answer against every keyphrase at once."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sag_core.records import Language, Rubric
from sag_core.rubric.conflicts import FOUND
from sag_core.rubric.lexicon import lexicon_of
from sag_core.rubric.numbers import WantedNumbers, wanted_numbers
from sag_core.rubric.reading import read_phrase, wordings_to_read
from sag_core.rubric.terms import Term, read_terms
from sag_core.rubric.vectors import Floats, WordVectors
from sag_core.rubric.word_similarity import WordSimilarity
from sag_core.text import rules_of
from sag_core.text.grammar import Break, Kind

_MINOR_WEIGHTS = {Kind.LABEL: 0.7, Kind.NEGATOR: 0.5, Kind.PARTICLE: 0.08}
_STOP_WEIGHT = 0.2
_SAME_WORD = 0.85
_WIDEST = 48
_CELLS_AT_ONCE = 1_000_000


@cache
def fitted_weights() -> Mapping[str, float]:
    """Return each feature's weight in choosing a span. benchmarks/cue_matching.py fits them."""
    listing = files("sag_core.rubric").joinpath("data", "span_weights.json").read_text("utf-8")
    return dict(json.loads(listing))


def weight_of(term: Term) -> float:
    """Return how much a term counts in a span's recall: 1 for a content word, less for others."""
    kind = term.form.kind
    return 1.0 if kind == Kind.CONTENT else _MINOR_WEIGHTS.get(kind, _STOP_WEIGHT)


@dataclass(frozen=True)
class Key:
    """One alternative of a row's keyphrase."""

    row: int
    terms: Sequence[Term]
    optional: Sequence[Term]
    """The terms of its optional parts. A span may hold them, but they add nothing to its recall."""
    columns: slice
    """Where `terms` stand among the words of all keys. `optional` comes next."""
    numbers: WantedNumbers | None


class Comparison(NamedTuple):
    """An answer's terms, and their similarity to the words of every key."""

    terms: Sequence[Term]
    likeness: Floats
    """Shape (terms, words of all keys). Negative for opposites."""
    wanted: Floats
    """Shape (terms, keys): each term's highest likeness to a word of the key."""


@dataclass(frozen=True)
class Spans:
    """A block of candidate spans with their features for each key.

    The arrays have, or broadcast to, the shape (widths, first terms, keys).
    """

    allowed: NDArray[np.bool_]
    recall: Floats
    """How much of the key, by weight, the span holds."""
    features: Mapping[str, Floats | NDArray[np.bool_]]

    def scores(self, weights: Mapping[str, float]) -> Floats:
        """Return each span's weighted sum of features; −∞ where it is not allowed."""
        # Adding the small arrays first leaves few additions of full size.
        total = np.zeros(1, np.float32)
        for name in sorted(self.features, key=lambda name: self.features[name].size):
            total = total + np.float32(weights[name]) * self.features[name]
        return np.where(self.allowed, total, np.float32(-np.inf))


class SpanSearch:
    """A rubric's keyphrases, prepared once to be compared with any number of answers."""

    def __init__(
        self, rubric: Rubric, language: Language, vectors: WordVectors, by_value: bool = False
    ) -> None:
        self.keys = list(_keys(rubric, language, by_value))
        if not self.keys:
            return
        words = [term for key in self.keys for term in (*key.terms, *key.optional)]
        self._words = WordSimilarity([term.form for term in words], vectors, lexicon_of(language))
        self._subject_comes_first = rules_of(language).marker_follows
        self._key_starts = [key.columns.start for key in self.keys]
        self._shares = np.zeros((len(words), len(self.keys)), np.float32)
        for index, key in enumerate(self.keys):
            weights = np.array([weight_of(term) for term in key.terms])
            self._shares[key.columns, index] = weights / weights.sum()
        self._is_optional = ~self._shares.any(axis=1)
        self._owners = np.searchsorted(self._key_starts, np.arange(len(words)), "right") - 1
        self._sizes = np.array([len(key.terms) for key in self.keys], np.float32)
        self._widths = np.array([2 * len(key.terms) + len(key.optional) + 4 for key in self.keys])
        self._phrase_breaks = np.array(
            [sum(t.break_before >= Break.PHRASE for t in key.terms[1:]) for key in self.keys],
            np.float32,
        )

    def compare(self, terms: Sequence[Term]) -> Comparison:
        """Return the similarity of each of an answer's terms to each word of the keys."""
        likeness = self._words.to([term.form for term in terms])
        # In "high to low", each word is welcome although it is the other's opposite.
        welcome = self._highest_by_key(likeness).take(self._owners, axis=1) >= _SAME_WORD
        likeness[welcome & (likeness < 0)] = 0
        wanted = self._highest_by_key(np.abs(likeness))
        if self._is_optional.any():  # a word of an optional part must not pass for a required one
            as_required = self._highest_by_key(np.abs(likeness) * ~self._is_optional)
            likeness[(wanted > as_required).take(self._owners, axis=1)] = 0
        return Comparison(terms, likeness, wanted)

    def _highest_by_key(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self._key_starts, axis=1)

    def spans(self, comparison: Comparison, excluded: NDArray[np.bool_]) -> Iterator[Spans]:
        """Yield all spans within a sentence, in blocks. `excluded` has shape (terms, keys)."""
        terms, likeness, wanted = comparison
        count = len(terms)
        breaks = np.array([*(term.break_before for term in terms), Break.SENTENCE])
        kinds = np.array([term.form.kind for term in terms])
        weights = np.array([weight_of(term) for term in terms], np.float32)[:, None]
        sentences = np.cumsum(breaks == Break.SENTENCE)
        clauses = np.cumsum(breaks >= Break.CLAUSE)
        phrases = np.cumsum(breaks >= Break.PHRASE, dtype=np.float32)
        longest_sentence = np.diff(np.flatnonzero(breaks == Break.SENTENCE)).max()
        widths = np.arange(min(longest_sentence, self._widths.max(), _WIDEST))
        fits_key = (widths[:, None] < self._widths)[:, None]
        length_ratio = np.log((widths[:, None] + 1) / self._sizes, dtype=np.float32)[:, None]
        closeness = np.abs(likeness)
        block = max(1, _CELLS_AT_ONCE // (len(widths) * likeness.shape[1]))

        for offset in range(0, count, block):
            firsts = np.arange(offset, min(count, offset + block))
            inside = firsts + widths[:, None] < count
            lasts = np.minimum(firsts + widths[:, None], count - 1)

            best = closeness.take(lasts, axis=0)
            for width in range(1, len(best)):  # faster than accumulate along this axis
                np.maximum(best[width], best[width - 1], out=best[width])
            recall = (best.reshape(-1, best.shape[2]) @ self._shares).reshape(*lasts.shape, -1)
            extra = _totals(weights * (1 - wanted), firsts, lasts)
            one_sentence = inside & (sentences[firsts] == sentences[lasts])
            allowed = one_sentence[..., None] & fits_key & (recall > 0)
            if self._subject_comes_first:
                # The 陸 of あたたまりやすいので、陸 is the next clause's subject.
                one_clause = (clauses[firsts] == clauses[lasts])[..., None]
                allowed &= one_clause | (closeness[firsts][:, self._key_starts] >= FOUND)
            if excluded.any():
                allowed &= _totals(excluded, firsts, lasts) == 0
            new_phrases = (phrases[lasts] - phrases[firsts])[..., None]
            opening, closing = breaks[firsts, None], breaks[lasts + 1, None]
            yield Spans(
                allowed,
                recall,
                {
                    "recall": recall,
                    "imprecision": extra / _totals(weights, firsts, lasts),
                    "extra_words": extra / np.sqrt(self._sizes),
                    "shorter_than_key": np.maximum(-length_ratio, 0),
                    "extra_phrases": np.maximum(new_phrases - self._phrase_breaks, 0),
                    "starts_phrase": opening >= Break.PHRASE,
                    "starts_at_weak_break": opening == Break.WEAK,
                    "starts_with_conjunction": (kinds[firsts, None] == Kind.COORDINATOR)
                    | (kinds[firsts, None] == Kind.SUBORDINATOR),
                    "ends_phrase": closing >= Break.PHRASE,
                    "ends_at_weak_break": closing == Break.WEAK,
                    "ends_with_meaning": kinds[lasts, None] <= Kind.LABEL,
                },
            )


def _totals(
    values: Floats | NDArray[np.bool_], firsts: NDArray[np.int_], lasts: NDArray[np.int_]
) -> Floats:
    """Return the sum of the terms' values over each span."""
    so_far = np.zeros((len(values) + 1, values.shape[1]), np.float32)
    np.cumsum(values, axis=0, out=so_far[1:])
    return so_far.take(lasts + 1, axis=0) - so_far[firsts]


@lru_cache(maxsize=4096)
def terms_of(phrase: str, language: Language, by_value: bool) -> Sequence[Term]:
    """Return the terms of a keyphrase's wording, in one of its readings."""
    return read_terms(read_phrase(phrase, language).get(by_value).passage)


def _keys(rubric: Rubric, language: Language, by_value: bool) -> Iterator[Key]:
    column = 0
    for index, row in enumerate(rubric.rows):
        optional_parts: dict[str, dict[str, None]] = {}
        for wording in wordings_to_read(row.keyphrase, language, by_value):
            optional_parts.setdefault(wording.required, {}).update(dict.fromkeys(wording.optional))
        for required, parts in optional_parts.items():
            if terms := terms_of(required, language, by_value):
                extra = {t.form: t for part in parts for t in terms_of(part, language, by_value)}
                numbers = wanted_numbers(required, row.keyphrase, language) if by_value else None
                columns = slice(column, column + len(terms))
                yield Key(index, terms, list(extra.values()), columns, numbers)
                column += len(terms) + len(extra)
