"""Phrases that mark high-scoring answers and that the rubric misses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from sag_core.records import Answer, Question
from sag_core.rubric.cues import Matcher, find_cues, word_signal
from sag_core.rubric.syntax import escape
from sag_core.rubric.terms import read_terms
from sag_core.text import Passage, passage_of, rules_of, split_text
from sag_core.text.contractions import join_contractions
from sag_core.text.grammar import Denial, Kind

_LEAST_HIGH_ANSWERS = 2
_LEAST_Z = 1.64
# A phrase says more than a word, so it goes first when the evidence is about the same.
_BONUS_PER_CONTENT_WORD = 0.25
_ANSWERS_CHECKED = 25
_SAME_SPELLING = 0.8

_Stems = tuple[str, ...]
_Places = dict[int, range]
"""For each answer that holds a phrase, the words of its first occurrence."""


@dataclass(frozen=True)
class Suggestion:
    """A proposed keyphrase, with the number and share of high- and low-scoring answers that have
    it.

    High-scoring answers are those above the mean score; the rest are low-scoring.
    """

    phrase: str
    """Ready to use as a keyphrase."""
    high_count: int
    low_count: int
    high_share: float
    low_share: float
    example: str
    """A high-scoring answer that holds the phrase."""


def suggest_keyphrases(
    question: Question,
    answers: Sequence[Answer],
    matcher: Matcher,
    threshold: float | None = None,
    limit: int = 10,
) -> list[Suggestion]:
    """Return phrases that are much commoner in high-scoring answers and not in the rubric.

    Pass training answers only, or the rubric is fitted to the test.
    """
    graded = [
        (answer.score, join_contractions(passage_of(answer, question.language)))
        for answer in answers
        if answer.score is not None
    ]
    if len({score for score, _ in graded}) < 2:
        return []
    mean = fmean(score for score, _ in graded)
    high = [passage for score, passage in graded if score > mean]
    low = [passage for score, passage in graded if score <= mean]
    in_high, in_low = _index(high), _index(low)

    @cache
    def cued_words(answer: int) -> tuple[float, ...]:
        passage = high[answer]
        return word_signal(passage, find_cues(passage, question.rubric, matcher, threshold))

    def rubric_finds(places: _Places) -> bool:
        checked = list(places.items())[:_ANSWERS_CHECKED]
        cued = [cued_words(a)[i] > 0 for a, at in checked for i in at if i in high[a].content]
        return 2 * sum(cued) > len(cued)

    stem = rules_of(question.language).stem
    prompt_stems = {stem(w.lemma) for w in split_text(question.prompt, question.language).words}
    strengths = {}
    for stems, places in in_high.items():
        echoes_prompt = len(stems) == 1 and stems[0] in prompt_stems
        if len(places) >= _LEAST_HIGH_ANSWERS and not echoes_prompt:
            z = _z_score(len(places), len(high), len(in_low.get(stems, ())), len(low))
            if z >= _LEAST_Z:
                answer, words = next(iter(places.items()))
                content = len(high[answer].content.intersection(words))
                strengths[stems] = z * (1 + _BONUS_PER_CONTENT_WORD * min(content - 1, 2))

    chosen: dict[_Stems, Suggestion] = {}
    for stems in sorted(strengths, key=lambda stems: (-strengths[stems], stems)):
        if len(chosen) >= limit:
            break
        places = in_high[stems]
        repeats = any(_is_near(stems, places, other, in_high[other]) for other in chosen)
        if not repeats and not rubric_finds(places):
            chosen[stems] = _describe(places, high, len(in_low.get(stems, ())), len(low))
    return list(chosen.values())


def _index(passages: Sequence[Passage]) -> dict[_Stems, _Places]:
    index: dict[_Stems, _Places] = defaultdict(dict)
    for answer, passage in enumerate(passages):
        stems = tuple(rules_of(passage.language).stem(word.lemma) for word in passage.words)
        for words in _candidates(passage):
            index[stems[words.start : words.stop]].setdefault(answer, words)
    return index


def _candidates(passage: Passage) -> Iterator[range]:
    """Return short runs with a content word or negation at each end, and no punctuation."""
    words, terms, rules = passage.words, read_terms(passage), rules_of(passage.language)
    content = {term.position for term in terms if term.form.kind == Kind.CONTENT}
    negators = {term.position for term in terms if term.form.kind == Kind.NEGATOR}
    denied = {term.position for term in terms if term.denial == Denial.DIRECT}
    edges = content | negators
    for first in sorted(edges):
        if words[first].part_of_speech in ("接尾辞", "助動詞"):
            continue
        for last in range(first, min(len(words), first + rules.phrase_length)):
            if last not in edges:
                if words[last].is_punctuation and not rules.is_joiner(passage, last):
                    break
            elif not content.isdisjoint(run := range(first, last + 1)):
                # "Using energy" out of "without using energy" would reward the opposite.
                loses_negation = not denied.isdisjoint(run) and negators.isdisjoint(run)
                if not loses_negation:
                    yield run


def _z_score(high_count: int, high_total: int, low_count: int, low_total: int) -> float:
    """Return the two-proportion z statistic, with pooled variance; 0 if that variance is 0."""
    pooled = (high_count + low_count) / (high_total + low_total)
    error = sqrt(pooled * (1 - pooled) * (1 / high_total + 1 / low_total))
    return (high_count / high_total - low_count / low_total) / error if error else 0.0


def _is_near(stems: _Stems, places: _Places, other: _Stems, other_places: _Places) -> bool:
    """Return whether one phrase holds the other, is spelled like it, or mostly marks its words."""
    if set(stems) <= set(other) or set(other) <= set(stems):
        return True
    if Levenshtein.normalized_similarity(" ".join(stems), " ".join(other)) >= _SAME_SPELLING:
        return True
    shared = sum(not set(at).isdisjoint(other_places.get(a, ())) for a, at in places.items())
    return 2 * shared >= min(len(places), len(other_places))


def _describe(
    places: _Places, high: Sequence[Passage], low_count: int, low_total: int
) -> Suggestion:
    written = {
        answer: high[answer].text[high[answer].words[at[0]].start : high[answer].words[at[-1]].end]
        for answer, at in places.items()
    }
    commonest = Counter(written.values()).most_common(1)[0][0]
    example = min((high[a].text for a, text in written.items() if text == commonest), key=len)
    return Suggestion(
        phrase=escape(" ".join(commonest.split())),
        high_count=len(places),
        low_count=low_count,
        high_share=len(places) / len(high),
        low_share=low_count / low_total,
        example=example,
    )
