"""Agreement between two sets of words."""

from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Overlap:
    """The sizes of a method's selected words S, a person's marked words M, and of S ∩ M.

    A ratio whose denominator is 0 is given as 0.
    """

    shared: int
    selected: int
    marked: int

    @classmethod
    def of(cls, selected: Set[Hashable], marked: Set[Hashable]) -> Self:
        return cls(len(selected & marked), len(selected), len(marked))

    @classmethod
    def pooled(cls, parts: Iterable["Overlap"]) -> Self:
        """Return the summed counts, whose ratios are micro-averages."""
        counts = [(part.shared, part.selected, part.marked) for part in parts]
        return cls(*map(sum, zip(*counts, strict=True))) if counts else cls(0, 0, 0)

    @property
    def jaccard(self) -> float:
        """|S ∩ M| / |S ∪ M|"""
        return self.shared / (self.selected + self.marked - self.shared or 1)

    @property
    def precision(self) -> float:
        """|S ∩ M| / |S|"""
        return self.shared / (self.selected or 1)

    @property
    def recall(self) -> float:
        """|S ∩ M| / |M|"""
        return self.shared / (self.marked or 1)

    @property
    def f1(self) -> float:
        """2 |S ∩ M| / (|S| + |M|)"""
        return 2 * self.shared / (self.selected + self.marked or 1)

    def kappa(self, words: int) -> float | None:
        """Return Cohen's kappa over `words` words, each in S or not and in M or not.

        It is F1 with the overlap that chance gives, E = |S| |M| / words, taken off both sides. So
        it is 0 for all words, and on average for any number of random ones. It is None where
        every word or none is marked, since no selection is then better than another.
        """
        if not 0 < self.marked < words:
            return None
        by_chance = self.selected * self.marked / words
        return (self.shared - by_chance) / ((self.selected + self.marked) / 2 - by_chance)
