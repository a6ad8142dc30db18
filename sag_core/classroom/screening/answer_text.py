"""An answer's text, in the forms that the screening tests read."""

import re
import unicodedata
from functools import cached_property, lru_cache

from sag_core.classroom.screening.word_classes import tokens_of
from sag_core.records import Language
from sag_core.text import rules_of, split_text

_STEM_LENGTH = 5
_ACCENTS = re.compile("[\u0300-\u036f]")


@lru_cache(maxsize=65536)
def short_stem(lemma: str, language: Language) -> str:
    """The first letters of the word's stem, without accents, which most misspellings share."""
    rules = rules_of(language)
    # English has few endings, and the cut removes them more quickly than its stemmer.
    stem = lemma if rules.is_english else rules.stem(lemma)
    return _ACCENTS.sub("", unicodedata.normalize("NFD", stem))[:_STEM_LENGTH].removesuffix("s")


class AnswerText:
    """A text with its words. Get one from `read_text`."""

    def __init__(self, text: str, language: Language) -> None:
        self.passage = split_text(text, language)
        self.tokens = tokens_of(self.passage)
        words = [self.passage.words[index] for index in self.passage.unpunctuated]
        self.lemmas = [word.lemma for word in words]
        content = [word.lemma for word in words if not word.is_stop]
        self.stems = [short_stem(lemma, language) for lemma in content if lemma[:1].isalpha()]
        """The short stems of the content words, in order."""
        self.stop_share = 1 - len(content) / len(words) if words else 0.0
        self.key = frozenset(self.lemmas)
        """Equal for copies that differ only in case, punctuation, order or repetition."""

    @cached_property
    def runs(self) -> list[tuple[str, ...]]:
        """Every run of three words; of four where no spaces divide them, as words are shorter."""
        length = 3 if rules_of(self.passage.language).separator else 4
        return list(zip(*(self.lemmas[start:] for start in range(length)), strict=False))


read_text = lru_cache(maxsize=2048)(AnswerText)
