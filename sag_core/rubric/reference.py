"""Keyphrases for a question that has a reference answer but no rubric."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from math import ceil

from sag_core.records import Language, Question, Rubric, RubricRow
from sag_core.rubric.reading import Reading, Readings
from sag_core.rubric.syntax import MAX_LENGTH, escape
from sag_core.text import rules_of, split_text
from sag_core.text.normalize import fold


def cue_rubric(question: Question) -> Rubric:
    """Return the question's rubric or, with none, short phrases from its reference answer."""
    return question.rubric or _rubric_from(question.reference, question.language)


@lru_cache(maxsize=512)
def _rubric_from(reference: str, language: Language) -> Rubric:
    rows: dict[str, RubricRow] = {}
    reading = Readings(split_text(reference, language)).with_values
    for first, last in _phrases(reading):
        start, end = reading.offsets(first, last)
        phrase = " ".join(reference[start:end].split())
        if len(keyphrase := escape(phrase)) <= MAX_LENGTH:
            said = " ".join(word.text for word in reading.passage.words[first : last + 1])
            rows.setdefault(fold(said), RubricRow(keyphrase, item=phrase))
    return Rubric(tuple(rows.values()))


def _phrases(reading: Reading) -> Iterator[tuple[int, int]]:
    """Yield (first word, last word) of the runs of content words, with their negation.

    A long run is cut evenly, but never between a number and its unit.
    """
    passage, words = reading.passage, reading.passage.words
    rules = rules_of(passage.language)
    with_unit = {position for position, number in reading.quantities.items() if number.unit}

    def is_meaningful(position: int) -> bool:
        return words[position].is_content or rules.is_negator(words[position])

    def belongs(position: int) -> bool:
        return is_meaningful(position) or rules.is_joiner(passage, position)

    without_units = (position for position in range(len(words)) if position - 1 not in with_unit)
    for inside, positions in groupby(without_units, belongs):
        run = list(positions)
        size = ceil(len(run) / ceil(len(run) / rules.phrase_length))
        for start in range(0, len(run) if inside else 0, size):
            kept = list(filter(is_meaningful, run[start : start + size]))
            if any(words[position].is_content for position in kept):
                yield kept[0], kept[-1] + (kept[-1] in with_unit)
