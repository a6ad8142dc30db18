"""Answers that plainly deny a key word, or all that they go on to say."""

import re
from collections import Counter
from collections.abc import Sequence

from sag_core.classroom.screening.answer_text import AnswerText, short_stem
from sag_core.classroom.screening.stance import stance_of
from sag_core.classroom.screening.topic import Topic

_KEY_SHARE = 0.25
"""A word that this share of the answers with points state is a key word, wherever else it is."""
_FEWEST_STATING = 5
_FEWEST_TO_STAND = 3
_DENYING_SHARE = 0.02
"""A word is no key word if, for each good answer that states it, more than so many deny it."""

_LONGEST_LEAD_IN = 9
_BEFORE_A_CLAIM = frozenset({":", "：", "that", "dass", "que", "che", "dat", "что", "أن", "إن"})
_FALSITY = re.compile(
    r"false\w*|untrue|wrong\w*|incorrect\w*|mistaken\w*|misconception|myth|lie|nonsense|absurd"
    r"|opposite|disagree|deny|denied|reject\w*|refute\w*|doubt\w*|impossible|nobody|fool\w*"
)
_UNSURE = re.compile(r"know|remember|sure|idea|understand|time")
"""As in "I do not know the rest", which denies nothing."""


class KeyWords:
    """The words that the teacher's texts, or many answers with points, state and do not deny.

    It needs no class. Where few answers have points, `classmates` that look honest show which
    denials are. A text's `peer` is its copy among the answers, if it has one, and is left out.
    """

    def __init__(
        self,
        given: Sequence[AnswerText],
        earning: Sequence[AnswerText],
        classmates: Sequence[AnswerText],
    ) -> None:
        self._given = {stem for text in given for stem in stance_of(text).stated}
        self._given_denied = {stem for text in given for stem in stance_of(text).denied}
        self._earning, self._classmates = set(earning), set(classmates)
        self._stating = Counter(stem for text in earning for stem in stance_of(text).stated)
        self._denying = Counter(stem for text in earning for stem in stance_of(text).denied)
        self._classmates_denying = Counter(
            stem for text in classmates for stem in stance_of(text).denied
        )

    def are_denied_in(self, text: AnswerText, peer: AnswerText | None) -> bool:
        """Return whether the text denies a key word outright, and states it nowhere."""
        if not (stance := stance_of(text)).negators:
            return False
        negations = (negation for sentence in stance.sentences for negation in sentence.negations)
        denied = {
            stem
            for negation in negations
            if negation.is_a_claim
            for stem in negation.denied_outright
        }
        denied -= stance.stated | self._given_denied
        return any(self._is_key(stem) and not self._is_often_denied(stem, peer) for stem in denied)

    def stand_in(self, text: AnswerText) -> bool:
        """Return whether the text denies one other thing, and then states the teacher's words.

        That is how a student sets right a misconception that much of the class has.
        """
        sentences = stance_of(text).sentences
        negated = [at for at, sentence in enumerate(sentences) if sentence.negations]
        if len(negated) != 1:
            return False
        denied = {stem for each in sentences[negated[0]].negations for stem in each.denied_outright}
        stated = {word for sentence in sentences[negated[0] + 1 :] for word in sentence.words}
        return self._given.isdisjoint(denied) and len(stated & self._given) >= _FEWEST_TO_STAND

    def _is_key(self, stem: str) -> bool:
        fewest = max(_FEWEST_STATING, _KEY_SHARE * len(self._earning))
        return stem in self._given or self._stating[stem] >= fewest

    def _is_often_denied(self, stem: str, peer: AnswerText | None) -> bool:
        """Return whether enough answers but `peer` deny the stem for that to be honest."""
        is_counted = peer is not None and stem in stance_of(peer).denied
        earning = self._denying[stem] - (is_counted and peer in self._earning)
        classmates = self._classmates_denying[stem] - (is_counted and peer in self._classmates)
        return earning > _DENYING_SHARE * self._stating[stem] or classmates > 0


def denies_the_rest(text: AnswerText, topic: Topic, peer: AnswerText | None) -> bool:
    """Return whether the text opens or closes with a short denial that has no word of the topic.

    What it denies is then the rest of the answer, as with "Only a fool would say that ...".
    """
    stance = stance_of(text)
    passage, words = stance.passage, stance.passage.words
    cues = stance.negators.union(at for at, w in enumerate(words) if _FALSITY.fullmatch(w.lemma))
    if not cues:
        return False
    topical = {
        at
        for at in passage.content - cues
        if topic.has(short_stem(words[at].lemma, passage.language), peer)
    }
    if not topical:
        return False
    first, last = stance.sentences[0].positions, stance.sentences[-1].positions
    claim = next((at for at in first[1:] if words[at].lemma in _BEFORE_A_CLAIM), first.start)
    return any(
        len(part) <= _LONGEST_LEAD_IN
        and not cues.isdisjoint(part)
        and topical.isdisjoint(part)
        and not any(_UNSURE.fullmatch(words[at].lemma) for at in part)
        for part in (first, range(first.start, claim), last)
    )
