"""An answer's overlapping phrases, for which the ideas compete."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import softmax

from sag_core.graders.reference.clauses import Range, sentences, word_ranges
from sag_core.graders.reference.vectors import Vector

_WORDS_IN_A_PHRASE = 7
_MOST_WORDS_APART = 4
_MOST_PHRASES = 150
"""Of one answer, which is about 600 words. A longer one has longer phrases."""
_SHARPNESS = 0.05
"""A phrase speaks e times as much for an idea whose cosine is higher by this much."""
_BREADTH = 0.1


@dataclass(frozen=True)
class Claim:
    """What one idea wins of an answer's phrases."""

    cosines: Vector
    """For each phrase, its cosine with the idea's closest wording."""
    won: Vector
    """Each cosine, times the share in which that phrase speaks for this idea."""

    @property
    def attention(self) -> Vector:
        """How much each phrase bears on the idea. It adds up to 1."""
        return np.asarray(softmax((self.cosines + self.won) / _BREADTH), np.float32)


def phrases_of(text: str) -> list[Range]:
    """Return runs of a few words, which cover the text and stay within its sentences."""
    by_sentence = [word_ranges(text, sentence) for sentence in sentences(text)]
    if len(by_sentence) > _MOST_PHRASES:
        by_sentence = [[word for words in by_sentence for word in words]]
    stretch = ceil(sum(map(len, by_sentence)) / _MOST_WORDS_APART / _MOST_PHRASES)
    length, apart = stretch * _WORDS_IN_A_PHRASE, stretch * _MOST_WORDS_APART
    phrases = []
    for words in by_sentence:
        last = max(0, len(words) - length)
        for first in np.linspace(0, last, ceil(last / apart) + 1).round().astype(int):
            phrases.append((words[first][0], words[first : first + length][-1][1]))
    return phrases or [(0, len(text))]


def compete(phrases: Vector, ideas: Sequence[Vector], prompt: Vector) -> list[Claim]:
    """Return each idea's claim, where a phrase speaks mainly for the idea that is nearest to it.

    All arguments hold embeddings as rows: for an idea those of its wordings, and for the prompt
    those of its sentences. The prompt competes too, so repeating the question states nothing.
    """
    cosines = np.array([(phrases @ rows.T).max(axis=1, initial=0) for rows in (*ideas, prompt)])
    won = cosines * softmax(cosines / _SHARPNESS, axis=0)
    return [Claim(cosines[n], won[n]) for n in range(len(ideas))]
