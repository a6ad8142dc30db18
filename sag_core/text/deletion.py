"""Deleting words from an answer."""

from dataclasses import replace
from itertools import accumulate

from sag_core.records import Answer
from sag_core.text.languages import rules_of
from sag_core.text.passage import Passage


def without_words(
    answer: Answer, passage: Passage, removed: frozenset[int], within: range | None = None
) -> Answer:
    """The answer without the words at the positions `removed`, nor any outside `within`."""
    text = answer.text
    # In English, deleting the full stop of "end.Next" must not make a new word.
    gap = rules_of(passage.language).separator
    kept: list[str] = []
    position, follows_removal = 0, False
    for index in range(len(passage.words)) if within is None else within:
        word = passage.words[index]
        if index not in removed:
            space = text[position : word.start] or (gap if follows_removal else "")
            kept.append(space + word.text if kept else word.text)
        position, follows_removal = word.end, index in removed
    word_ends = tuple(accumulate(map(len, kept))) if answer.word_ends else ()
    return replace(answer, text="".join(kept), word_ends=word_ends)
