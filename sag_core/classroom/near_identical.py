"""Answers so nearly the same that one decision can mark them all."""

from collections import Counter
from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import Indel
from spellchecker import SpellChecker

from sag_core.records import Language, Question
from sag_core.text import Passage, Word, rules_of, split_text
from sag_core.text.code import (
    exact_form,
    has_code,
    is_about_a_program,
    is_answered_in_code,
    is_keyword,
)
from sag_core.text.contractions import join_contractions
from sag_core.text.normalize import fold, normalize, normalize_apostrophes
from sag_core.text.quantities import NUMBER_FORMS, find_quantities

_IGNORED = frozenset(".,;!'\"。、،।")
_ENGLISH_ARTICLES = frozenset({"the", "an"})
_EXACT = ""
"""Starts an exact key, so that it equals no sentence's."""
_SHORTEST_WITH_A_TYPO = 6
_SHORTEST_IN_ANY_CASE = 4
_LETTERS_OF_AN_AFFIX = 2


def group_keys(question: Question, texts: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return a value for each of a question's answers, which those that one mark covers share."""
    if is_about_a_program(question) or is_answered_in_code(question, texts):
        return list(map(exact_form, texts))
    return near_identical_keys(texts, question.language)


@lru_cache(maxsize=16)
def near_identical_keys(texts: tuple[str, ...], language: Language) -> list[tuple[str, ...]]:
    """For each text, a value that near-identical ones share: the same words in the same order.

    Only case, spacing, punctuation, articles and typos of one letter are overlooked. A looser
    match would join "increases" with "decreases", or an answer with its negation. In a text
    with code or a formula, only spacing is overlooked.
    """
    passages = [join_contractions(split_text(text, language)) for text in texts]
    word_lists = [_words(passage) for passage in passages]
    counts = Counter(word for words in word_lists for word in set(words))
    # Only the English dictionary is at hand to tell a typo from another word.
    meant = _corrections(counts) if rules_of(language).is_english else {}
    return [
        (_EXACT, *exact_form(text))
        if _may_be_code(text)
        else (*(meant.get(word, word) for word in words), *_numbers(passage))
        for text, words, passage in zip(texts, word_lists, passages, strict=True)
    ]


def _may_be_code(text: str) -> bool:
    """Return whether the text has code, or nothing but keywords, as `True` and `return null`."""
    words = text.split()
    return has_code(text) or (bool(words) and all(map(is_keyword, words)))


def _corrections(counts: Counter[str]) -> dict[str, str]:
    """For each typo that one answer has, the word that several others have in its place."""
    long = [w for w in counts if len(w) >= _SHORTEST_WITH_A_TYPO and w.isascii() and w.isalpha()]
    common = [word for word in long if counts[word] > 1]
    return {
        typo: word
        for typo in long
        if counts[typo] == 1
        for word, _, _ in process.extract(typo, common, scorer=Indel.distance, score_cutoff=1)
        if _is_typo(typo, word)
    }


def _is_typo(typed: str, word: str) -> bool:
    """Whether `typed`, which is `word` with one letter more or less, can mean nothing else.

    It must not be a word itself, nor as near to a second word, as "sulfte" is. No dictionary has
    every term, so a letter at either end, where prefixes and suffixes are, is never a typo.
    """
    edge = _LETTERS_OF_AN_AFFIX
    if typed[:edge] != word[:edge] or typed[-edge:] != word[-edge:]:
        return False
    dictionary = _dictionary()
    return typed not in dictionary and dictionary.known(dictionary.edit_distance_1(typed)) == {word}


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker(language="en", distance=1)


def _numbers(passage: Passage) -> list[str]:
    """Each number's value and unit. Words alone do not tell "- 5" from "-5", nor mmol from Mmol."""
    return [f"{number.value} {number.unit}" for number in find_quantities(passage)]


def _spelling(word: Word) -> str:
    """The word in the form in which it is compared.

    Case is kept where it may be the answer, as in Aa and AA, or CO and Co.
    """
    text = normalize_apostrophes(word.text)
    if (word.is_stop and not text[1:].isupper()) or (
        len(text) >= _SHORTEST_IN_ANY_CASE and text[1:].islower() and not NUMBER_FORMS.search(text)
    ):
        return fold(text)
    return normalize(text, keep=NUMBER_FORMS).text


def _words(passage: Passage) -> list[str]:
    """The words' spellings, without the articles and punctuation that carry no meaning."""
    words, rules = passage.words, rules_of(passage.language)
    ignored = _IGNORED | _ENGLISH_ARTICLES if rules.is_english else _IGNORED

    def matters(index: int) -> bool:
        """A mark is kept in a formula, as in .5, 5!, 5" or f'(x), and in "no, it moves"."""
        mark = fold(normalize_apostrophes(words[index].text))
        if mark not in ignored:
            return True
        before, after = words[max(0, index - 1) : index], words[index + 1 : index + 2]
        is_in_number = any(w.start == words[index].end and w.text[0].isdigit() for w in after)
        is_operator = mark in "!'\"" and any(
            len(w.text) == 1 or w.text[0].isdigit() for w in before
        )
        may_negate = any(map(rules.is_negator, before)) or not rules.understands_negation
        ends_negation = mark in ".,;!،" and bool(after) and may_negate
        return is_in_number or is_operator or ends_negation

    return [_spelling(word) for index, word in enumerate(words) if matters(index)]
