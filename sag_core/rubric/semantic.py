"""The matcher that finds paraphrases, and refuses negations and opposites."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np

from sag_core.records import Language, Rubric, RubricRow
from sag_core.rubric.conflicts import (
    AGREES,
    CONTRADICTS,
    DOUBTFUL,
    FOUND,
    denial_ceiling,
    similarity_ceiling,
)
from sag_core.rubric.cues import Cue, Match, Matcher, best_of_readings
from sag_core.rubric.numbers import wanted_numbers
from sag_core.rubric.reading import Reading, Readings, read_phrase, wordings_to_read
from sag_core.rubric.span_search import (
    Comparison,
    Key,
    SpanSearch,
    fitted_weights,
    terms_of,
    weight_of,
)
from sag_core.rubric.terms import Term, read_terms
from sag_core.rubric.vectors import Floats, WordVectors
from sag_core.text import Passage
from sag_core.text.grammar import Kind

# A threshold of 1 then asks for the keyphrase itself, as with the other matchers.
_BEST_PARAPHRASE = 0.99
# Extra words between the keyphrase's cost little: students pad their sentences.
_COST_OF_PADDING = 0.35
_WHOLE_KEYPHRASE = 0.88
_NO_MATCH = Match(0.0, 0, 0)


class SemanticMatcher(Matcher):
    """Looks for each keyphrase literally, and then for paraphrases with `SpanSearch`."""

    name = "semantic"
    description = (
        "Finds a keyphrase in other words, by word stems, spelling and word vectors. "
        "A negated, opposite or reversed phrase, or a wrong number, earns no points."
    )
    cue_threshold = 0.35
    credit_threshold = 0.8

    def __init__(self, vectors: WordVectors, weights: Mapping[str, float] | None = None) -> None:
        self.vectors = vectors
        self._weights = fitted_weights() if weights is None else weights
        self._search = lru_cache(maxsize=32)(self._prepare)

    def best_matches(self, passage: Passage, rubric: Rubric) -> list[Cue]:
        return best_of_readings(passage, rubric, self._matches)

    def _matches(self, readings: Readings, rubric: Rubric, by_value: bool) -> dict[int, Match]:
        reading = readings.get(by_value)
        terms = read_terms(reading.passage)
        excluded = [readings.excluded_words(row, by_value) for row in rubric.rows]
        best = [
            _literal_match(reading, terms, row, barred)
            for row, barred in zip(rubric.rows, excluded, strict=True)
        ]
        search = self._search(rubric, reading.passage.language, by_value)
        if terms and search.keys:
            self._add_paraphrases(best, search, reading, terms, excluded)
        return {index: match for index, match in enumerate(best) if match.similarity > 0}

    def _prepare(self, rubric: Rubric, language: Language, by_value: bool) -> SpanSearch:
        return SpanSearch(rubric, language, self.vectors, by_value)

    def _add_paraphrases(
        self,
        best: list[Match],
        search: SpanSearch,
        reading: Reading,
        terms: Sequence[Term],
        excluded: Sequence[frozenset[int]],
    ) -> None:
        """Replace each row's match in `best` where a paraphrase is better."""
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
                match = _best_of(_phrases(tidiest), match, index, key, comparison, reading)
            if match.similarity < self.credit_threshold:
                rival = _best_of(_phrases(whole), _NO_MATCH, index, key, comparison, reading)
                # Nor may "uses" pass for a cue when the whole is "uses no energy".
                overlaps = rival.first <= match.last and match.first <= rival.last
                refutes = overlaps and rival.similarity == CONTRADICTS
                match = rival if refutes or rival.similarity >= self.credit_threshold else match
            best[key.row] = match


def _literal_match(
    reading: Reading, terms: Sequence[Term], row: RubricRow, excluded: frozenset[int]
) -> Match:
    """Return the longest wording that stands in the answer as written, if possible undenied."""
    best = _NO_MATCH
    language, by_value = reading.passage.language, reading.by_value
    wordings = wordings_to_read(row.keyphrase, language, by_value)
    for phrase in sorted((wording.text for wording in wordings), key=len, reverse=True):
        numbers = wanted_numbers(phrase, row.keyphrase, language) if by_value else None
        folded = read_phrase(phrase, language).get(by_value).folded
        for words in reading.folded.occurrences(folded.text):
            agrees = not numbers or numbers.are_in(reading, words[0], words[-1])
            if agrees and excluded.isdisjoint(words):
                start, stop = (
                    bisect_left(terms, edge, key=lambda term: term.position)
                    for edge in (words.start, words.stop)
                )
                span = terms[start:stop]
                main = [term for term in span if term.is_meaningful] or span
                key = terms_of(phrase, language, by_value)
                if (similarity := denial_ceiling(key, span, main)) > best.similarity:
                    best = Match(similarity, words[0], words[-1])
                if similarity == AGREES:
                    return best
    return best


def _best_by_start(scores: Floats, recall: Floats) -> Floats:
    """Return the best span's score, width less one and recall, for each first term and key.

    The shape is (3, first terms, keys).
    """
    widths = scores.argmax(axis=0)
    recalls = recall.reshape(len(recall), -1)[widths.ravel(), np.arange(widths.size)]
    return np.array([scores.max(axis=0), widths, recalls.reshape(widths.shape)], np.float32)


def _phrases(by_start: Floats) -> list[tuple[float, slice]]:
    """Return each first term's best span unless a better one overlaps it, by falling recall."""
    scores, widths, recalls = by_start.tolist()
    taken = bytearray(len(scores))
    found = []
    for first in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
        if scores[first] == -np.inf:
            break
        span = slice(first, first + int(widths[first]) + 1)
        if not taken[first] and 1 not in taken[span]:
            taken[span] = b"\1" * (span.stop - first)
            found.append((recalls[first], span))
    return sorted(found, key=lambda candidate: -candidate[0])


def _best_of(
    phrases: Sequence[tuple[float, slice]],
    best: Match,
    index: int,
    key: Key,
    comparison: Comparison,
    reading: Reading,
) -> Match:
    """Return the most similar of these phrases, or `best` if none beats it."""
    terms, likeness, wanted = comparison
    for recall, span in phrases:
        if recall <= best.similarity:
            break
        core = _core(span, wanted[span, index].tolist())
        weights = [weight_of(term) for term in terms[core]]
        padding = 1 - fmean(wanted[core, index].tolist(), weights)
        similarity = round(min(recall * (1 - _COST_OF_PADDING * padding), _BEST_PARAPHRASE), 4)
        if similarity > best.similarity:
            to_key = likeness[span, key.columns]
            ceiling, is_partial = similarity_ceiling(key.terms, terms[span], to_key)
            last = terms[span.stop - 1].position
            start = terms[span.start].position
            lacks_number = bool(key.numbers and not key.numbers.are_in(reading, start, last))
            if lacks_number:
                ceiling = min(ceiling, DOUBTFUL)
            if (similarity := min(similarity, ceiling)) > best.similarity:
                trim = _has_extra_subject(key, recall, terms[span.start : core.start])
                first = core.start if trim else span.start
                # A particle belongs to the word before it, so で上昇気流 is no phrase.
                while terms[first].form.kind == Kind.PARTICLE and first + 1 < span.stop:
                    first += 1
                is_partial = is_partial and not lacks_number
                best = Match(similarity, terms[first].position, last, lacks_number, is_partial)
    return best


def _core(span: slice, wanted: Sequence[float]) -> slice:
    """Return the part of the span from the first to the last of the keyphrase's words."""
    found = [at for at, value in enumerate(wanted, span.start) if value >= FOUND]
    return slice(found[0], found[-1] + 1) if found else span


def _has_extra_subject(key: Key, recall: float, before_core: Sequence[Term]) -> bool:
    """Return whether the span starts with a subject that the keyphrase does not have.

    Without a parser, "The pump requires energy" reads as one phrase for "uses energy".
    """
    is_bare = key.terms[0].form.kind == Kind.CONTENT
    return is_bare and recall >= _WHOLE_KEYPHRASE and any(t.is_meaningful for t in before_core)
