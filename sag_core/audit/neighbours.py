"""Whether a word is part of what the answers say, judged by the words beside it.

A word that says something has usual neighbours, as in "room temperature" or "is caring". One that
merely goes with a score, such as a habit of the better students, has the neighbours of any word.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sag_core.text import Passage

Tokens = tuple[str, ...]
"""An answer's lemmas between two `_EDGE`s, with `_MARK` for each punctuation mark."""

_EDGE, _MARK, _WORD = "<edge>", "<mark>", "<word>"
_FIXED_SHARE = 0.9
"""A neighbour that stands beside this share of a word's uses makes one fixed phrase with it."""
_LONGEST_PHRASE = 12
_TIMES_CHANCE = 3
_SIGNIFICANCE = 0.003


class _Use(NamedTuple):
    """The positions [start, end) of a word or fixed phrase, in the answer with this index."""

    answer: int
    start: int
    end: int

    def widened(self, is_left: bool) -> "_Use":
        return self._replace(start=self.start - 1) if is_left else self._replace(end=self.end + 1)


def tokens_of(passage: Passage) -> Tokens:
    return (_EDGE, *(_MARK if w.is_punctuation else w.lemma for w in passage.words), _EDGE)


def has_usual_neighbour(lemma: str, answers: Sequence[Tokens]) -> list[bool]:
    """Return for each answer with the word whether its first use there has a usual neighbour.

    That is one which stands beside the word far more often than chance would have it.
    """
    places = {index: lemmas.index(lemma) for index, lemmas in enumerate(answers) if lemma in lemmas}
    uses = _with_fixed_phrase([_Use(index, at, at + 1) for index, at in places.items()], answers)
    mirrored = [_Use(i, len(answers[i]) - end, len(answers[i]) - start) for i, start, end in uses]
    after = _is_next_word_usual(uses, answers)
    before = _is_next_word_usual(mirrored, [lemmas[::-1] for lemmas in answers])
    return [left or right for left, right in zip(before, after, strict=True)]


def _kind(token: str) -> str:
    return token if token in (_EDGE, _MARK) else _WORD


def _with_fixed_phrase(uses: list[_Use], answers: Sequence[Tokens]) -> list[_Use]:
    """Widen the uses to the phrase that the word nearly always stands in, as "in conclusion"."""
    for is_left in (True, False):
        for _ in range(_LONGEST_PHRASE):
            beside = [answers[i][start - 1 if is_left else end] for i, start, end in uses]
            [(word, count)] = Counter(beside).most_common(1)
            if _kind(word) != _WORD or count < _FIXED_SHARE * len(uses):
                break
            uses = [
                use.widened(is_left) if neighbours == word else use
                for use, neighbours in zip(uses, beside, strict=True)
            ]
    return uses


def _is_next_word_usual(uses: Sequence[_Use], answers: Sequence[Tokens]) -> list[bool]:
    """Return for each use whether the next word follows it far more often than it follows others.

    Chance depends on what comes before, since a word that opens an answer or a sentence is
    followed by the words that open them anyway.
    """
    from scipy.stats import binom

    following: dict[str, Counter[str]] = defaultdict(Counter)
    openings = {index: lemmas[1] for index, lemmas in enumerate(answers)}
    gaps = []
    for index, start, end in uses:
        lemmas = answers[index]
        rest = lemmas[:start] + lemmas[end:]
        openings[index] = rest[1]
        gaps.append((_kind(lemmas[start - 1]), lemmas[end]))
        # These answers only: good answers share words that are rare in the others.
        for first, second in pairwise(rest):
            following[_kind(first)][second] += 1
    following[_EDGE] = Counter(openings.values())
    trials, totals = Counter(kind for kind, _ in gaps), {k: c.total() for k, c in following.items()}
    usual = set()
    for (kind, word), count in Counter(gaps).items():
        chance = following[kind][word] / totals[kind]
        if _kind(word) != _WORD or count < max(2, _TIMES_CHANCE * chance * trials[kind]):
            continue
        if binom.sf(count - 1, trials[kind], chance) < _SIGNIFICANCE:
            usual.add((kind, word))
    return [gap in usual for gap in gaps]
