"""English: words by a regular expression, with NLTK's stop list and Porter's stems."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

import regex

from sag_core.text.grammar import Denial, Kind
from sag_core.text.languages.english_stems import english_stem
from sag_core.text.languages.rules import LanguageRules
from sag_core.text.languages.table import TABLES
from sag_core.text.normalize import fold
from sag_core.text.passage import Passage, Word

_LETTER = r"[\w\u0300-\u036f]"
_PARTS = (
    r"\d+(?:\.\d+|,\d{3}(?!\d))+",  # 1.5 and 1,000, but not the list 1,2,3
    rf"{_LETTER}+(?:['’]{_LETTER}+)*",  # doesn't
    r"\S(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d\S)*",  # a sign, or one whole emoji
)
# NLTK's RegexpTokenizer runs a pattern with this engine too, but gives up after five seconds by the
# clock, as when a laptop sleeps. The standard `re` has another \w, and would move stored words.
_WORD = regex.compile("|".join(_PARTS))
_ASCII_WORD = re.compile("|".join(_PARTS), re.ASCII)
"""Finds the same words in an ASCII text, in half the time."""
_INFLECTIONS = ("s", "es", "d", "ed", "ing", "'s")
_cached_stem = lru_cache(maxsize=100_000)(english_stem)


class English(LanguageRules):
    """English."""

    is_english = True
    reads_english_numbers = True
    word_pieces = re.compile(r"▁?(?:.?|[ -~]+|[\u3000-\u9fff]+)")

    @cached_property
    def stop_words(self) -> frozenset[str]:
        # NLTK's list is package data because a server may have no network for `nltk.download`.
        listing = TABLES.joinpath("english_stop_words.txt").read_text("utf-8")
        return frozenset(line for line in listing.splitlines() if not line.startswith("#"))

    def split(self, text: str) -> tuple[Word, ...]:
        words, stop_words = [], self.stop_words
        fold_word = str.lower if text.isascii() else fold  # the same there, and quicker
        for found in (_ASCII_WORD if text.isascii() else _WORD).finditer(text):
            lemma = fold_word(word := found[0])
            words.append(Word(found.start(), found.end(), word, lemma, lemma in stop_words))
        return tuple(words)

    def feature_stem(self, lemma: str) -> str:
        return _cached_stem(lemma)

    def _stem(self, lemma: str) -> str:
        return _cached_stem(lemma) if lemma.isascii() else lemma

    def is_inflection(self, ending: str) -> bool:
        return ending in _INFLECTIONS

    def opposed_by_affix(self, word: str) -> Iterator[str]:
        if not word.isascii():
            return
        yield from super().opposed_by_affix(word)
        for suffix, opposed in (("less", "ful"), ("ful", "less")):
            if word.endswith(suffix):
                yield word.removesuffix(suffix) + opposed

    def is_label(self, passage: Passage, position: int) -> bool:
        words, word = passage.words, passage.words[position]
        if len(word.lemma) > 1 or not word.lemma.isascii() or word.lemma == "i":
            return False
        if word.lemma != "a" or position + 1 == len(words):
            return True
        after = words[position + 1]
        follows_a_noun = word.text == "A" and position > 0 and words[position - 1].is_content
        return follows_a_noun or after.is_punctuation or after.lemma in self.kinds

    def is_negator(self, word: Word) -> bool:
        return word.lemma.endswith("n't") or super().is_negator(word)

    def possible_negators(self, passage: Passage) -> Iterable[int]:
        listed, lemmas = self._ends_of_negators, (word.lemma for word in passage.words)
        return [at for at, lemma in enumerate(lemmas) if lemma in listed or "n't" in lemma]

    @cached_property
    def _ends_of_negators(self) -> frozenset[str]:
        return self.table.classes[Kind.NEGATOR] | {
            phrase[1] for phrase in self.table.negation.phrases
        }

    def stands_alone(self, passage: Passage, position: int) -> bool:
        # Students leave out the comma, but the "no" of "no air" never stands before "the" or "it".
        if passage.words[position].lemma == "yes" or super().stands_alone(passage, position):
            return True
        return self.kinds.get(passage.words[position + 1].lemma, Kind.ADVERB) != Kind.ADVERB

    def cancels(self, passage: Passage, earlier: int, later: int) -> bool:
        return True

    def denies_existence(self, passage: Passage, scope: Iterable[tuple[int, Denial]]) -> bool:
        said = [passage.words[at].lemma for at, _ in scope if passage.words[at].is_content]
        return len(said) == 1 and bool(self.table.negation.existence.fullmatch(said[0]))


ENGLISH = English("en")
