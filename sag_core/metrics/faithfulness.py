"""Comprehensiveness and sufficiency, after ERASER (DeYoung et al. 2020)."""

from collections.abc import Callable, Sequence
from math import ceil
from statistics import fmean

PERCENTAGES = (1, 5, 10, 20, 50)


def comprehensiveness_and_sufficiency(
    ranked: Sequence[int], scores_without: Callable[[list[frozenset[int]]], Sequence[float]]
) -> tuple[float, float]:
    """Return the mean absolute change in the score when the top words are removed, and kept alone.

    `ranked` is every word, strongest first; a percentage of them is rounded up. The change is
    absolute because a word that lowers a score explains it as much as one that raises it.
    `scores_without` gives the grader's score for each set of removed words.
    """
    sizes = [ceil(percentage * len(ranked) / 100) for percentage in PERCENTAGES]
    tops = [frozenset(ranked[:size]) for size in sizes]
    rests = [frozenset(ranked[size:]) for size in sizes]
    whole, *changed = scores_without([frozenset(), *tops, *rests])
    changes = [abs(whole - score) for score in changed]
    return fmean(changes[: len(sizes)]), fmean(changes[len(sizes) :])
