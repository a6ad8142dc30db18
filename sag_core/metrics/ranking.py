"""How well weights rank the marked words first."""

from collections.abc import Sequence
from itertools import groupby


def average_precision(weights: Sequence[float], is_marked: Sequence[bool]) -> float | None:
    """Return Σ (Rₙ − Rₙ₋₁) Pₙ over the distinct weights, highest first; None with no marked word.

    A step sum and not a trapezoid, so constant weights get just the share of marked words.
    It equals scikit-learn's `average_precision_score`, whose input checks make it some 60 times
    slower on one answer; a page needs it for thousands.
    """
    if not (marked := sum(is_marked)):
        return None
    ranked = sorted(zip(weights, is_marked, strict=True), reverse=True)
    total, found, seen = 0.0, 0, 0
    for _, tied in groupby(ranked, key=lambda pair: pair[0]):
        flags = [flag for _, flag in tied]
        found, seen = found + sum(flags), seen + len(flags)
        total += sum(flags) / marked * found / seen
    return total


def chance_average_precision(marked: int, words: int) -> float:
    """Return the mean average precision over every order of the words (Bestgen 2015)."""
    if words == 1:
        return 1.0
    harmonic = sum(1 / rank for rank in range(1, words + 1))
    return (marked - 1 + harmonic * (words - marked) / words) / (words - 1)
