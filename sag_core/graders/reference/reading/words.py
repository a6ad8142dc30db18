"""Which words of one text another text has, in any form or as a synonym."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sag_core.graders.reference.clauses import Range
from sag_core.records import Language, Question
from sag_core.rubric import get_matcher
from sag_core.rubric.lexicon import lexicon_of
from sag_core.rubric.reading import Readings
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.rubric.terms import Term, read_terms
from sag_core.rubric.vectors import Floats, WordVectors
from sag_core.rubric.word_similarity import WordSimilarity
from sag_core.text import split_text
from sag_core.text.grammar import Kind

SAME_WORD = 0.75
"""The similarity from which two words count as the same."""
_WEIGHT_OF_A_PROMPTS_WORD = 0.2
"""Repeating the question shows little."""


@dataclass(frozen=True)
class Words:
    """A text's content words, numbers and labels, with their places in it."""

    terms: tuple[Term, ...]
    ranges: tuple[Range, ...]


@dataclass(frozen=True)
class WordMatch:
    """How an answer's words cover those of a target, such as an idea. Shares are from 0 to 1."""

    recall: float = 0.0
    new_recall: float = 0.0
    """The same, with the words of the prompt counting less."""
    precision: float = 0.0
    in_order: float = 0.0
    """The share of the target's neighbouring words that are close and in order in the answer."""
    lacks_label: float = 0.0
    """The share of the target's numbers and single letters that the answer lacks."""
    has_opposite: bool = False
    differs_in_negation: bool = False


@dataclass(frozen=True)
class Alignment:
    """An answer's words against those of one idea."""

    given: Words
    similarity: Floats
    """From 0 to 1, by (the answer's word, the idea's word)."""
    weights: Floats
    """How much each of the idea's words tells: little, if the prompt or another idea has it."""


@lru_cache(maxsize=4096)
def words_of(text: str, language: Language) -> Words:
    """The text's meaningful words, or all of its words if it has none."""
    reading = Readings(split_text(text, language)).with_values
    every = read_terms(reading.passage)
    terms = [term for term in every if term.is_meaningful] or every
    return Words(tuple(terms), tuple(reading.sources[term.position] for term in terms))


def match_words(target: str, answer: str, prompt: str, language: Language) -> WordMatch:
    """How the answer's words cover the target's."""
    wanted, given = words_of(target, language).terms, words_of(answer, language)
    if not wanted or not given.terms:
        return WordMatch()
    similarity = _similarity_to(target, language, _word_vectors(language))
    signed = similarity.to([term.form for term in given.terms])
    best, closest = signed.max(axis=0).clip(0), signed.argmax(axis=0)
    asked = {term.form.stem for term in words_of(prompt, language).terms}
    weights = [_WEIGHT_OF_A_PROMPTS_WORD if term.form.stem in asked else 1.0 for term in wanted]
    labels = [i for i, term in enumerate(wanted) if term.form.kind == Kind.LABEL]
    negated = [
        bool(wanted[i].denial) != bool(given.terms[closest[i]].denial)
        for i in np.flatnonzero(best >= SAME_WORD)
    ]
    return WordMatch(
        float(best.mean()),
        float(np.average(best, weights=weights)),
        float(signed.max(axis=1).clip(0).mean()),
        _in_order(best, closest.tolist()),
        float(np.mean(best[labels] < SAME_WORD)) if labels else 0.0,
        bool((-signed.min(axis=0) > best).any()),
        any(negated),
    )


def align_words(ideas: Sequence[str], answer: str, question: Question) -> list[Alignment]:
    """Return how the answer's words compare with those of each idea."""
    language = question.language
    given = words_of(answer, language)
    forms = [term.form for term in given.terms]
    asked = {term.form.stem for term in words_of(question.prompt, language).terms}
    stems = [[term.form.stem for term in words_of(idea, language).terms] for idea in ideas]
    sharing = Counter(stem for of_idea in stems for stem in set(of_idea))
    alignments = []
    for idea, wanted in zip(ideas, stems, strict=True):
        weights = [(_WEIGHT_OF_A_PROMPTS_WORD if s in asked else 1.0) / sharing[s] for s in wanted]
        similarity = np.zeros((len(forms), len(wanted)), np.float32)
        if similarity.size:
            similarity = _similarity_to(idea, language, _word_vectors(language)).to(forms).clip(0)
        relative = np.array(weights, np.float32) / max(weights, default=1)
        alignments.append(Alignment(given, similarity, relative))
    return alignments


def _word_vectors(language: Language) -> WordVectors:
    matcher = get_matcher("semantic", language)
    assert isinstance(matcher, SemanticMatcher)
    return matcher.vectors


@lru_cache(maxsize=64)
def _similarity_to(target: str, language: Language, vectors: WordVectors) -> WordSimilarity:
    forms = [term.form for term in words_of(target, language).terms]
    return WordSimilarity(forms, vectors, lexicon_of(language))


def _in_order(best: Floats, closest: Sequence[int]) -> float:
    is_found = best >= SAME_WORD
    kept = [
        is_found[one] and is_found[next_one] and 0 < closest[next_one] - closest[one] <= 2
        for one, next_one in pairwise(range(len(best)))
    ]
    return float(np.mean(kept or is_found))
