"""What single words do in a sentence, as far as word lists can tell."""

from functools import cache, lru_cache
from typing import Any

from sag_core.text import Passage, Word

_NEGATORS = frozenset(
    """no not never cannot without neither nor none nothing non cant dont doesnt didnt isnt arent
    wasnt werent wont wouldnt couldnt shouldnt hasnt havent hadnt ない 無い ず""".split()
)


def is_negator(word: Word) -> bool:
    return word.lemma in _NEGATORS or word.lemma.endswith("n't")


def is_joiner(passage: Passage, position: int) -> bool:
    """Whether the word ties its neighbours into one phrase: a hyphen, or の."""
    if not 0 < position < len(passage.words) - 1:
        return False
    before, word, after = passage.words[position - 1 : position + 2]
    if word.text in ("-", "/"):
        return before.end == word.start and word.end == after.start
    return word.text == "の" and before.is_content and after.is_content


@cache
def _stemmer() -> Any:
    from nltk.stem.snowball import EnglishStemmer  # NLTK takes a second to import

    return EnglishStemmer()


@lru_cache(maxsize=65536)
def stem(lemma: str) -> str:
    """What the forms of a word share. A Japanese lemma is that already."""
    return str(_stemmer().stem(lemma)) if lemma.isascii() else lemma
