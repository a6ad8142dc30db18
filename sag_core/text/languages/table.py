"""A language's word lists, read from `tables/CODE.toml`. See docs/reference/languages.md."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files

from sag_core.text.grammar import Kind, Role

TABLES = files("sag_core.text.languages").joinpath("tables")
_NOTHING = "(?!)"


@dataclass(frozen=True)
class Negation:
    """The words that negate, beyond the class `negator`, and how far each reaches."""

    yes: frozenset[str]
    no: frozenset[str]
    """Words that answer a yes-or-no question when they open a text."""
    before_reply: frozenset[str]
    """Words that may come before one of those, as in "I think yes"."""
    conditions: frozenset[str]
    """Words such as "if", after which a negation is only supposed."""
    telling: frozenset[str]
    """Verbs that end a negation, as "did not say" denies nothing of what was left unsaid."""
    asking: frozenset[str]
    """Question words that end one, as in "did not include how much"."""
    phrases: frozenset[tuple[str, ...]]
    """Negators of two words, such as "instead of". The second one counts as the negator."""
    of_nouns: frozenset[str]
    """Negators that reach only to the next preposition, such as "no" and "without"."""
    of_one_word: frozenset[str]
    """Negators that reach only the next content word, such as "non"."""
    concord: frozenset[str]
    """Negators that repeat another and do not cancel it, such as the "pas" of "ne … pas"."""
    cancelling: frozenset[str]
    """Words for "without". They cancel even `concord`, and do not reach the main verb."""
    after_verb: frozenset[str]
    """Negators that also reach the word before them, as in "utilise pas"."""
    passes: frozenset[str]
    """Conjunctions and prepositions that a negation reaches across, such as "or" and "of"."""
    idioms: re.Pattern[str]
    """Phrases in which a negator denies nothing, such as "not only"."""
    reports: re.Pattern[str]
    """Phrases that deny the clause after them, such as "stimmt nicht, dass"."""
    existence: re.Pattern[str]
    """Predicates whose negation denies their subject, as in "energy is not needed"."""


@dataclass(frozen=True)
class Table:
    """One language's word lists. All are empty for a language that has no table."""

    classes: Mapping[Kind, frozenset[str]]
    content: frozenset[str]
    """Words in the library's stop list that can carry an answer, such as "salt" and "large"."""
    numbers: Mapping[str, int]
    roles: Mapping[str, Role]
    joiners: frozenset[str]
    """Words that tie two others into one phrase, such as の."""
    negation: Negation
    negative_prefixes: tuple[str, ...]
    opposed_prefixes: tuple[str, ...]
    """Pairs such as "hyper/hypo"."""
    opposites: tuple[str, ...]
    """Lines such as "high higher | low lower"."""
    synonyms: tuple[str, ...]


def read_table(code: str, fold: Callable[[str], str]) -> Table:
    """The language's table, with its words as `fold` gives them."""
    file = TABLES.joinpath(f"{code}.toml")
    listed = tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}

    def text(section: str, name: str) -> str:
        return str(listed.get(section, {}).get(name, ""))

    def words(section: str, name: str) -> frozenset[str]:
        return frozenset(fold(text(section, name)).split())

    def lines(section: str, name: str) -> tuple[str, ...]:
        return tuple(filter(None, text(section, name).splitlines()))

    def pattern(name: str) -> re.Pattern[str]:
        return re.compile("|".join(lines("negation", name)) or _NOTHING, re.IGNORECASE)

    numbers = enumerate(fold(text("words", "numbers")).split())
    goals: dict[str, Role] = dict.fromkeys(words("words", "goal"), "goal")
    return Table(
        classes={kind: words("classes", kind.name.lower()) for kind in Kind},
        content=words("words", "content"),
        numbers={word: n for n, forms in numbers for word in forms.split("/") if word != "-"},
        roles=goals | dict.fromkeys(words("words", "standard"), "standard"),
        joiners=words("words", "joiners"),
        negation=Negation(
            yes=words("negation", "yes"),
            no=words("negation", "no"),
            before_reply=words("negation", "before_reply"),
            conditions=words("negation", "conditions"),
            telling=words("negation", "telling"),
            asking=words("negation", "asking"),
            phrases=frozenset(tuple(fold(line).split()) for line in lines("negation", "phrases")),
            of_nouns=words("negation", "of_nouns"),
            of_one_word=words("negation", "of_one_word"),
            concord=words("negation", "concord"),
            cancelling=words("negation", "cancelling"),
            after_verb=words("negation", "after_verb"),
            passes=words("negation", "passes"),
            idioms=pattern("idioms"),
            reports=pattern("reports"),
            existence=pattern("existence"),
        ),
        negative_prefixes=tuple(text("meaning", "negative_prefixes").split()),
        opposed_prefixes=tuple(text("meaning", "opposed_prefixes").split()),
        opposites=lines("meaning", "opposites"),
        synonyms=lines("meaning", "synonyms"),
    )
