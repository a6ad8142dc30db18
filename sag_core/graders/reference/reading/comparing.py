"""Comparing answers with the model answer's ideas, by embeddings and entailment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sag_core.graders.reference.clauses import Range, first_words, plain, sentences, word_count
from sag_core.graders.reference.ideas import (
    Idea,
    Wording,
    ideas_of,
    reference_ideas,
    target_answers,
)
from sag_core.graders.reference.models import Models
from sag_core.graders.reference.reading.phrases import LONG_TEXT, phrases_of
from sag_core.graders.reference.vectors import Vector, vectors_of
from sag_core.progress import Progress
from sag_core.records import Question

Pair = tuple[str, str]
"""(premise, hypothesis)"""

_MOST_SENTENCES = 100
_LEAST_NEW = 0.3
"""Of a model answer that all but repeats the prompt, the rest would be noise."""
_WORDS_FOR_IDEAS = 100
"""Entailment is slow. After the closest idea, further ones get it only while the pairs have this
many words, and only in English, whose model is a quarter of the size."""


@dataclass(frozen=True)
class IdeaComparison:
    """One idea against the part of an answer that is closest to it."""

    idea: Idea
    wording: Wording
    """The idea's wording that is closest to the answer."""
    ranges: tuple[Range, ...]
    cosine: float
    pair: Pair | None
    """The key of its verdict; None if entailment does not judge it."""
    phrase_cosines: Vector
    """For each of the answer's phrases, its cosine with the wording that is closest to it."""


@dataclass(frozen=True)
class Comparison:
    """One answer against the question's ideas, and against the model answer closest to it."""

    text: str
    embedding: Vector
    cosine: float
    new_cosine: float
    """Its cosine with the part of the model answer's embedding that the prompt's lacks."""
    reference: str
    ideas: tuple[IdeaComparison, ...]
    """For `ideas_of(question)`."""
    other_ideas: tuple[IdeaComparison, ...]
    """For the ideas of `reference`, where that is a further model answer."""
    reverse: Pair
    """The key of the verdict on whether the model answer entails the answer."""
    phrases: tuple[Range, ...]
    phrase_vectors: Vector
    prompt_cosines: Vector
    """For each phrase, its cosine with the closest phrase of the prompt."""

    @property
    def pairs(self) -> list[Pair]:
        return [
            self.reverse,
            *(idea.pair for idea in (*self.ideas, *self.other_ideas) if idea.pair),
        ]


def compare_answers(
    question: Question, texts: Sequence[str], models: Models, cache: Path | None, progress: Progress
) -> tuple[list[Comparison], Mapping[tuple[str, ...], Vector]]:
    """A comparison for each text, and the entailment model's verdict on each of their pairs."""
    ideas = ideas_of(question)
    references = target_answers(question) or (" ".join(i.text for i in ideas if i.points > 0),)
    further = {other: reference_ideas(other, question.language) for other in references[1:]}
    phrases = {text: phrases_of(text) for text in texts}
    asked = [question.prompt[start:end] for start, end in phrases_of(question.prompt)]
    wholes = (question.prompt, *references, *texts)
    to_embed = [
        *asked,
        *(text[start:end] for text in texts for start, end in phrases[text]),
        *(
            wording.text
            for listed in (ideas, *further.values())
            for i in listed
            for wording in i.wordings
        ),
        *(part for text in wholes for part in _parts(text)),
    ]
    embeddings = _embed(to_embed, models, cache, progress.part(0, 0.3))
    embeddings |= {text: _pooled(_parts(text), embeddings) for text in wholes}
    budget = _WORDS_FOR_IDEAS if question.language == "en" else 0

    prompt = np.array([embeddings[phrase] for phrase in asked])
    comparisons = []
    for text in texts:
        embedding = embeddings[text]
        closest = max(references, key=lambda other: float(embeddings[other] @ embedding))
        said = _joined(text, _passage(text, embeddings[closest], embeddings)[0])
        meant = _joined(closest, _passage(closest, embedding, embeddings)[0])
        vectors = np.array([embeddings[text[start:end]] for start, end in phrases[text]])
        comparisons.append(
            Comparison(
                text,
                embedding,
                float(embeddings[closest] @ embedding),
                _beyond(embeddings[closest], embeddings[question.prompt], embedding),
                closest,
                _compare_ideas(text, ideas, vectors, embeddings, budget),
                _compare_ideas(text, further.get(closest, ()), vectors, embeddings, budget),
                _pair(meant, said),
                tuple(phrases[text]),
                vectors,
                (vectors @ prompt.T).max(axis=1) * bool(question.prompt),
            )
        )
    if not models.entailment:
        return comparisons, {}
    pairs = [pair for comparison in comparisons for pair in comparison.pairs]
    return comparisons, vectors_of(models.entailment, pairs, cache, progress.part(0.3, 1))


def _embed(
    texts: Sequence[str], models: Models, cache: Path | None, progress: Progress
) -> dict[str, Vector]:
    """Return each text's embedding, whatever its letter case."""
    keys = {text: (plain(text),) for text in texts}
    vectors = vectors_of(models.encoder, list(keys.values()), cache, progress)
    return {text: vectors[key] for text, key in keys.items()}


def _pair(premise: str, hypothesis: str) -> Pair:
    """Return the texts written as sentences, as entailment models are trained on those."""
    return f"{plain(premise).capitalize()}.", f"{plain(hypothesis).capitalize()}."


def _beyond(reference: Vector, prompt: Vector, answer: Vector) -> float:
    """Return the answer's cosine with what is left of the reference without the prompt."""
    new = reference - (reference @ prompt) * prompt
    return float(new @ answer / max(float(np.linalg.norm(new)), _LEAST_NEW))


def _pooled(parts: Iterable[str], embeddings: Mapping[str, Vector]) -> Vector:
    """Return the mean embedding of a text's parts, weighted by their words, with length 1."""
    total = np.sum([max(1, word_count(part)) * embeddings[part] for part in parts], axis=0)
    return np.asarray(total / np.linalg.norm(total), np.float32)


def _compare_ideas(
    text: str,
    ideas: Sequence[Idea],
    phrases: Vector,
    embeddings: Mapping[str, Vector],
    budget: int,
) -> tuple[IdeaComparison, ...]:
    compared = []
    for idea in ideas:
        worded = np.array([embeddings[wording.text] for wording in idea.wordings])
        passages = {
            wording: _passage(text, embeddings[wording.text], embeddings)
            for wording in idea.wordings
        }
        wording, (ranges, cosine) = max(passages.items(), key=lambda entry: entry[1][1])
        pair = _pair(_joined(text, ranges), first_words(wording.text, LONG_TEXT))
        compared.append(
            IdeaComparison(
                idea, wording, ranges, cosine, pair, (phrases @ worded.T).max(axis=1, initial=0)
            )
        )
    words = 0
    for rank, index in enumerate(sorted(range(len(ideas)), key=lambda i: -compared[i].cosine)):
        words += sum(map(word_count, compared[index].pair or ()))
        if rank and words > budget:
            compared[index] = replace(compared[index], pair=None)
    return tuple(compared)


def _sentences_if_long(text: str) -> list[Range]:
    return sentences(text)[:_MOST_SENTENCES] if word_count(text) > LONG_TEXT else []


def _parts(text: str) -> list[str]:
    """Return a long text's sentences, or else the text."""
    return [text[start:end] for start, end in _sentences_if_long(text)] or [text]


def _passage(
    text: str, target: Vector, embeddings: Mapping[str, Vector]
) -> tuple[tuple[Range, ...], float]:
    """The text, or a long text's one or two sentences closest to `target`; and their cosine."""
    cosines = {r: float(embeddings[text[slice(*r)]] @ target) for r in _sentences_if_long(text)}
    if not cosines:
        return ((0, len(text)),), float(embeddings[text] @ target)
    closest = sorted(cosines, key=cosines.__getitem__, reverse=True)[:2]
    if word_count(_joined(text, closest)) > LONG_TEXT:
        del closest[1:]
    return tuple(sorted(closest)), cosines[closest[0]]


def _joined(text: str, ranges: Sequence[Range]) -> str:
    return " ".join(word for start, end in ranges for word in text[start:end].split())
