"""Synonyms and opposites. Vectors cannot tell them apart: "high" is nearest to "low"."""

from collections import defaultdict
from functools import cache
from itertools import product

from sag_core.records import Language
from sag_core.text import rules_of
from sag_core.text.grammar import Form, Kind

_VAGUE = frozenset({"from", "over", "out"})
"""Their usual senses, as in "over time" and "find out", have no opposite."""


class Lexicon:
    """One language's synonyms and opposites, from its table and from affixes."""

    def __init__(self, language: Language) -> None:
        self._rules = rules_of(language)
        self._synonyms: dict[str, set[str]] = defaultdict(set)
        self._opposites: dict[str, set[str]] = defaultdict(set)
        for line in self._rules.table.synonyms:
            for word in (group := self._stems(line)):
                self._synonyms[word] |= group
        for line in self._rules.table.opposites:
            left, right = map(self._stems, line.split("|"))
            for one, other in product(left, right):
                self._opposites[one].add(other)
                self._opposites[other].add(one)

    def synonyms(self, form: Form) -> set[str]:
        """Return the stems of the word's synonyms."""
        return self._synonyms.get(form.stem, set())

    def opposites(self, form: Form) -> set[str]:
        """Return the word's opposites, as stems or words. Those made by rule need not exist."""
        root = form.stem
        found = set(self._opposites.get(root, ()))
        for at, character in enumerate("" if self._rules.separator else root):
            rivals = self._opposites.get(character, ())
            found.update(root[:at] + rival + root[at + 1 :] for rival in rivals)
        return found.union(*map(self._rules.opposed_by_affix, (form.text, root)))

    def is_of_degree(self, form: Form) -> bool:
        """Return whether a stop word has an opposite, as "more" and "below" do, and "to" not."""
        is_listed = form.kind in (Kind.OTHER, Kind.PREPOSITION) and form.stem in self._opposites
        return is_listed and form.text not in self._rules.table.roles and form.text not in _VAGUE

    def _stems(self, listing: str) -> set[str]:
        return {
            word if len(word) == 1 else self._rules.stem(self._rules.split(word)[0].lemma)
            for word in listing.split()
        }


@cache
def lexicon_of(language: Language) -> Lexicon:
    return Lexicon(language)
