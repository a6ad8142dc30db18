"""Wang et al.'s matcher: the span of words that is the fewest edits from the keyphrase."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein

from sag_core.records import Language, Rubric
from sag_core.rubric.conflicts import DOUBTFUL
from sag_core.rubric.cues import Cue, Match, Matcher, best_of_readings
from sag_core.rubric.edit_bounds import EditBounds, Integers, skip_charge
from sag_core.rubric.numbers import WantedNumbers, wanted_numbers
from sag_core.rubric.reading import Readings, read_phrase, wordings_to_read
from sag_core.text import Passage

_BOUNDS_AT_ONCE = 200_000
_ANY_NUMBER_OF_EDITS = 2**30

# The greatest wins: (similarity, whether the numbers agree, similarity of the spelling alone,
# length of the wording, -first word, -last word).
_Rank = tuple[float, bool, float, int, int, int]
_NO_MATCH: _Rank = (0.0, True, 0.0, _ANY_NUMBER_OF_EDITS, 0, 0)


@dataclass(frozen=True)
class Target:
    """One wording of a row's keyphrase, folded, with the limits on what may match it."""

    row: int
    text: str
    most_edits: int
    """The limit that keeps a long optional part from making up for a missing required part."""
    optional_alone: frozenset[str]
    """The optional parts, which are never a match on their own."""
    numbers: WantedNumbers | None = None


def targets_of(rubric: Rubric, language: Language, by_value: bool = False) -> list[Target]:
    """Return the wordings that are compared as written, or else those compared by value."""

    def folded(phrase: str) -> str:
        return read_phrase(phrase, language).get(by_value).folded.text

    targets = []
    for index, row in enumerate(rubric.rows):
        wordings = wordings_to_read(row.keyphrase, language, by_value)
        written = {folded(wording.text): wording for wording in reversed(wordings)}
        alone = {folded(part) for wording in written.values() for part in wording.optional}
        never = frozenset(alone - written.keys())
        for text, wording in reversed(written.items()):
            under_half = (len(folded(wording.required)) - 1) // 2
            most_edits = under_half if wording.optional else _ANY_NUMBER_OF_EDITS
            numbers = wanted_numbers(wording.text, row.keyphrase, language) if by_value else None
            targets.append(Target(index, text, most_edits, never, numbers))
    return targets


class LevenshteinMatcher(Matcher):
    """Similarity is 1 − edits / length of the longer text, between a span and a keyphrase."""

    name = "levenshtein"
    description = (
        "Finds the run of words that is spelled most like the keyphrase, as Wang et al. do. "
        "It forgives typing errors but no wrong number, and knows nothing of meaning or negation."
    )
    cue_threshold = 0.6
    # One wrong character in four, as between 東洋では and 西洋では, must not earn points.
    credit_threshold = 0.8

    def best_matches(self, passage: Passage, rubric: Rubric) -> list[Cue]:
        return best_of_readings(passage, rubric, _search)


def _search(readings: Readings, rubric: Rubric, by_value: bool) -> dict[int, Match]:
    return {
        index: Match(rank[0], -rank[4], -rank[5], lacks_number=not rank[1])
        for index, rank in enumerate(_Search(readings, rubric, by_value).run())
        if rank != _NO_MATCH
    }


@lru_cache(maxsize=256)
def _compile(rubric: Rubric, language: Language, by_value: bool) -> tuple[list[Target], EditBounds]:
    targets = targets_of(rubric, language, by_value)
    return targets, EditBounds([target.text for target in targets])


class _Search:
    """The search for each row's best span in one answer.

    It measures spans in order of an upper bound on their similarity, until none can win or tie.
    """

    def __init__(self, readings: Readings, rubric: Rubric, by_value: bool) -> None:
        self.reading = readings.get(by_value)
        self.folded = folded = self.reading.folded
        self.targets, bounds = _compile(rubric, folded.language, by_value)
        self.starts = np.array(folded.starts, np.int32)
        self.ends = np.array(folded.ends, np.int32)
        self.least, self.charged = bounds.at_ends(folded.text, folded.ends)
        facts = [
            (len(target.text), LCSseq.similarity(target.text, folded.text), target.most_edits)
            for target in self.targets
        ]
        self.sizes, self.shared, self.most_edits = np.array(facts, np.int32).T[:, :, None]
        self.excluded_before = {
            index: np.searchsorted(sorted(words), np.arange(len(self.ends) + 1))
            for index, row in enumerate(rubric.rows)
            if row.exclude and (words := readings.excluded_words(row, by_value))
        }
        self.best = [_NO_MATCH] * len(rubric.rows)

    def run(self) -> list[_Rank]:
        for firsts, lasts in self._bands():
            ceilings = self._ceilings(firsts, lasts)
            for target, ceiling in zip(self.targets, ceilings, strict=True):
                if (before := self.excluded_before.get(target.row)) is not None:
                    ceiling[before[lasts + 1] > before[firsts]] = 0
                self._measure(target, ceiling, firsts, lasts)
        return self.best

    def _bands(self) -> Iterator[tuple[Integers, Integers]]:
        """Yield spans (first word, last word), a band of widths at a time, while any could win."""
        count = len(self.ends)
        step = min(48, max(1, _BOUNDS_AT_ONCE // (count * len(self.targets))))
        for narrowest in range(0, count, step):
            if narrowest:
                shortest = (self.ends[narrowest:] - self.starts[:-narrowest]).min()
                reach = self.shared[:, 0] / max(shortest, 1)
                best = [self.best[target.row][0] for target in self.targets]
                if not ((reach > 0) & (reach >= best)).any():
                    return
            widths = np.arange(narrowest, min(count, narrowest + step), dtype=np.int32)
            firsts, band = np.nonzero(np.arange(count)[:, None] + widths < count)
            yield firsts.astype(np.int32), (firsts + widths[band]).astype(np.int32)

    def _ceilings(self, firsts: Integers, lasts: Integers) -> NDArray[np.float64]:
        """Return an upper bound on each span's similarity to each target: (targets, spans)."""
        starts = self.starts[firsts]
        lengths = self.ends[lasts] - starts
        longer = np.maximum(self.sizes, lengths)
        edits = np.maximum(
            self.least.take(lasts, axis=1), self.charged.take(lasts, axis=1) - skip_charge(starts)
        )
        np.maximum(edits, longer - np.minimum(self.shared, lengths), out=edits)
        ceilings: NDArray[np.float64] = (longer - edits) * (edits <= self.most_edits) / longer
        return ceilings

    def _measure(
        self, target: Target, ceilings: NDArray[np.float64], firsts: Integers, lasts: Integers
    ) -> None:
        """Update `best` with the exact similarity of each span whose bound could beat it."""

        def measure(first: int, last: int) -> None:
            span = self.folded.text[self.folded.starts[first] : self.folded.ends[last]]
            edits = Levenshtein.distance(target.text, span)
            if edits <= target.most_edits and span not in target.optional_alone:
                longer = max(len(span), len(target.text))
                spelling = (longer - edits) / longer
                agrees = not target.numbers or target.numbers.are_in(self.reading, first, last)
                similarity = spelling if agrees else min(spelling, DOUBTFUL)
                rank = (similarity, agrees, spelling, len(target.text), -first, -last)
                if rank > self.best[target.row]:
                    self.best[target.row] = rank

        top = ceilings.argmax()
        if ceilings[top] <= 0 or ceilings[top] < self.best[target.row][0]:
            return
        measure(int(firsts[top]), int(lasts[top]))  # so that few spans are left to sort
        rivals = (ceilings >= max(self.best[target.row][0], 1e-9)).nonzero()[0]
        rivals = rivals[(-ceilings[rivals]).argsort()]
        for ceiling, first, last in zip(
            ceilings[rivals].tolist(), firsts[rivals].tolist(), lasts[rivals].tolist(), strict=True
        ):
            if ceiling < self.best[target.row][0]:
                break
            measure(first, last)
