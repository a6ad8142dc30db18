"""The matcher that finds paraphrases, and refuses negations and opposites."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sag_core.records import Language, Rubric, RubricRow
from sag_core.rubric.conflicts import AGREES, CONTRADICTS, FOUND, denial_ceiling, similarity_ceiling
from sag_core.rubric.cues import Cue, Matcher
from sag_core.rubric.folded import FoldedPassage, fold_phrase
from sag_core.rubric.span_search import Comparison, Key, SpanSearch, fitted_weights, weight_of
from sag_core.rubric.syntax import wordings
from sag_core.rubric.terms import Kind, Term, read_terms
from sag_core.rubric.vectors import Floats, WordVectors
from sag_core.text import Passage, split_text

# A threshold of 1 then asks for the keyphrase itself, as with the other matchers.
_BEST_PARAPHRASE = 0.99
# Extra words between the keyphrase's cost little: students pad their sentences.
_COST_OF_PADDING = 0.35
_WHOLE_KEYPHRASE = 0.88


class _Match(NamedTuple):
    similarity: float
    first: int
    """Among the passage's words."""
    last: int


_NO_MATCH = _Match(0.0, 0, 0)


class SemanticMatcher(Matcher):
    name = "semantic"
    description = (
        "Finds a keyphrase in other words, by word stems, spelling and word vectors. "
        "A negated, opposite or reversed phrase earns no points."
    )
    cue_threshold = 0.35
    credit_threshold = 0.8

    def __init__(self, vectors: WordVectors, weights: Mapping[str, float] | None = None) -> None:
        self.vectors = vectors
        self._weights = fitted_weights() if weights is None else weights
        self._search = lru_cache(maxsize=32)(self._prepare)

    def best_matches(self, passage: Passage, rubric: Rubric) -> list[Cue]:
        folded, terms = FoldedPassage.of(passage), read_terms(passage)
        excluded = [folded.excluded_words(row) for row in rubric.rows]
        best = [
            _literal_match(folded, terms, row, barred)
            for row, barred in zip(rubric.rows, excluded, strict=True)
        ]
        search = self._search(rubric, passage.language)
        if terms and search.keys:
            self._add_paraphrases(best, search, terms, excluded)
        return [
            Cue(row, passage.words[match.first].start, passage.words[match.last].end, match[0])
            for row, match in zip(rubric.rows, best, strict=True)
            if match.similarity > 0
        ]

    def _prepare(self, rubric: Rubric, language: Language) -> SpanSearch:
        return SpanSearch(rubric, language, self.vectors)

    def _add_paraphrases(
        self,
        best: list[_Match],
        search: SpanSearch,
        terms: Sequence[Term],
        excluded: Sequence[frozenset[int]],
    ) -> None:
        barred = np.zeros((len(terms), len(search.keys)), np.bool_)
        for index, key in enumerate(search.keys):
            if words := excluded[key.row]:
                barred[:, index] = [term.position in words for term in terms]
        comparison = search.compare(terms)
        blocks = []
        for spans in search.spans(comparison, barred):
            scores = spans.scores(self._weights)
            # Points must not be lost because a part of the keyphrase makes a tidier phrase.
            of_whole = np.where(spans.recall >= _WHOLE_KEYPHRASE, scores, -np.inf)
            blocks.append([_best_by_start(ranking, spans.recall) for ranking in (scores, of_whole)])
        by_key = np.concatenate(blocks, axis=2).transpose(3, 0, 1, 2)
        for index, key in enumerate(search.keys):
            tidiest, whole = by_key[index]
            match = best[key.row]
            if match.similarity < AGREES:
                match = _best_of(_phrases(tidiest), match, index, key, comparison)
            if match.similarity < self.credit_threshold:
                rival = _best_of(_phrases(whole), _NO_MATCH, index, key, comparison)
                # Nor may "uses" pass for a cue when the whole is "uses no energy".
                overlaps = rival.first <= match.last and match.first <= rival.last
                refutes = overlaps and rival.similarity == CONTRADICTS
                match = rival if refutes or rival.similarity >= self.credit_threshold else match
            best[key.row] = match


def _literal_match(
    folded: FoldedPassage, terms: Sequence[Term], row: RubricRow, excluded: frozenset[int]
) -> _Match:
    """The longest wording that stands in the answer as written, if possible undenied."""
    best = _NO_MATCH
    for wording in sorted(wordings(row.keyphrase), key=lambda wording: -len(wording.text)):
        for words in folded.occurrences(fold_phrase(wording.text, folded.language)):
            if excluded.isdisjoint(words):
                start, stop = (
                    bisect_left(terms, edge, key=lambda term: term.position)
                    for edge in (words.start, words.stop)
                )
                span = terms[start:stop]
                main = [term for term in span if term.is_meaningful] or span
                key = _terms_of(wording.text, folded.language)
                if (similarity := denial_ceiling(key, span, main)) > best.similarity:
                    best = _Match(similarity, words[0], words[-1])
                if similarity == AGREES:
                    return best
    return best


@lru_cache(maxsize=4096)
def _terms_of(phrase: str, language: Language) -> Sequence[Term]:
    return read_terms(split_text(phrase, language))


def _best_by_start(scores: Floats, recall: Floats) -> Floats:
    """Shape (3, first terms, keys): the best span's score, its width less one, and its recall."""
    widths = scores.argmax(axis=0)
    recalls = recall.reshape(len(recall), -1)[widths.ravel(), np.arange(widths.size)]
    return np.array([scores.max(axis=0), widths, recalls.reshape(widths.shape)], np.float32)


def _phrases(by_start: Floats) -> list[tuple[float, slice]]:
    """Of each first term's best span, those that no better one overlaps, by falling recall."""
    scores, widths, recalls = by_start.tolist()
    taken = bytearray(len(scores))
    found = []
    for first in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
        if scores[first] == -np.inf:
            break
        if (
            not taken[first]
            and 1 not in taken[span := slice(first, first + int(widths[first]) + 1)]
        ):
            taken[span] = b"\1" * (span.stop - first)
            found.append((recalls[first], span))
    return sorted(found, key=lambda candidate: -candidate[0])


def _best_of(
    phrases: Sequence[tuple[float, slice]],
    best: _Match,
    index: int,
    key: Key,
    comparison: Comparison,
) -> _Match:
    """The most similar of these phrases, or `best` if none beats it."""
    terms, likeness, wanted = comparison
    for recall, span in phrases:
        if recall <= best.similarity:
            break
        core = _core(span, wanted[span, index].tolist())
        weights = [weight_of(term) for term in terms[core]]
        padding = 1 - fmean(wanted[core, index].tolist(), weights)
        similarity = round(min(recall * (1 - _COST_OF_PADDING * padding), _BEST_PARAPHRASE), 4)
        if similarity > best.similarity:
            ceiling = similarity_ceiling(key.terms, terms[span], likeness[span, key.columns])
            if (similarity := min(similarity, ceiling)) > best.similarity:
                trim = _has_extra_subject(key, recall, terms[span.start : core.start])
                first = core.start if trim else span.start
                best = _Match(similarity, terms[first].position, terms[span.stop - 1].position)
    return best


def _core(span: slice, wanted: Sequence[float]) -> slice:
    """From the first to the last of the span's words that are the keyphrase's."""
    found = [at for at, value in enumerate(wanted, span.start) if value >= FOUND]
    return slice(found[0], found[-1] + 1) if found else span


def _has_extra_subject(key: Key, recall: float, before_core: Sequence[Term]) -> bool:
    """Without a parser, "The pump requires energy" reads as one phrase for "uses energy"."""
    is_bare = key.terms[0].form.kind == Kind.CONTENT
    return is_bare and recall >= _WHOLE_KEYPHRASE and any(t.is_meaningful for t in before_core)
