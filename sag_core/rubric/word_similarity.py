"""How alike two words are, by stem, spelling, word list and vector."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from sag_core.rubric.lexicon import Lexicon
from sag_core.rubric.vectors import Floats, WordVectors
from sag_core.text.grammar import Form, Kind

_SAME_STEM = 0.97
_SYNONYM = 0.88
_MISSPELT = 0.88
_DERIVED = 0.8
# An opposite draws the span to itself like a synonym, so that the match can then be refused.
_OPPOSITE = -0.8
_SAME_KIND = {
    Kind.BE: 0.9,
    Kind.DETERMINER: 0.3,
    Kind.PREPOSITION: 0.6,
    Kind.AUXILIARY: 0.6,
    Kind.PARTICLE: 0.5,
    Kind.LABEL: 0.2,
}
# Red is as near to blue as big is to large, so only a very high cosine counts as the same meaning.
_COSINES, _COSINE_SIMILARITIES = (0.1, 0.75), (0.0, 0.85)
_SAME_ENDING_AT_MOST = 0.45
_SHARED_FIRST_KANJI = 0.9
_SHARED_KANJI = 0.6
_ARTICLES = frozenset({"a", "an", "the"})
_KANJI = re.compile(r"[\u4e00-\u9fff]")
_CACHED_WORDS = 4096


class _Entry(NamedTuple):
    form: Form
    synonyms: set[str]
    opposites: set[str]


class WordSimilarity:
    """Compares any word with a fixed list of keyphrase words."""

    def __init__(self, forms: Sequence[Form], vectors: WordVectors, lexicon: Lexicon) -> None:
        self._vectors = vectors
        distinct = {form: index for index, form in enumerate(dict.fromkeys(forms))}
        self._own = [
            _Entry(form, lexicon.synonyms(form), lexicon.opposites(form)) for form in distinct
        ]
        self._spread = np.array([distinct[form] for form in forms])
        self._own_vectors = vectors.of([form.text for form in distinct])
        self._row = lru_cache(maxsize=_CACHED_WORDS)(self._compare)

    def to(self, forms: Sequence[Form]) -> Floats:
        """Return similarities, (forms, keyphrase words): 0 to 1, or negative for opposites."""
        return np.array([self._row(form) for form in forms], np.float32)

    def _compare(self, form: Form) -> Floats:
        cosines = self._own_vectors @ self._vectors.of([form.text])[0]
        related = np.interp(cosines, _COSINES, _COSINE_SIMILARITIES).tolist()
        row = [
            self._pair(entry, form, near) for entry, near in zip(self._own, related, strict=True)
        ]
        return np.array(row, np.float32).take(self._spread)

    def _pair(self, entry: _Entry, form: Form, related: float) -> float:
        """Return the similarity of two words, where `related` is that of their vectors."""
        key_form, synonyms, opposites = entry
        if key_form.stem == form.stem and {key_form.kind, form.kind} != {
            Kind.LABEL,
            Kind.DETERMINER,
        }:
            return 1.0 if key_form.text == form.text else _SAME_STEM
        if form.stem in opposites or form.text in opposites:
            return _OPPOSITE
        if key_form.kind != Kind.CONTENT or form.kind != Kind.CONTENT:
            if key_form.text in _ARTICLES and form.text in _ARTICLES and key_form.kind == form.kind:
                return _SYNONYM
            return _SAME_KIND.get(key_form.kind, 0.0) if key_form.kind == form.kind else 0.0
        if form.stem in synonyms:
            return _SYNONYM
        if key_form.stem[-4:] == form.stem[-4:]:
            # Pinocytosis and phagocytosis share word pieces, and so most of their vectors.
            related = min(related, _SAME_ENDING_AT_MOST)
        return max(related, self._spelling(key_form, form))

    def _spelling(self, key_form: Form, form: Form) -> float:
        """Return the similarity by shared kanji, by a typo, or by one stem starting the other."""
        if not key_form.text.isascii() and (kanji := set(_KANJI.findall(key_form.stem))):
            theirs = set(_KANJI.findall(form.stem))
            scale = _SHARED_FIRST_KANJI if key_form.stem[0] == form.stem[0] else _SHARED_KANJI
            return scale * 2 * len(kanji & theirs) / (len(kanji) + len(theirs))
        if key_form.text[0] != form.text[0]:  # mRNA and tRNA; typos in the first letter are rare
            return 0.0
        shortest = min(len(key_form.text), len(form.text))
        stem_edits = OSA.distance(key_form.stem, form.stem) + (1 if shortest < 6 else 0)
        edits = min(OSA.distance(key_form.text, form.text), stem_edits)
        if shortest >= 4 and edits <= (2 if shortest >= 8 else 1):
            # "Form" and "farm" are two words, where one of "batery" and "battery" is a typo.
            both_real = self._vectors.knows(key_form.text) and self._vectors.knows(form.text)
            return 0.0 if both_real else _MISSPELT
        root, longer = sorted((key_form.stem, form.stem), key=len)
        return _DERIVED if len(root) >= 5 and longer.startswith(root) else 0.0
