"""The literal matcher of Wang et al.'s REGEXP-RULE."""

from sag_core.records import Rubric, RubricRow
from sag_core.rubric.cues import Cue, Match, Matcher, best_of_readings
from sag_core.rubric.folded import fold_phrase
from sag_core.rubric.numbers import wanted_numbers
from sag_core.rubric.reading import Readings, read_phrase, wordings_to_read
from sag_core.text import Passage


class RegexpMatcher(Matcher):
    """Gives a similarity of 1 where a keyphrase stands literally, and no match elsewhere."""

    name = "regexp"
    description = (
        "Finds a keyphrase only as it is written, apart from case, character width and spacing."
    )
    cue_threshold = 1.0
    credit_threshold = 1.0

    def best_matches(self, passage: Passage, rubric: Rubric) -> list[Cue]:
        return best_of_readings(passage, rubric, _search)


def _search(readings: Readings, rubric: Rubric, by_value: bool) -> dict[int, Match]:
    reading, language = readings.get(by_value), readings.passage.language
    matches = {}
    for index, row in enumerate(rubric.rows):
        excluded = readings.excluded_words(row, by_value)
        found = []
        for wording in wordings_to_read(row.keyphrase, language, by_value):
            phrase = read_phrase(wording.text, language).get(by_value).folded.text
            found += [
                (-len(phrase), words[0], words[-1])
                for words in reading.folded.occurrences(phrase)
                if excluded.isdisjoint(words)
                and (not by_value or _has_numbers_as_written(readings, words, row, wording.text))
            ]
        if found:
            _, first, last = min(found)
            matches[index] = Match(1.0, first, last)
    return matches


def _has_numbers_as_written(readings: Readings, words: range, row: RubricRow, wording: str) -> bool:
    """Return whether the span has the wording's numbers, both in spelling and in value.

    0.5 is not written as 1/2, and the 5 in -5 is another number.
    """
    reading, language = readings.with_values, readings.passage.language
    start, end = reading.offsets(words[0], words[-1])
    ours, theirs = (
        fold_phrase(text, language).replace(" ", "")
        for text in (wording, readings.passage.text[start:end])
    )
    numbers = wanted_numbers(wording, row.keyphrase, language)
    return ours in theirs and numbers.are_in(reading, words[0], words[-1])
