"""What an answer states and what it denies, negator by negator."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from sag_core.classroom.screening.answer_text import AnswerText, short_stem
from sag_core.text import Passage, rules_of
from sag_core.text.contractions import join_contractions
from sag_core.text.grammar import DENIED_OUTRIGHT, Denial, Kind

NOT = "<not>"
"""Stands for any negator in `Sentence.words`."""
_EDGE = "."
_SENTENCE_ENDS = frozenset(".!?。！？؟")
_CONTRACTION = re.compile(r"(is|are|was|were|[wc]ould|should|has|have|had|can?|wo)n(?:'?t|ot)")
_UNCONTRACTED = {"ca": "can", "wo": "will"}


@dataclass(frozen=True)
class Negation:
    """One negator, and the short stems that it denies."""

    place: int
    """Its index in `Sentence.words`."""
    denied: tuple[str, ...]
    """The nearest to the negator is first."""
    denied_outright: tuple[str, ...]
    """Those that it is about, and not only in its clause."""
    is_of_a_noun: bool
    """Whether it is one such as "no" or "instead of"."""
    is_a_claim: bool
    """False for "without", after "if", and in "they did not say"."""


@dataclass(frozen=True)
class Sentence:
    """A sentence, in a form that is equal to its negation's but for `NOT`."""

    words: tuple[str, ...]
    """Its short stems, stop words and marks, between two full stops."""
    negations: tuple[Negation, ...]
    content_count: int
    positions: range
    """Of its words in the passage."""


class Stance:
    """What a text states and denies, by the cue matcher's rules. Get one from `stance_of`.

    Most answers have no negator, and then need nothing more to be worked out.
    """

    def __init__(self, text: AnswerText) -> None:
        self.passage = join_contractions(text.passage)
        self._rules = rules_of(self.passage.language)
        self.negators = frozenset(self._rules.negators(self.passage))

    @cached_property
    def _denials(self) -> list[Denial]:
        if not self.negators:
            return [Denial.NONE] * len(self.passage.words)
        return self._rules.denials(self.passage)

    @cached_property
    def _stems(self) -> dict[int, str]:
        words, language = self.passage.words, self.passage.language
        return {
            at: short_stem(words[at].lemma, language) for at in self.passage.content - self.negators
        }

    @cached_property
    def stated(self) -> frozenset[str]:
        return frozenset(stem for at, stem in self._stems.items() if not self._denials[at])

    @cached_property
    def denied(self) -> frozenset[str]:
        return frozenset(stem for at, stem in self._stems.items() if self._denials[at])

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [
            _sentence(self.passage, positions, self.negators, self._stems, self._denials)
            for positions in _sentences(self.passage)
        ]

    @cached_property
    def runs(self) -> frozenset[tuple[str, ...]]:
        """Every run of two or three of a sentence's `words`."""
        listed = [sentence.words for sentence in self.sentences]
        return frozenset().union(
            *(pairwise(words) for words in listed),
            *(zip(words, words[1:], words[2:], strict=False) for words in listed),
        )


stance_of = lru_cache(maxsize=2048)(Stance)


def _sentences(passage: Passage) -> Iterator[range]:
    """Yield the positions of each sentence or line, without its final mark."""
    words, start = passage.words, 0
    has_lines = "\n" in passage.text
    for position, word in enumerate(words):
        is_mark = word.text in _SENTENCE_ENDS
        if is_mark or (has_lines and "\n" in passage.text[words[position - 1].end : word.start]):
            if start < position:
                yield range(start, position)
            start = position + is_mark
    if start < len(words):
        yield range(start, len(words))


def _sentence(
    passage: Passage,
    positions: range,
    negators: frozenset[int],
    stems: dict[int, str],
    denials: list[Denial],
) -> Sentence:
    words, negations = [_EDGE], []
    for position in positions:
        lemma = passage.words[position].lemma
        if position not in negators:
            words.append(stems.get(position, lemma))
            continue
        if contraction := _CONTRACTION.fullmatch(lemma):
            words.append(_UNCONTRACTED.get(contraction[1], contraction[1]))
        elif words[-1] in ("do", "does", "did"):  # "does not move" stands for "moves"
            words.pop()
        negations.append(_negation(passage, position, len(words), stems, denials))
        words.append(NOT)
    content_count = sum(position in stems for position in positions)
    return Sentence((*words, _EDGE), tuple(negations), content_count, positions)


def _negation(
    passage: Passage, negator: int, place: int, stems: dict[int, str], denials: list[Denial]
) -> Negation:
    rules = rules_of(passage.language)
    word, listed = passage.words[negator], rules.table.negation
    nearest = [at for at in rules.reach(passage, negator) if at in stems and denials[at]]
    outright = [stems[at] for at in nearest[:DENIED_OUTRIGHT] if denials[at] == Denial.DIRECT]
    is_of_a_noun = word.lemma in listed.of_nouns
    # "Instead of" and "rather than" end in a word that is no negator by itself.
    is_aside = word.lemma in listed.cancelling or (
        is_of_a_noun and word.lemma not in rules.table.classes[Kind.NEGATOR]
    )
    is_report = any(passage.words[at].lemma in listed.telling for at in nearest[:1])
    claims = not (is_aside or is_report or rules.is_supposed(passage, negator))
    return Negation(
        place, tuple(stems[at] for at in nearest), tuple(outright), is_of_a_noun, claims
    )
