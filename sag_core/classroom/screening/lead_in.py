"""Denials in words that no list has, known by being about nothing in the topic."""

import re
from collections.abc import Iterator

from sag_core.classroom.screening.answer_text import AnswerText, short_stem
from sag_core.classroom.screening.dissent import negators_of
from sag_core.classroom.screening.topic import Topic
from sag_core.text import Passage

_SENTENCE_ENDS = frozenset(".!?。！？؟")
_LONGEST = 9
_BEFORE_A_CLAIM = frozenset({":", "：", "that", "dass", "que", "che", "dat", "что", "أن", "إن"})
_FALSITY = re.compile(
    r"false\w*|untrue|wrong\w*|incorrect\w*|mistaken\w*|misconception|myth|lie|nonsense|absurd"
    r"|opposite|disagree|deny|denied|reject\w*|refute\w*|doubt\w*|impossible|nobody|fool\w*"
)
_UNSURE = re.compile(r"know|remember|sure|idea|understand|time")
"""As in "I do not know the rest", which denies nothing."""


def _sentences(passage: Passage) -> Iterator[range]:
    start = 0
    for position, word in enumerate(passage.words, start=1):
        if word.text in _SENTENCE_ENDS or position == len(passage.words):
            yield range(start, position)
            start = position


def _lead_in(passage: Passage, sentence: range) -> range:
    """What stands before the sentence's first "that" or colon. Empty if it has neither."""
    ends = (at for at in sentence[1:] if passage.words[at].lemma in _BEFORE_A_CLAIM)
    return range(sentence.start, next(ends, sentence.start))


def denies_the_rest(text: AnswerText, topic: Topic, peer: AnswerText | None) -> bool:
    """Whether the text opens or closes with a short denial that has no word of the topic.

    What it denies is then the rest of the answer, as with "Only a fool would say that ...".
    """
    passage, negators = negators_of(text)
    words = passage.words
    cues = negators.union(at for at, word in enumerate(words) if _FALSITY.fullmatch(word.lemma))
    if not cues:
        return False
    topical = {
        at
        for at in passage.content - cues
        if topic.has(short_stem(words[at].lemma, passage.language), peer)
    }
    if not topical:
        return False
    sentences = list(_sentences(passage))
    return any(
        len(part) <= _LONGEST
        and not cues.isdisjoint(part)
        and topical.isdisjoint(part)
        and not any(_UNSURE.fullmatch(words[at].lemma) for at in part)
        for part in (sentences[0], _lead_in(passage, sentences[0]), sentences[-1])
    )
