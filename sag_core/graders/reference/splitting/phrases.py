"""A language's phrases that give a model answer its structure, read from `phrases.toml`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from sag_core.records import Language
from sag_core.text.grammar import Kind
from sag_core.text.languages import rules_of

_NOTHING = "(?!)"
_WORD_END = r"(?:\b|(?<=[\W\u3040-\u9fff]))"


@dataclass(frozen=True)
class Phrases:
    """The patterns of one language, which match in any case."""

    language: Language
    or_word: re.Pattern[str]
    either: re.Pattern[str]
    otherwise: re.Pattern[str]
    """Starts a sentence that may stand in place of the one before, as "Alternatively" does."""
    new_clause: re.Pattern[str]
    """Can start a main clause after a comma."""
    reason: re.Pattern[str]
    """Can start a main clause with no comma, as "because" does."""
    ambiguous: re.Pattern[str]
    """Those of `new_clause` that can also end a list or a comparison, as "and" can."""
    condition: re.Pattern[str]
    """Starts a clause that cannot stand alone."""
    connective: re.Pattern[str]
    """Can be left off the start of a sentence, as "However" can."""
    refers_back: re.Pattern[str]
    """Starts a sentence that cannot be understood without the one before, as "This" does."""
    example: re.Pattern[str]
    """Starts a sentence that only illustrates the one before."""
    note: re.Pattern[str]
    """Shows that a sentence is meant for whoever marks."""
    announces: re.Pattern[str]
    """Shows that a sentence only introduces the list below it, as "the following" does."""
    choice: re.Pattern[str]
    """Says that only some of a list are needed, as "any two of" does."""
    request: re.Pattern[str]
    """Asks for a number of things in a prompt, as "name two" does."""
    lead_in: re.Pattern[str]
    """Frames what criteria ask for, as "The student explains that" does."""
    refusal: re.Pattern[str]
    """Shows that a sentence of the criteria says what does not earn marks."""
    numbers: Mapping[str, int]

    def count_in(self, found: re.Match[str]) -> int:
        """Return the number that a match of `choice` or `request` states, or else 1."""
        word = next(filter(None, found.groups()), "1").lower()
        return int(word) if word.isdecimal() else self.numbers.get(word, 1)

    def kind_of(self, word: str) -> Kind:
        """Return the class of a word, which may have punctuation around it."""
        rules = rules_of(self.language)
        return rules.kinds.get(rules.fold(word.strip(".,;:!?()\"'")), Kind.CONTENT)


@cache
def phrases_of(language: Language) -> Phrases:
    """Return the language's phrases. One that has none listed gets the English ones."""
    tables = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
    listed = tables.get(language, tables["en"])
    numbers = dict(rules_of(language if language in tables else "en").table.numbers)
    numbers |= dict.fromkeys(filter(None, listed.get("one", "").split("|")), 1)
    if language in ("ja", "zh"):
        numbers |= {digit: n for n, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
    number = "|".join([r"\d{1,2}", *map(re.escape, numbers)])

    def words(name: str) -> re.Pattern[str]:
        return re.compile(f"(?:{listed.get(name, _NOTHING)}){_WORD_END}", re.IGNORECASE)

    def phrase(name: str) -> re.Pattern[str]:
        return re.compile(
            listed.get(name, _NOTHING).replace("NUMBER", f"({number})"), re.IGNORECASE
        )

    return Phrases(
        language,
        or_word=words("or_word"),
        either=words("either"),
        otherwise=words("otherwise"),
        new_clause=words("new_clause"),
        reason=words("reason"),
        ambiguous=words("ambiguous"),
        condition=words("condition"),
        connective=words("connective"),
        refers_back=words("refers_back"),
        example=words("example"),
        note=phrase("note"),
        announces=phrase("announces"),
        choice=phrase("choice"),
        request=phrase("request"),
        lead_in=phrase("lead_in"),
        refusal=phrase("refusal"),
        numbers=numbers,
    )
