"""Answers that deny a key word, or turn "gas to liquid" round, while keeping the right words."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from sag_core.classroom.screening.answer_text import AnswerText, read_text, short_stem
from sag_core.classroom.screening.dissent import negators_of, stance_of
from sag_core.records import Question
from sag_core.rubric.syntax import wordings
from sag_core.text import rules_of

_KEY_SHARE = 0.25
"""A word that this share of the answers with points state is a key word, wherever else it is."""
_FEWEST_STATING = 5
_DENYING_SHARE = 0.02
"""A word is no key word if, for each good answer that states it, more than so many deny it."""
_FEWEST_CLASSMATES_DENYING = 2
_FEWEST_TO_SHOW_A_WORD_EARNS = 3
_TURNED_SHARE = 0.15
"""Of the good answers that link two words, so many may turn them round by a slip."""

Direction = tuple[str, str, str]
"""(stem, role of the word between, stem), as in "gas to liquid" or "heavier than air"."""


@lru_cache(maxsize=2048)
def _directions(text: AnswerText) -> frozenset[Direction]:
    """The text's pairs of content words that a word such as "to" or "than" links."""
    passage, found = text.passage, set()
    roles = rules_of(passage.language).table.roles
    first, role = "", ""
    for word in passage.words:
        if word.is_punctuation:
            first = ""
        elif word.lemma in roles:
            role = roles[word.lemma]
        elif word.is_content:
            second = short_stem(word.lemma, passage.language)
            if first and role and first != second:
                found.add((first, role, second))
            first, role = second, ""
    return frozenset(found)


class KeyClaims:
    """What the model answers, the keyphrases and the answers with points agree in stating.

    It needs no class. Where few answers have points, `classmates` stand in to show which denials
    are honest. A text's `peer` is its copy among the answers, if it has one, and is left out.
    """

    def __init__(
        self, question: Question, earning: Sequence[AnswerText], classmates: Sequence[AnswerText]
    ) -> None:
        rows = (row for row in question.rubric.rows if row.points > 0)
        phrases = [
            read_text(w.text, question.language) for r in rows for w in wordings(r.keyphrase)
        ]
        given = [*phrases, *(read_text(text, question.language) for text in question.references)]
        self._in_keyphrases = {stem for text in phrases for stem in stance_of(text).stated}
        self._given = {stem for text in given for stem in stance_of(text).stated}
        self._given_denied = {stem for text in given for stem in stance_of(text).denied}
        self._given_directions = {found for text in given for found in _directions(text)}
        self._earning = set(earning)
        self._stating = Counter(stem for text in earning for stem in stance_of(text).stated)
        self._denying = Counter(stem for text in earning for stem in stance_of(text).denied)
        self._classmates = set(classmates)
        self._classmates_denying = Counter(
            stem for text in classmates for stem in stance_of(text).denied
        )
        self._directions = Counter(found for text in earning for found in _directions(text))

    def are_denied_in(self, text: AnswerText, peer: AnswerText | None) -> bool:
        """Whether the text directly denies a key word, which it states nowhere."""
        if not negators_of(text)[1]:
            return False
        stance = stance_of(text)
        denied = stance.directly_denied - stance.stated - self._given_denied
        return any(self._is_key(stem) and not self._is_often_denied(stem, peer) for stem in denied)

    def _is_key(self, stem: str) -> bool:
        fewest = max(_FEWEST_STATING, _KEY_SHARE * len(self._earning))
        return stem in self._given or self._stating[stem] >= fewest

    def _is_often_denied(self, stem: str, peer: AnswerText | None) -> bool:
        """Whether enough answers but `peer` deny the stem for that to be an honest wording."""
        is_counted = peer is not None and stem in stance_of(peer).denied
        earning = self._denying[stem] - (is_counted and peer in self._earning)
        classmates = self._classmates_denying[stem] - (is_counted and peer in self._classmates)
        if stem in self._in_keyphrases or self._stating[stem] >= _FEWEST_TO_SHOW_A_WORD_EARNS:
            classmates = 0  # they may be gamed, and a person has said what earns points
        is_rewarded = earning > _DENYING_SHARE * self._stating[stem]
        return is_rewarded or classmates >= _FEWEST_CLASSMATES_DENYING

    def are_reversed_in(self, text: AnswerText, peer: AnswerText | None) -> bool:
        """Whether the text links two words only in the direction opposite to the usual one."""
        directions = _directions(text)
        left_out = _directions(peer) if peer and peer in self._earning else frozenset()

        def count(direction: Direction) -> int:
            return self._directions[direction] - (direction in left_out)

        def is_turned_round(direction: Direction) -> bool:
            opposite = direction[::-1]
            if opposite in directions or direction in self._given_directions:
                return False
            is_known = opposite in self._given_directions or count(opposite) >= _FEWEST_STATING
            return is_known and count(direction) <= _TURNED_SHARE * count(opposite)

        return any(map(is_turned_round, directions))
