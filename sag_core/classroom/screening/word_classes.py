"""Coarse classes of words, and how readily one class follows another in ordinary text."""

import csv
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import NamedTuple

from sag_core.records import Language
from sag_core.text import ENGLISH, LanguageRules, Passage, Word, rules_of
from sag_core.text.grammar import Kind

_END, _COMMA = ".", ","
_MARKS = dict.fromkeys(".!?;:。！？；：．؟؛।", _END) | dict.fromkeys(",、，،/・+=>→", _COMMA)
_HAN = re.compile("[\u4e00-\u9fff]")
_OWN_CLASS = {
    *("the", "to", "of", "that", "it", "not", "as", "than", "be", "there", "how", "this"),
    *"のにをはがとでもへてたかなだ",
    *("から", "より", "ない", "ます", "です", "ため", "こと"),
}
_ENGLISH_CLASSES = {
    "a": "a an",
    "have": "have has had",
    "subject": "i he she we they",
    "you": "you",
    "object": "me him us them itself himself themselves",
    "possessive": "my your his her its our their",
    "question": "what why which who where whether",
    "degree": "more most less least very too",
    "particle": "up down out off away back",
    "quantity": "much many few several",
    "same": "same other different own",
}
_CLASS_OF_WORD = {word: name for name, words in _ENGLISH_CLASSES.items() for word in words.split()}
_LISTED_CLASSES = (
    Kind.BE,
    Kind.AUXILIARY,
    Kind.DETERMINER,
    Kind.PREPOSITION,
    Kind.SUBORDINATOR,
    Kind.ADVERB,
)
_ENDINGS = {
    "-ing": re.compile("...ing$"),
    "-ed": re.compile("..[^e]ed$"),
    "-ly": re.compile("...ly$"),
    "-tion": re.compile("..(?:[ts]ion|ment|ity|ness|[ae]nce|ure)$"),
    "-al": re.compile("...(?:al|ive|ous|ful|[ai]ble|ic|est)$"),
    "-er": re.compile("...er$"),
    "-s": re.compile("..[^sui]s$"),
}
# The last kana of a Japanese verb or adjective shows its form, and so what may follow it.
_FORMS = {
    "plain": "うくぐすつぬぶむる",
    "joining": "っん",
    "negative": "かがさたなばまらわ",
    "i": "い",
}


class Token(NamedTuple):
    """A word, a comma or a sentence's end, with its class."""

    text: str
    word_class: str

    @property
    def is_mark(self) -> bool:
        return self.word_class in (_END, _COMMA)


_END_TOKEN = Token(_END, _END)


def tokens_of(passage: Passage) -> list[Token]:
    """The passage's words and the marks between them. A line break ends a sentence."""
    token_of = _BY_LANGUAGE.get(passage.language) or partial(
        _token_by_ending, rules_of(passage.language)
    )
    unpunctuated, has_lines = set(passage.unpunctuated), "\n" in passage.text
    tokens, last_end = [_END_TOKEN], 0
    for position, word in enumerate(passage.words):
        starts_line = has_lines and "\n" in passage.text[last_end : word.start]
        mark = _END if starts_line else _MARKS.get(word.text)
        if mark and not tokens[-1].is_mark:
            tokens.append(Token(mark, mark))
        if position in unpunctuated:
            is_label = word.text == "A" and _is_label(passage, position, tokens[-1])
            tokens.append(Token("A", "letter") if is_label else token_of(word))
        last_end = word.end
    return tokens if tokens[-1].is_mark else [*tokens, _END_TOKEN]


def _is_label(passage: Passage, position: int, before: Token) -> bool:
    """Whether an English capital A names something, as in "A is rougher", and is no article."""
    if not rules_of(passage.language).is_english or passage.text.isupper():
        return False
    return before.word_class != _END or position + 1 not in passage.content


@cache
def class_ratios(language: Language) -> dict[tuple[str, str], float]:
    """For two classes, how many times as often as by chance the second follows the first.

    Empty for a language without a table, whose ratios come from the answers alone.
    """
    if language not in _BY_LANGUAGE:
        return {}
    table = files(__package__).joinpath("data", f"class_pairs_{language}.csv")
    header, *rows = csv.reader(table.read_text("utf-8").splitlines())
    return {
        (first, second): float(ratio)
        for first, *ratios in rows
        for second, ratio in zip(header[1:], ratios, strict=True)
    }


@lru_cache(maxsize=65536)
def _english_token(lemma: str) -> Token:
    classes = ENGLISH.table.classes
    if lemma[0].isdigit() or lemma in ENGLISH.table.numbers:
        return Token("0", "number")
    if lemma in classes[Kind.COORDINATOR]:
        return Token(lemma, "and")
    if lemma in _OWN_CLASS:
        return Token(lemma, lemma)
    named = [_CLASS_OF_WORD[lemma]] if lemma in _CLASS_OF_WORD else []
    named += [f"other {kind.name.lower()}" for kind in _LISTED_CLASSES if lemma in classes[kind]]
    named += [name for name, ending in _ENDINGS.items() if ending.search(lemma)]
    return Token(lemma, named[0] if named else "letter" if len(lemma) == 1 else "word")


def _japanese_token(word: Word) -> Token:
    if word.is_stop and word.text in _OWN_CLASS:
        return Token(word.text, word.text)
    if word.part_of_speech in ("動詞", "形容詞", "助動詞"):
        form = next((name for name, kana in _FORMS.items() if word.text[-1] in kana), "stem")
        return Token(word.text, f"{word.part_of_speech} {form}")
    return Token(word.text, word.part_of_speech)


def _token_by_ending(rules: LanguageRules, word: Word) -> Token:
    """In any language, a word's last letter says something of its grammar; a Han sign does not."""
    if word.lemma[0].isdigit():
        return Token("0", "number")
    if word.is_stop:
        return Token(word.lemma, rules.kinds.get(word.lemma, Kind.OTHER).name)
    return Token(word.lemma, "word" if _HAN.match(word.lemma[-1]) else f"-{word.lemma[-1]}")


_BY_LANGUAGE: dict[Language, Callable[[Word], Token]] = {
    "en": lambda word: _english_token(word.lemma),
    "ja": _japanese_token,
}
