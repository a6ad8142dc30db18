"""The ways in which a model answer says "this or that"."""

import re

from sag_core.graders.reference.clauses import word_count
from sag_core.graders.reference.splitting.phrases import Phrases, phrases_of
from sag_core.records import Language
from sag_core.text.code import has_code, is_code
from sag_core.text.grammar import Kind

_DECORATION = " \t\r\u3000-–—=*_()[]（）:：.,/"
_CAPITALS = re.compile(r"(?<=\s)[^\W\d_]{2,6}(?=\s)")
_LOGIC = re.compile(r"\b(?:AND|NOT|XOR|NAND|NOR|UND|NICHT)\b|(?i:\b(?:gate|operator|gatter)s?\b)")
_SLASHED_WORDS = re.compile(r"(?<![\w/.])[^\W\d_]{4,}(?:/[^\W\d_]{4,})+(?![\w/]|\.\w)")
_FORMULA = re.compile(r"[=^*+]|(?:\d|\b\w|\)) / | / (?:\d|\w\b|\()")
_SPACED_SLASH = re.compile(r"\s//?\s")


def is_or_line(line: str, phrases: Phrases) -> bool:
    """Return whether the line holds nothing but the word "or"."""
    word = line.strip(_DECORATION)
    return word.lower() == "or" or bool(phrases.or_word.fullmatch(word))


def whole_alternatives(text: str, language: Language) -> list[str]:
    """Return the answers between the lines that say "or". Most texts are one answer."""
    answers: list[list[str]] = [[]]
    for line in text.splitlines():
        if is_or_line(line, phrases_of(language)):
            answers.append([])
        else:
            answers[-1].append(line)
    written = [answer for lines in answers if (answer := "\n".join(lines).strip())]
    return written if len(written) > 1 else [text]


def joined_by_or(texts: list[str], language: Language) -> str:
    """Return one text that offers each of `texts`, which `wordings_of` takes apart again."""
    pattern = phrases_of(language).or_word.pattern
    word = re.findall(r"\w+", pattern)[0].upper()
    is_inline = len(word) > 1 and word.isupper() and not any(map(has_code, texts))
    return (f" {word} " if is_inline else f"\n{word}\n").join(texts)


def wordings_of(idea: str, language: Language) -> list[str]:
    """Return the texts of which an answer needs only one to state the idea.

    Example:
        >>> wordings_of("It melts OR it turns liquid", "en")
        ['It melts', 'it turns liquid']
    """
    phrases = phrases_of(language)
    wordings = [
        wording
        for whole in whole_alternatives(idea, language)
        for side in _around_capital_or(whole, phrases)
        for wording in ([side] if _is_program(side) else _within_a_sentence(side, phrases))
    ]
    return list(dict.fromkeys(wordings))


def _is_program(text: str) -> bool:
    """Return whether the text is code or a formula for more reasons than its slashes."""
    return is_code(text.replace(" / ", " "))


def _around_capital_or(text: str, phrases: Phrases) -> list[str]:
    """Return the text cut at each "OR", unless that is the operator of logic or of a query."""
    if text.isupper() or _LOGIC.search(text) or _is_program(text):
        return [text]
    sides, start = [], 0
    for found in _CAPITALS.finditer(text):
        before = text[start : found.start()].split()
        is_named = not before or phrases.kind_of(before[-1]) == Kind.DETERMINER
        if found[0].isupper() and is_or_line(found[0], phrases) and not is_named:
            sides.append(text[start : found.start()].strip(" ,;"))
            start = found.end()
    return list(filter(None, [*sides, text[start:].strip()]))


def _within_a_sentence(text: str, phrases: Phrases) -> list[str]:
    """Return the sentence, and its readings with one side of an "either" or of each slash."""
    if either := phrases.either.match(text):
        sides = re.split(rf",?\s(?:{phrases.or_word.pattern})\s", text[either.end() :].strip())
    else:
        sides = [text] if _FORMULA.search(text) else _SPACED_SLASH.split(text)
    sizes = [word_count(side) for side in sides]
    # Sides of unlike length share words, as in "the rate / speed of the reaction rises".
    if len(sides) > 1 and 2 * min(sizes) > max(sizes):
        return [text, *sides]
    most = max((found.count("/") + 1 for found in _SLASHED_WORDS.findall(text)), default=0)
    return [text, *(_with_nth_of_slashed(text, n) for n in range(most))]


def _with_nth_of_slashed(text: str, n: int) -> str:
    return _SLASHED_WORDS.sub(lambda found: found[0].split("/")[: n + 1][-1], text)
