"""What a browser needs to draw users' text in its own script: direction, glyphs and joining."""

import re
from collections import Counter
from collections.abc import Iterable
from html import escape
from typing import Literal

import regex

from sag_core.records import Language
from sag_core.text import rules_of

_RIGHT_TO_LEFT_LETTER = regex.compile(r"(?=\p{L})[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_RIGHT_TO_LEFT_SHARE = 0.4
"""The share of its words that makes a text right-to-left, whatever its question's language."""
_QUOTED = re.compile("(?<=“)[^“”\n]+(?=”)")
_ISOLATE = {"ltr": "\u2066", "rtl": "\u2067"}
_END_ISOLATE = "\u2069"
_JOINER = "\u200d"
_COMBINING_MARKS = regex.compile(r"\p{M}+")
# Between a letter that joins the next and one that joins the previous. Vowel marks are transparent.
_JOINT = regex.compile(r"(?<=[\p{jt=D}\p{jt=L}\p{jt=C}]\p{jt=T}*)[\p{jt=D}\p{jt=R}\p{jt=C}]")
_WITH_HAN_CHARACTERS = ("zh", "ja", "ko")


def direction_of(text: str, language: Language | None = None) -> Literal["ltr", "rtl"]:
    """Return the direction in which a text is laid out.

    HTML's `dir="auto"` goes by the first letter, and so fails on Arabic that starts with "ATP".
    The language alone would fail on a formula or an English answer in an Arabic class.
    """
    if not _has_right_to_left(text):
        return "ltr"
    if language and rules_of(language).direction == "rtl":
        return "rtl"
    words = _WORD.findall(text)
    share = sum(map(_has_right_to_left, words)) / len(words)
    return "rtl" if share >= _RIGHT_TO_LEFT_SHARE else "ltr"


def _has_right_to_left(text: str) -> bool:
    return not text.isascii() and _RIGHT_TO_LEFT_LETTER.search(text) is not None


def language_tag(text: str, language: Language) -> str:
    """Return the value of HTML's `lang`. Chinese is simplified, unless the text is traditional."""
    if language != "zh":
        return language
    # For "zh" and "zh-Hans", Chromium on Linux takes a Japanese font: it needs a region.
    return "zh-TW" if _encodable(text, "big5") > _encodable(text, "gb2312") else "zh-CN"


def _encodable(text: str, encoding: str) -> int:
    """Return how many of the text's letters the encoding has."""
    return len("".join(_WORD.findall(text)).encode(encoding, "ignore").decode(encoding))


def text_attributes(text: str, language: Language | None = None) -> str:
    """Return the `dir` and `lang` attributes for the text's element, each after a space."""
    lang = f' lang="{escape(language_tag(text, language))}"' if language else ""
    return f' dir="{direction_of(text, language)}"{lang}'


def inline_html(text: str, language: Language | None = None) -> str:
    """Return escaped text that keeps its direction in a line, and leaves its neighbours' alone."""
    return f"<bdi{text_attributes(text, language)}>{escape(text)}</bdi>"


def isolated(text: str, language: Language | None = None) -> str:
    """Return the text as `inline_html` isolates it, for labels that take no HTML."""
    if not _has_right_to_left(text):
        return text
    return f"{_ISOLATE[direction_of(text, language)]}{text}{_END_ISOLATE}"


def with_isolated_quotations(message: str) -> str:
    """Return the message with each “quotation” isolated, so that a list of them stays in order."""
    return _QUOTED.sub(lambda found: isolated(found[0]), message)


def joined_slice(text: str, start: int, end: int) -> str:
    """Return `text[start:end]`, to be drawn in an element of its own with its letters unchanged.

    A vowel mark stays with its letter. An edge between two joined letters, as in Arabic, gets a
    zero-width joiner.
    """
    start, end = _after_marks(text, start), _after_marks(text, end)
    if start == end:
        return ""
    before, after = (_JOINER if _JOINT.match(text, edge) else "" for edge in (start, end))
    return f"{before}{text[start:end]}{after}"


def _after_marks(text: str, edge: int) -> int:
    marks = _COMBINING_MARKS.match(text, edge)
    return marks.end() if marks and edge else edge


def han_glyph_style(selector: str, languages: Iterable[Language]) -> str:
    """Return CSS that draws Han characters as the commonest of the languages that use them does.

    It is for text whose element cannot have a `lang`, as in Streamlit's widgets. Firefox ignores
    it, and follows its user's languages.
    """
    counts = Counter(language for language in languages if language in _WITH_HAN_CHARACTERS)
    if not counts:
        return ""
    [(commonest, _)] = counts.most_common(1)
    return f'{selector} {{ -webkit-locale: "{language_tag("", commonest)}"; }}'
