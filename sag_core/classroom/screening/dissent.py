"""Answers that negate what the others state, which a grader of words scores as if they agreed."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from math import inf, log
from typing import NamedTuple

from sag_core.classroom.screening.answer_text import AnswerText, short_stem
from sag_core.text import Passage, rules_of
from sag_core.text.contractions import join_contractions
from sag_core.text.grammar import Denial

_NOT = "<not>"
_SENTENCE_ENDS = frozenset(".!?。！？؟")
_CONTRACTION = re.compile(r"(is|are|was|were|[wc]ould|should|has|have|had|can?)n(?:'?t|ot)")
_REPORTING = {"say", "said", "speci", "tell", "state", "list", "inclu", "menti", "know", "seem"}
"""Short stems whose denial, as in "they did not say how much", denies nothing of the subject."""
_SMOOTHING = 2
_LEAST_USUAL_SHARE = 0.015
_WORDS_FOR_ONE_DENIED = 5
_MOST_PLAIN = 3


@dataclass(frozen=True)
class Stance:
    """What a text states and what it denies."""

    stated: frozenset[str] = frozenset()
    denied_by_sentence: tuple[tuple[str, ...], ...] = ()
    words: tuple[str, ...] = ()
    """Its stems, stop words and marks, with one sign for every negator."""
    directly_denied: frozenset[str] = frozenset()
    """The stems that a negator bears on directly, and not only as part of its clause."""

    @property
    def denied(self) -> set[str]:
        return {stem for sentence in self.denied_by_sentence for stem in sentence}


def _is_another_no(passage: Passage, position: int) -> bool:
    """Whether the word answers a yes-or-no question, or misspells "know" as in "need to no"."""
    words = passage.words
    if not rules_of(passage.language).is_english:
        return position == 0 and len(words) > 1 and words[1].is_punctuation
    return words[position].lemma == "no" and (position == 0 or words[position - 1].lemma == "to")


@lru_cache(maxsize=2048)
def negators_of(text: AnswerText) -> tuple[Passage, set[int]]:
    """The text with its contractions joined, and the positions of its negators in that."""
    passage = join_contractions(text.passage)
    found = rules_of(passage.language).negators(passage)
    return passage, {position for position in found if not _is_another_no(passage, position)}


@lru_cache(maxsize=2048)
def stance_of(text: AnswerText) -> Stance:
    """The stems that the text states and denies, by the cue matcher's rules for negation."""
    passage, negators = negators_of(text)
    denied = (
        rules_of(passage.language).denials(passage)
        if negators
        else [Denial.NONE] * len(passage.words)
    )
    stated, words = set(), ["."]
    sentences: list[list[str]] = []
    directly_denied = set()
    starts_sentence = True
    for position, word in enumerate(passage.words):
        if position in negators:
            if contraction := _CONTRACTION.fullmatch(word.lemma):
                words.append("can" if contraction[1] == "ca" else contraction[1])
            elif words[-1] in ("do", "does", "did"):  # "does not move" stands for "moves"
                words.pop()
            words.append(_NOT)
        elif position in passage.content:
            words.append(short_stem(word.lemma, passage.language))
            if starts_sentence:
                sentences.append([])
                starts_sentence = False
            if denied[position] == Denial.DIRECT:
                directly_denied.add(words[-1])
            if denied[position]:
                sentences[-1].append(words[-1])
            else:
                stated.add(words[-1])
        else:
            starts_sentence |= word.text in _SENTENCE_ENDS
            words.append(word.lemma)
    return Stance(
        frozenset(stated),
        tuple(map(tuple, sentences)),
        (*words, "."),
        frozenset(directly_denied - _REPORTING),
    )


class Signs(NamedTuple):
    """What suggests that a text was negated on purpose."""

    negated_sentences: float
    plain_sentences: float
    rarely_denied: float
    """Summed over its sentences: minus the log share of answers that deny the first denied word."""
    inserted: float
    """Summed over its negators: the log of how much oftener others write the words on either side
    with nothing between."""
    lateness: float
    """The log position of its first negator."""


@cache
def _weights() -> dict[str, float]:
    listing = files(__package__).joinpath("data", "dissent_weights.json").read_text("utf-8")
    return dict(json.loads(listing))


class Consensus:
    """How many of a question's answers state each word, and how many deny it.

    A text's `peer` is its copy among the answers, if it has one, which is then left out.
    """

    def __init__(self, texts: Sequence[AnswerText]) -> None:
        stances = [stance_of(text) for text in texts]
        self._stating = Counter(stem for stance in stances for stem in stance.stated)
        self._denying = Counter(stem for stance in stances for stem in stance.denied)
        self._pairs = Counter(pair for stance in stances for pair in set(pairwise(stance.words)))
        negating = sum(bool(stance.denied) for stance in stances) / max(1, len(stances))
        self._usual_share = max(_LEAST_USUAL_SHARE, negating / _WORDS_FOR_ONE_DENIED)

    def dissent(self, text: AnswerText, peer: AnswerText | None) -> float:
        """The log odds that the text was negated on purpose, by a logistic regression."""
        if not (signs := self.signs(text, peer)):
            return -inf
        weights = _weights()
        return weights["intercept"] + sum(weights[name] * x for name, x in signs._asdict().items())

    def signs(self, text: AnswerText, peer: AnswerText | None) -> Signs | None:
        """The regression's inputs, or None if the text denies nothing."""
        if not negators_of(text)[1]:
            return None
        stance, without = stance_of(text), stance_of(peer) if peer else Stance()
        negators = [at for at, word in enumerate(stance.words) if word == _NOT]
        negated = [stems[0] for stems in stance.denied_by_sentence if stems]
        negated = [stem for stem in negated if stem not in _REPORTING]
        if not negated or not negators:
            return None
        own_denied, own_pairs = without.denied, set(pairwise(without.words))

        def denying_share(stem: str) -> float:
            denying = self._denying[stem] - (stem in own_denied)
            stating = self._stating[stem] - (stem in without.stated)
            return (denying + _SMOOTHING * self._usual_share) / (denying + stating + _SMOOTHING)

        def writing(first: str, second: str) -> float:
            return self._pairs[first, second] - ((first, second) in own_pairs) + 0.5

        neighbours = [(stance.words[at - 1], stance.words[at + 1]) for at in negators]
        return Signs(
            negated_sentences=len(negated),
            plain_sentences=min(len(stance.denied_by_sentence) - len(negated), _MOST_PLAIN),
            rarely_denied=-sum(log(denying_share(stem)) for stem in negated),
            inserted=sum(
                log(writing(before, after) / min(writing(before, _NOT), writing(_NOT, after)))
                for before, after in neighbours
            ),
            lateness=log(negators[0]),
        )
