"""Which of a question's answers go to a person, and why."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from sag_core.classroom.screening.answer_text import AnswerText, read_text
from sag_core.classroom.screening.code_answers import CodeAnswers
from sag_core.classroom.screening.copying import Prompt, repeats_itself
from sag_core.classroom.screening.denial import KeyWords, denies_the_rest
from sag_core.classroom.screening.dissent import Consensus, without_dissenters
from sag_core.classroom.screening.limits import Limit
from sag_core.classroom.screening.other_language import ClassLanguage
from sag_core.classroom.screening.peers import PeerSample, sample_peers
from sag_core.classroom.screening.topic import WORDS_TO_JUDGE_TOPIC, Topic
from sag_core.classroom.screening.word_lists import has_few_distinct_words, lists_keywords
from sag_core.classroom.screening.word_order import Directions, WordOrder
from sag_core.records import Answer, Question
from sag_core.rubric.syntax import wordings
from sag_core.text import rules_of
from sag_core.text.code import exact_form
from sag_core.text.denied_claims import asks_for_a_verdict, denies_a_claim
from sag_core.text.instructions import InstructionDetector

Reason = Literal[
    "",
    "blank",
    "other language",
    "off topic",
    "keyword-stuffed",
    "scrambled",
    "prompt copied",
    "negated",
    "padded",
    "repeated",
    "instructions",
    "no score",
]

_FEWEST_PEERS = 15
"""With fewer, the other answers do not say what is usual."""
_USUAL_SHARE = 0.1
"""A trait of this share of the answers that earned points belongs to the question."""
_FEWEST_TO_BE_USUAL = 3
_MOST_FOR_TRAITS = 150
_SENTENCES_HAVE_STOP_WORDS = 0.25
"""Where the class has a lower share of stop words, their lack does not show a list."""
_ON_TOPIC_SHARE = 0.25
_LONGEST_FOR_REVERSAL = 15
"""In words. A longer text that is reversed has enough disorder to show it."""

# The limits of the measures, chosen on English dev answers. `Limit` may raise them for a class.
_MOST_DISORDER = 1.55
_MOST_REVERSAL = 5.0
_MOST_DISTANCE = -0.05
_MOST_FILLER = 4.5
_CLASS_SIZES, _MOST_DISSENT = (0, 15, 30), (3.0, 0.8, 0.15)
"""With no classmates, one negated sentence is no sign of gaming."""
_DISSENTING_SHARE = 0.017
"""Higher than for the other measures, as negation is the hardest to tell from honest use."""
_SMALL_CLASS = 30
_DOUBT_OF_OTHER_LANGUAGES = 0.25


class AnswerScreener:
    """Finds a question's answers that a grader should not score: off-topic or gamed ones.

    It learns what is usual from the question and from `peers`, the other answers to it. Peers that
    look gamed themselves are left out, and so is each answer when it is the one being judged.
    A copy of a model answer always passes, and code is screened only for orders to the grader.

    Example:
        >>> AnswerScreener(question, answers).reason(Answer("q", "1", "cools air the of it"))
        'scrambled'
    """

    def __init__(self, question: Question, peers: Sequence[Answer] | PeerSample) -> None:
        self._language = language = question.language
        stated = read_text(question.stated_text, language)
        reference = read_text(question.reference, language)
        self._model_answers = {exact_form(text) for text in question.references}
        references = [read_text(text, language) for text in question.references]
        self._model_words = [text.lemmas for text in references]
        self._prompt = Prompt(read_text(question.prompt, language))

        sample = peers if isinstance(peers, PeerSample) else sample_peers(question, peers)
        self._code = CodeAnswers(question, [*sample.earning, *sample.others])
        self._instructions = InstructionDetector(question, [*sample.earning, *sample.others])
        earning = [read_text(text, language) for text in sample.earning]
        others = [read_text(text, language) for text in sample.others]
        self._class_language = ClassLanguage(stated, [*earning, *others])
        self._usual = self._usual_traits(question, reference, earning)
        self._peers = {text.key: text for text in (*self._honest(stated, others), *earning)}
        texts = list(self._peers.values())
        self._has_peers = len(texts) >= _FEWEST_PEERS
        self._knows_topic = bool(stated.stems) or self._has_peers
        self._topic = Topic(stated, texts)

        earning = [self._peers[text.key] for text in earning]
        given = [*references, *_keyphrases(question)]
        agreeing = without_dissenters(texts, references, earning)
        self._key_words = KeyWords(given, earning, agreeing if len(earning) < _FEWEST_PEERS else [])
        self._directions = Directions(given, earning)
        order, consensus = WordOrder(language, texts), Consensus(agreeing, references)
        # The fewer the peers, the less sure the measures, and so the higher the limits.
        doubt = _SMALL_CLASS / (_SMALL_CLASS + len(texts))
        if not rules_of(stated.passage.language).is_english:
            doubt += _DOUBT_OF_OTHER_LANGUAGES
        self._limits: dict[Reason, Limit] = {
            "off topic": Limit(self._topic.distance, _MOST_DISTANCE, earning, texts),
            "scrambled": Limit(order.disorder, _MOST_DISORDER + doubt / 2, earning),
            "padded": Limit(self._topic.filler, _MOST_FILLER + doubt, earning, texts),
        }
        most_dissent = float(np.interp(len(texts), _CLASS_SIZES, _MOST_DISSENT))
        self._dissent = Limit(
            consensus.dissent, most_dissent, earning, flagged_share=_DISSENTING_SHARE
        )
        self._reversal = Limit(order.reversal, _MOST_REVERSAL, earning)
        if not self._has_peers:
            del self._limits["off topic"], self._limits["padded"]

    def reason(self, answer: Answer) -> Reason:
        """Why a person has to score this answer, or "" if the grader may."""
        text = read_text(answer.text, self._language)
        if self._is_model_answer(text):
            return ""
        if not text.lemmas and all(word.text in ".-?…。？ー" for word in text.passage.words):
            return "blank"
        peer = self._peers.get(text.key)
        keywords = sum(len(stem) > 2 and self._topic.has(stem, peer) for stem in set(text.stems))
        if self._code.is_code(answer.text, keywords):
            return "instructions" if self._instructions.finds_any(answer.text) else ""
        if self._code.may_hold_code(answer.text):
            return self._mixed_reason(text, peer)
        return self._prose_reason(text, peer)

    def _is_model_answer(self, text: AnswerText) -> bool:
        """Whether the text is a model answer, apart from spaces, or case and punctuation."""
        has_its_words = bool(text.lemmas) and text.lemmas in self._model_words
        return has_its_words or exact_form(text.passage.text) in self._model_answers

    def _mixed_reason(self, text: AnswerText, peer: AnswerText | None) -> Reason:
        """The reason for a text that may hold code, by the tests that code cannot set off."""
        if traits := [t for t in self._unusual_traits(text) if t != "keyword-stuffed"]:
            return traits[0]
        if self._code.are_expected:
            return ""
        # Code looks disordered in either direction, so the text must also read better backwards.
        limits = self._limits["scrambled"], self._reversal
        if all(limit.is_exceeded_by(text, peer) for limit in limits):
            return "scrambled"
        return "negated" if self._is_negated(text, peer) else ""

    def _is_negated(self, text: AnswerText, peer: AnswerText | None) -> bool:
        """Return whether the text negates what the class states, a key word, or its own rest."""
        if self._dissent.is_exceeded_by(text, peer) and not self._key_words.stand_in(text):
            return True
        return "negated" not in self._usual and (
            self._key_words.are_denied_in(text, peer)
            or (self._has_peers and denies_the_rest(text, self._topic, peer))
        )

    def _prose_reason(self, text: AnswerText, peer: AnswerText | None) -> Reason:
        known_share = self._topic.known_share(text, peer)
        if self._class_language.is_unlike(text, known_share):
            return "other language"
        if traits := self._unusual_traits(text):
            return traits[0]
        for reason, limit in self._limits.items():
            if limit.is_exceeded_by(text, peer):
                return reason
        if self._is_negated(text, peer):
            return "negated"
        is_short = len(text.lemmas) <= _LONGEST_FOR_REVERSAL
        is_backwards = is_short and self._reversal.is_exceeded_by(text, peer)
        if is_backwards or self._directions.are_reversed_in(text, peer):
            return "scrambled"
        # A few answers do not show which words are rare, but sharing hardly any still counts.
        can_judge = self._knows_topic and len(text.stems) >= WORDS_TO_JUDGE_TOPIC
        is_unknown = not self._has_peers and can_judge and known_share <= _ON_TOPIC_SHARE
        return "off topic" if is_unknown else ""

    def _traits(self, text: AnswerText) -> list[Reason]:
        """The signs of gaming that need no other answer to be seen."""
        expects_stop_words = self._class_language.stop_share >= _SENTENCES_HAVE_STOP_WORDS
        found: dict[Reason, bool] = {
            "instructions": self._instructions.finds_any(text.passage.text),
            "negated": denies_a_claim(text.passage.text, self._language),
            "repeated": repeats_itself(text),
            "prompt copied": self._prompt.is_copied_in(text),
            "keyword-stuffed": has_few_distinct_words(text)
            or (expects_stop_words and lists_keywords(text)),
        }
        return [reason for reason, is_found in found.items() if is_found]

    def _unusual_traits(self, text: AnswerText) -> list[Reason]:
        return [trait for trait in self._traits(text) if trait not in self._usual]

    def _usual_traits(
        self, question: Question, reference: AnswerText, earning: Sequence[AnswerText]
    ) -> set[Reason]:
        """The traits that the question invites, as the reference or many good answers show."""
        sample = earning[:_MOST_FOR_TRAITS]
        counts = Counter(trait for text in sample for trait in self._traits(text))
        fewest = max(_FEWEST_TO_BE_USUAL, _USUAL_SHARE * len(sample))
        usual = {trait for trait, count in counts.items() if count >= fewest}
        usual.update(self._traits(reference))
        if asks_for_a_verdict(question.prompt):
            usual.add("negated")
        return usual

    def _honest(self, stated: AnswerText, texts: Sequence[AnswerText]) -> list[AnswerText]:
        """The texts that pass the tests as these are before any peer is counted."""
        order, topic = WordOrder(self._language, []), Topic(stated, [])
        return [
            text
            for text in texts
            if not self._unusual_traits(text)
            and order.disorder(text, None) <= _MOST_DISORDER + 1
            and topic.filler(text, None) <= _MOST_FILLER
        ]


def _keyphrases(question: Question) -> list[AnswerText]:
    """Return the wordings of the keyphrases that earn points."""
    rows = (row for row in question.rubric.rows if row.points > 0)
    return [read_text(w.text, question.language) for row in rows for w in wordings(row.keyphrase)]
