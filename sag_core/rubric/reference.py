"""Keyphrases for a question that has a reference answer but no rubric."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from math import ceil

from sag_core.records import Language, Question, Rubric, RubricRow
from sag_core.rubric.grammar import is_joiner, is_negator
from sag_core.rubric.syntax import MAX_LENGTH, escape
from sag_core.text import Passage, Word, split_text
from sag_core.text.normalize import fold

_MOST_WORDS: dict[Language, int] = {"en": 4, "ja": 6}


def cue_rubric(question: Question) -> Rubric:
    """The question's rubric or, where it has none, short phrases from its reference answer."""
    return question.rubric or _rubric_from(question.reference, question.language)


@lru_cache(maxsize=512)
def _rubric_from(reference: str, language: Language) -> Rubric:
    rows: dict[str, RubricRow] = {}
    for words in _phrases(split_text(reference, language)):
        phrase = " ".join(reference[words[0].start : words[-1].end].split())
        if len(keyphrase := escape(phrase)) <= MAX_LENGTH:
            rows.setdefault(fold(phrase), RubricRow(keyphrase, item=phrase))
    return Rubric(tuple(rows.values()))


def _phrases(passage: Passage) -> Iterator[list[Word]]:
    """Runs of content words, with their negation, cut evenly where they are long."""

    def belongs(position: int) -> bool:
        word = passage.words[position]
        return word.is_content or is_negator(word) or is_joiner(passage, position)

    for inside, positions in groupby(range(len(passage.words)), belongs):
        run = [passage.words[position] for position in positions]
        size = ceil(len(run) / ceil(len(run) / _MOST_WORDS[passage.language]))
        for start in range(0, len(run) if inside else 0, size):
            words = run[start : start + size]
            meaningful = [i for i, word in enumerate(words) if word.is_content or is_negator(word)]
            if any(word.is_content for word in words):
                yield words[meaningful[0] : meaningful[-1] + 1]
