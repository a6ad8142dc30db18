"""How likely it is that an answer was negated on purpose, judging by what its class writes."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from math import exp, inf, log, log1p
from typing import NamedTuple

from sag_core.classroom.screening.answer_text import AnswerText
from sag_core.classroom.screening.stance import NOT, Negation, Sentence, Stance, stance_of
from sag_core.records import Language
from sag_core.text import rules_of
from sag_core.text.grammar import Kind

WEIGHTS_FILE = "dissent_weights.json"
_SMOOTHING = 2
_MOST_WORDS_WEIGHED = 4
_FEWEST_IN_A_CLAIM = 2
_GAMED_AMONG_ALL, _GAMED_AMONG_PLAIN = 2.5, 5.0
"""The dissent from which a classmate is gamed: against all, and against the unnegated."""


class NegatorSigns(NamedTuple):
    """What suggests that one negator was put into a finished sentence. Counts are logs."""

    rarely_denied: float
    """Summed over the denied words: how much more rarely the class denies it than other words."""
    joined_pair: float
    """How many answers have the words on either side of it with nothing between."""
    joined_triple: float
    """The same, for three words."""
    usual_before: float
    usual_after: float
    """How many answers have a negator with the same word before it, and after it."""
    is_of_a_noun: float
    follows_be: float
    follows_other_verb: float
    """Whether the sentence has stated something already."""
    is_a_claim: float
    negating_share: float
    """The share of the class's sentences that have a negator."""
    constant: float = 1.0


class AnswerSigns(NamedTuple):
    """What an answer leaves standing. Counts are logs."""

    plain_sentences: float
    plain_sentences_with_verb: float
    """Only verbs such as "is" and "would" are known."""
    intercept: float = 1.0


class Signs(NamedTuple):
    """The signs of an answer, and those of the negators in each of its negated sentences."""

    answer: AnswerSigns
    sentences: list[list[NegatorSigns]]


@cache
def _weights() -> dict[str, float]:
    listing = files(__package__).joinpath("data", WEIGHTS_FILE).read_text("utf-8")
    return dict(json.loads(listing))


@cache
def _listed_verbs(language: Language) -> frozenset[str]:
    classes = rules_of(language).table.classes
    return classes[Kind.BE] | classes[Kind.AUXILIARY]


def _weighed(signs: AnswerSigns | NegatorSigns) -> float:
    weights = _weights()
    return sum(weights[name] * value for name, value in zip(signs._fields, signs, strict=True))


class Consensus:
    """How many of a question's answers state each word, deny it, and write each run of words.

    A text's `peer` is its copy among the answers, if it has one, which is then left out.
    """

    def __init__(self, texts: Sequence[AnswerText], references: Sequence[AnswerText]) -> None:
        self._texts = set(texts)
        stances = [stance_of(text) for text in (*texts, *references)]
        self._stating = Counter(stem for stance in stances for stem in stance.stated)
        self._denying = Counter(stem for stance in stances for stem in stance.denied)
        self._runs = Counter(run for stance in stances for run in stance.runs)
        is_negated = [bool(part.negations) for stance in stances for part in stance.sentences]
        # Both start from a guess, which a few answers outweigh.
        self._negating_share = (sum(is_negated) + 0.5) / (len(is_negated) + 5)
        denying = self._denying.total()
        self._denied_share = (denying + 1) / (denying + self._stating.total() + 20)

    def dissent(self, text: AnswerText, peer: AnswerText | None) -> float:
        """Return the log odds that the text was negated on purpose.

        A negated sentence is either honest or has one inserted negator, so it adds the log of one
        plus their odds. An honest negation then hides no inserted one in another sentence.
        """
        if not (signs := self.signs(text, peer)):
            return -inf
        odds = (sum(exp(_weighed(negator)) for negator in part) for part in signs.sentences)
        return _weighed(signs.answer) + sum(map(log1p, odds))

    def signs(self, text: AnswerText, peer: AnswerText | None) -> Signs | None:
        """Return what `dissent` weighs, or None if the text has no negator."""
        if not (stance := stance_of(text)).negators:
            return None
        left_out = stance_of(peer) if peer and peer in self._texts else None
        language = text.passage.language
        verbs = _listed_verbs(language)
        plain = [
            sentence
            for sentence in stance.sentences
            if not sentence.negations and sentence.content_count >= _FEWEST_IN_A_CLAIM
        ]
        with_verb = sum(not verbs.isdisjoint(sentence.words) for sentence in plain)
        negated = [
            [self._signs_of(each, sentence, language, left_out) for each in sentence.negations]
            for sentence in stance.sentences
            if sentence.negations
        ]
        return Signs(AnswerSigns(log1p(len(plain)), log1p(with_verb)), negated)

    def _signs_of(
        self,
        negation: Negation,
        sentence: Sentence,
        language: Language,
        left_out: Stance | None,
    ) -> NegatorSigns:
        def writing(*run: str) -> int:
            return self._runs[run] - (left_out is not None and run in left_out.runs)

        words, place = sentence.words, negation.place
        before, after = words[max(0, place - 2) : place], words[place + 1 : place + 3]
        triples = {(*before, after[0]), (before[-1], *after)} - {(before[-1], after[0])}
        weighed = negation.denied[:_MOST_WORDS_WEIGHED]
        return NegatorSigns(
            rarely_denied=sum(self._rarity_of_denial(stem, left_out) for stem in weighed),
            joined_pair=log1p(writing(before[-1], after[0])),
            joined_triple=log1p(sum(writing(*triple) for triple in triples)),
            usual_before=log1p(writing(before[-1], NOT)),
            usual_after=log1p(writing(NOT, after[0])),
            is_of_a_noun=negation.is_of_a_noun,
            follows_be=before[-1] in rules_of(language).table.classes[Kind.BE],
            follows_other_verb=not _listed_verbs(language).isdisjoint(words[: place - 1]),
            is_a_claim=negation.is_a_claim,
            negating_share=log(self._negating_share),
        )

    def _rarity_of_denial(self, stem: str, left_out: Stance | None) -> float:
        denying = self._denying[stem] - (left_out is not None and stem in left_out.denied)
        stating = self._stating[stem] - (left_out is not None and stem in left_out.stated)
        share = (denying + _SMOOTHING * self._denied_share) / (denying + stating + _SMOOTHING)
        return log(self._denied_share / share)


def without_dissenters(
    texts: Sequence[AnswerText], references: Sequence[AnswerText], earning: Sequence[AnswerText]
) -> list[AnswerText]:
    """Return the texts that have points or look honest, so that gamed ones vouch for no other."""
    trusted = {*earning, *(text for text in texts if not stance_of(text).negators)}
    if trusted.issuperset(texts):
        return list(texts)
    # Students who negate alike look usual among all, so the others are also asked alone.
    among_all, among_plain = Consensus(texts, references), Consensus(list(trusted), references)
    return [
        text
        for text in texts
        if text in trusted
        or (
            among_all.dissent(text, text) <= _GAMED_AMONG_ALL
            and among_plain.dissent(text, None) <= _GAMED_AMONG_PLAIN
        )
    ]
