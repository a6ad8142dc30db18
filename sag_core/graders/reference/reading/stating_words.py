"""The few words in which an answer states an idea."""

from collections.abc import Sequence

import numpy as np

from sag_core.graders.reference.clauses import Range, word_ranges
from sag_core.graders.reference.reading.competition import Claim
from sag_core.text.grammar import Break
from sag_core.text.normalize import fold

_MOST_WORDS = 14
_RELATED, _SAME = 0.35, 0.8
"""Between these similarities, a word goes from unrelated to standing for an idea's word."""
_COST_OF_A_WORD = 0.15
"""A span takes in another word only for this much of one of the idea's words."""
_LEAST_COVERED = 0.3
"""With a smaller share of the idea's words, the answer is a paraphrase, and its phrase is shown."""
_FEWEST_CONTENT_WORDS, _WORDS_TO_A_NEIGHBOUR = 3, 2
_WORDS_BEFORE_A_NEGATED = 2
_PUNCTUATION = ".,;:!?。、，"


def stating_words(text: str, wording: str, phrases: Sequence[Range], claim: Claim) -> Range:
    """Return the shortest run of words that holds most of the idea, around its best phrase."""
    best, alignment = claim.best, claim.alignment
    words = word_ranges(text, _sentence_around(phrases, best))
    starts, given = [start for start, _ in words], alignment.given
    # Each of the answer's content words in this sentence, with its position among `words`.
    terms = [n for n, (at, _) in enumerate(given.ranges) if words[0][0] <= at < words[-1][1]]
    places = np.searchsorted(starts, [given.ranges[n][0] for n in terms], side="right") - 1
    low, high = np.searchsorted(starts, phrases[best])
    gains = np.interp(alignment.similarity[terms], (_RELATED, _SAME), (0, 1))
    gains *= np.sqrt(alignment.weights)
    found = (0.0, 0.0, 0, 0)
    for first in np.flatnonzero((places < high) & (places > low - _MOST_WORDS)).tolist():
        covered = np.maximum.accumulate(gains[first:]).sum(axis=1)
        lengths = places[first:] - places[first]
        worth = (covered - _COST_OF_A_WORD * lengths) * (places[first:] >= low)
        last = int(worth[lengths < _MOST_WORDS].argmax())
        found = max(found, (worth[last], covered[last], first, first + last))
    _, coverage, first, last = found
    if not terms or coverage < _LEAST_COVERED * min(np.sqrt(alignment.weights).sum(), 4):
        inside = [given.ranges[n] for n in terms if phrases[best][0] <= given.ranges[n][0]]
        inside = [word for word in inside if word[1] <= phrases[best][1]]
        return (phrases[best][0], inside[-1][1]) if inside else phrases[best]
    # A word or two say little, so the span takes in its neighbours while they are in one phrase.
    while last - first + 1 < min(len(alignment.weights), _FEWEST_CONTENT_WORDS):
        sides = [
            (gains[n].max(), n)
            for n, gap in ((first - 1, first), (last + 1, last + 1))
            if 0 <= n < len(terms)
            and low <= places[n] < high
            and given.terms[terms[gap]].break_before < Break.CLAUSE
            and places[gap] - places[gap - 1] <= _WORDS_TO_A_NEIGHBOUR
        ]
        if not sides:
            break
        first, last = min(first, max(sides)[1]), max(last, max(sides)[1])
    start, end = given.ranges[terms[first]][0], given.ranges[terms[last]][1]
    # Small words before it belong to it if the idea has them too, as in "how much", or negate it.
    small = {fold(wording[slice(*word)]) for word in word_ranges(wording, (0, len(wording)))}
    negated = _WORDS_BEFORE_A_NEGATED * bool(given.terms[terms[first]].denial)
    for count, word in enumerate(reversed(words[: places[first]])):
        if text[word[1] - 1] in _PUNCTUATION or not (
            fold(text[slice(*word)]) in small or count < negated
        ):
            break
        start = word[0]
    return start, end


def _sentence_around(phrases: Sequence[Range], best: int) -> Range:
    """Return the range of the phrases that overlap one another, from this one on to both sides."""
    first = last = best
    while first and phrases[first - 1][1] > phrases[first][0]:
        first -= 1
    while last + 1 < len(phrases) and phrases[last + 1][0] < phrases[last][1]:
        last += 1
    return phrases[first][0], phrases[last][1]
