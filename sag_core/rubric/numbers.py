"""Whether a span of an answer holds the numbers of a keyphrase."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from sag_core.records import Language
from sag_core.rubric.conflicts import SHORT_KEY_WORDS
from sag_core.rubric.reading import Reading, is_name_with_digits, read_phrase
from sag_core.rubric.syntax import wordings
from sag_core.text import rules_of
from sag_core.text.grammar import Kind
from sag_core.text.quantities import Quantity

_CONJUNCTIONS = frozenset({"&", "と", "や", "か"})
_LIST_MARKS = frozenset({",", "、", "،"})
_DEGREES = ({"°", "°C"}, {"°", "°F"})
_DIGITS = re.compile(r"\d")


class WantedNumbers:
    """The numbers of one wording of a keyphrase, and its names with digits, such as CO2."""

    def __init__(self, keyphrase: Reading, siblings: Sequence[Reading]) -> None:
        """`siblings` are all the wordings of the keyphrase."""
        self._own = keyphrase
        self._names = [word.lemma for word in keyphrase.passage.words if is_name_with_digits(word)]
        self._in_any_order = _is_list(keyphrase)
        self._units_by_value: dict[str, set[str]] = {}
        for sibling in siblings:
            for number in sibling.quantities.values():
                if number.unit:
                    self._units_by_value.setdefault(number.value, set()).add(number.unit)

    def are_in(self, reading: Reading, first: int, last: int) -> bool:
        """Return whether the words from `first` to `last`, read by value, have these numbers."""
        return self._has_numbers(reading, first, last) and self._has_names(reading, first, last)

    def _has_numbers(self, reading: Reading, first: int, last: int) -> bool:
        left = [at for at in range(first, last + 1) if at in reading.quantities]
        latest: dict[str, int] = {}
        for position, wanted in self._own.quantities.items():
            # Numbers of one unit keep their order: "from 3 to 5" is not "from 5 to 3".
            after = -1 if self._in_any_order else latest.get(wanted.unit, -1)
            equal = (
                at for at in left if at > after and self._agrees(wanted, reading.quantities[at])
            )
            if (found := next(equal, None)) is not None:
                left.remove(found)
                latest[wanted.unit] = found
            elif not self._may_be_absent(position, reading, first, last):
                return False
        return True

    def _agrees(self, wanted: Quantity, found: Quantity) -> bool:
        if wanted.value != found.value:
            return False
        if wanted.operator and found.operator and wanted.operator != found.operator:
            return False
        if (wanted.is_attached or found.is_attached) and wanted.next_word != found.next_word:
            return False
        # A bare 5 takes any unit, unless the keyphrase names one elsewhere, as "5 (kg)" does.
        units = {wanted.unit} if wanted.unit else self._units_by_value.get(wanted.value, set())
        if not wanted.unit and not (units and found.unit):
            return True
        return any(unit == found.unit or {unit, found.unit} in _DEGREES for unit in units)

    def _may_be_absent(self, position: int, reading: Reading, first: int, last: int) -> bool:
        """Return whether the span can match without the keyphrase's number at `position`.

        The 19 of COVID-19 is also in COVID19, and "one" in a long phrase may be an article.
        """
        words = reading.passage.words[first : last + 1]
        if _as_name(self._own, position) in {word.lemma for word in words}:
            return True
        wanted = self._own.quantities[position]
        is_one = wanted.is_spelt and wanted.value == "1" and not wanted.unit
        if not is_one or len(self._own.passage.content) <= SHORT_KEY_WORDS:
            return False
        values = {number.value for number in self._own.quantities.values()}
        near = (reading.quantities.get(at) for at in range(first - 1, last + 2))
        return all(number is None or number.value in values for number in near)

    def _has_names(self, reading: Reading, first: int, last: int) -> bool:
        """Return whether the span has none of the keyphrase's names with other digits.

        A name may be put in words, but H2O2 is not H2O, and CO is not CO2.
        """
        if not self._names:
            return True
        near = range(max(0, first - 1), min(last + 2, len(reading.passage.words)))
        theirs = {reading.passage.words[at].lemma for at in near}
        theirs |= {_as_name(reading, at) for at in near if at in reading.quantities}
        lemmas = {word.lemma for word in self._own.passage.words}
        rivals = {_DIGITS.sub("", name) for name in theirs - lemmas}
        return all(name in theirs or _DIGITS.sub("", name) not in rivals for name in self._names)


@lru_cache(maxsize=4096)
def wanted_numbers(wording: str, keyphrase: str, language: Language) -> WantedNumbers:
    """Return the numbers that a span must have to match this wording of the keyphrase."""
    siblings = [read_phrase(other.text, language).with_values for other in wordings(keyphrase)]
    return WantedNumbers(read_phrase(wording, language).with_values, siblings)


def _as_name(reading: Reading, position: int) -> str:
    """Return a number joined to the word before it: covid19 for "COVID-19" and for "COVID 19"."""
    before = [w.lemma for w in reading.passage.words[max(0, position - 2) : position]]
    name = next((lemma for lemma in reversed(before) if lemma != "-"), "")
    return name + reading.quantities[position].value if name.isalpha() else ""


def _is_list(reading: Reading) -> bool:
    """Return whether the numbers only stand side by side, as in "terminal 1 and terminal 2"."""
    words, positions = reading.passage.words, list(reading.quantities)
    between = {
        word.lemma
        for one, other in pairwise(positions)
        for word in words[one + (2 if reading.quantities[one].unit else 1) : other]
    }
    label = {words[position - 1].lemma for position in positions[:1] if position}
    kinds = rules_of(reading.passage.language).kinds
    conjunctions = {w for w in between if w in _CONJUNCTIONS or kinds.get(w) == Kind.COORDINATOR}
    return bool(conjunctions) and between <= conjunctions | _LIST_MARKS | label
