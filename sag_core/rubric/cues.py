"""Cues, the spans of an answer that match keyphrases, and the interface that finds them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sag_core.records import Rubric, RubricRow
from sag_core.rubric.reading import Readings, wordings_to_read
from sag_core.text import Passage


@dataclass(frozen=True)
class Cue:
    """A span of an answer, in character offsets, that matches a rubric row's keyphrase."""

    row: RubricRow
    start: int
    end: int
    similarity: float
    """From 0 to 1; 1 is the keyphrase itself."""
    lacks_number: bool = False
    """Whether a number of the keyphrase is missing or differs. Such a cue never earns points."""
    is_partial: bool = False
    """Whether a word that the keyphrase needs is missing, opposed or in another role."""

    @property
    def item(self) -> str:
        return self.row.item_name

    @property
    def keyphrase(self) -> str:
        return self.row.keyphrase


class Matcher(ABC):
    """Finds keyphrases in answers. One instance serves any number of threads."""

    name: str
    description: str
    """Help text for pages and commands."""
    cue_threshold: float
    """The default similarity at which a match is shown."""
    credit_threshold: float
    """The default similarity at which a match earns points."""
    shows_partial = True
    """Whether a partial match is shown as a cue, where no threshold is given."""

    @abstractmethod
    def best_matches(self, passage: Passage, rubric: Rubric) -> list[Cue]:
        """Return each row's best allowed span, however weak, in the rubric's order.

        A row is left out if no allowed span has anything in common with it.
        """


class Match(NamedTuple):
    """A matcher's best span for one keyphrase, in one `Reading` of an answer."""

    similarity: float
    first: int
    """The position of its first word among the reading's words."""
    last: int
    lacks_number: bool = False
    is_partial: bool = False


Search = Callable[[Readings, Rubric, bool], Mapping[int, Match]]
"""A function that gives each rubric row's best match, by the row's index.

Its last argument says whether to search the reading with numbers as values.
"""


def best_of_readings(passage: Passage, rubric: Rubric, search: Search) -> list[Cue]:
    """Return each row's best cue. A reading is searched only if a keyphrase is compared in it."""
    readings = Readings(passage)
    best: dict[int, Cue] = {}
    for by_value in (False, True) if passage.words else ():
        if any(wordings_to_read(row.keyphrase, passage.language, by_value) for row in rubric.rows):
            for index, match in search(readings, rubric, by_value).items():
                start, end = readings.get(by_value).offsets(match.first, match.last)
                flaws = match.lacks_number, match.is_partial
                cue = Cue(rubric.rows[index], start, end, match.similarity, *flaws)
                best[index] = max(best.get(index, cue), cue, key=_rank)
    return [best[index] for index in sorted(best)]


def _rank(cue: Cue) -> tuple[float, int]:
    return cue.similarity, cue.end - cue.start


def find_cues(
    passage: Passage, rubric: Rubric, matcher: Matcher, threshold: float | None = None
) -> list[Cue]:
    """Return the best matches that reach the threshold, by default the `cue_threshold`."""
    lowest = matcher.cue_threshold if threshold is None else threshold
    hides_partial = threshold is None and not matcher.shows_partial
    return [
        cue
        for cue in matcher.best_matches(passage, rubric)
        if cue.similarity >= lowest and not (hides_partial and cue.is_partial)
    ]


def word_signal(passage: Passage, cues: Iterable[Cue]) -> tuple[float, ...]:
    """Return each word's highest similarity of a cue that holds it (Wang et al., section 3.2)."""
    signal = [0.0] * len(passage.words)
    for cue in cues:
        for position in passage.overlapping(cue.start, cue.end):
            signal[position] = max(signal[position], cue.similarity)
    return tuple(signal)
