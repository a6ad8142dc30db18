"""Agreement between two sets of words."""

from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Overlap:
    """Selected words held against marked ones. With nothing to divide by, a ratio is 0."""

    shared: int
    selected: int
    marked: int

    @classmethod
    def of(cls, selected: Set[Hashable], marked: Set[Hashable]) -> Self:
        return cls(len(selected & marked), len(selected), len(marked))

    @classmethod
    def pooled(cls, parts: Iterable["Overlap"]) -> Self:
        counts = [(part.shared, part.selected, part.marked) for part in parts]
        return cls(*map(sum, zip((0, 0, 0), *counts, strict=True)))

    @property
    def jaccard(self) -> float:
        """|S ∩ M| / |S ∪ M|"""
        return self.shared / (self.selected + self.marked - self.shared or 1)

    @property
    def precision(self) -> float:
        return self.shared / (self.selected or 1)

    @property
    def recall(self) -> float:
        return self.shared / (self.marked or 1)

    @property
    def f1(self) -> float:
        """2 |S ∩ M| / (|S| + |M|)"""
        return 2 * self.shared / (self.selected + self.marked or 1)
