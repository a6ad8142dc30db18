"""Comparing answers with the model answer's ideas, by embeddings and entailment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sag_core.graders.reference.clauses import Range, first_words, sentences, word_count
from sag_core.graders.reference.ideas import Idea, Wording, ideas_of, model_answers, reference_ideas
from sag_core.graders.reference.models import Models
from sag_core.graders.reference.reading.phrases import phrases_of
from sag_core.graders.reference.vectors import Vector, vectors_of
from sag_core.progress import Progress
from sag_core.records import Question

Pair = tuple[str, str]
"""(premise, hypothesis)"""

_MOST_SENTENCES = 100
_WORDS_IN_A_PASSAGE = 45
"""A longer text is represented by its sentences that are closest to the other text."""
_WORDS_FOR_IDEAS = 170
_IDEAS_ALWAYS_JUDGED = 4
"""Entailment is slow, so further ideas get it only while the pairs have `_WORDS_FOR_IDEAS`."""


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
    references = model_answers(question) or (" ".join(i.text for i in ideas if i.points > 0),)
    further = {other: reference_ideas(other, question.language) for other in references[1:]}
    phrases = {text: phrases_of(text) for text in texts}
    asked = [question.prompt[start:end] for start, end in phrases_of(question.prompt)]
    to_embed = [
        *asked,
        *(text[start:end] for text in texts for start, end in phrases[text]),
        *(
            wording.text
            for listed in (ideas, *further.values())
            for i in listed
            for wording in i.wordings
        ),
        *(part for text in (*references, *texts) for part in _parts(text)),
    ]
    embedded = vectors_of(
        models.encoder, [(single,) for single in to_embed], cache, progress.part(0, 0.2)
    )
    embeddings = {text: vector for (text,), vector in embedded.items()}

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
                closest,
                _compare_ideas(text, ideas, vectors, embeddings),
                _compare_ideas(text, further.get(closest, ()), vectors, embeddings),
                (meant, said),
                tuple(phrases[text]),
                vectors,
                (vectors @ prompt.T).max(axis=1) * bool(question.prompt),
            )
        )
    if not models.entailment:
        return comparisons, {}
    pairs = [pair for comparison in comparisons for pair in comparison.pairs]
    return comparisons, vectors_of(models.entailment, pairs, cache, progress.part(0.2, 1))


def _compare_ideas(
    text: str,
    ideas: Sequence[Idea],
    phrases: Vector,
    embeddings: Mapping[str, Vector],
) -> tuple[IdeaComparison, ...]:
    compared = []
    for idea in ideas:
        worded = np.array([embeddings[wording.text] for wording in idea.wordings])
        passages = {
            wording: _passage(text, embeddings[wording.text], embeddings)
            for wording in idea.wordings
        }
        wording, (ranges, cosine) = max(passages.items(), key=lambda entry: entry[1][1])
        pair = (_joined(text, ranges), first_words(wording.text, _WORDS_IN_A_PASSAGE))
        compared.append(
            IdeaComparison(
                idea, wording, ranges, cosine, pair, (phrases @ worded.T).max(axis=1, initial=0)
            )
        )
    words = 0
    for rank, index in enumerate(sorted(range(len(ideas)), key=lambda i: -compared[i].cosine)):
        words += sum(map(word_count, compared[index].pair or ()))
        if rank >= _IDEAS_ALWAYS_JUDGED and words > _WORDS_FOR_IDEAS:
            compared[index] = replace(compared[index], pair=None)
    return tuple(compared)


def _sentences_if_long(text: str) -> list[Range]:
    return sentences(text)[:_MOST_SENTENCES] if word_count(text) > _WORDS_IN_A_PASSAGE else []


def _parts(text: str) -> Iterator[str]:
    """The text, and its sentences if it is long."""
    yield text
    yield from (text[start:end] for start, end in _sentences_if_long(text))


def _passage(
    text: str, target: Vector, embeddings: Mapping[str, Vector]
) -> tuple[tuple[Range, ...], float]:
    """The text, or a long text's one or two sentences closest to `target`; and their cosine."""
    cosines = {r: float(embeddings[text[slice(*r)]] @ target) for r in _sentences_if_long(text)}
    if not cosines:
        return ((0, len(text)),), float(embeddings[text] @ target)
    closest = sorted(cosines, key=cosines.__getitem__, reverse=True)[:2]
    if word_count(_joined(text, closest)) > _WORDS_IN_A_PASSAGE:
        del closest[1:]
    return tuple(sorted(closest)), cosines[closest[0]]


def _joined(text: str, ranges: Sequence[Range]) -> str:
    return " ".join(word for start, end in ranges for word in text[start:end].split())
