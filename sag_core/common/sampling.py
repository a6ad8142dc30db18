"""Seeded draws that are the same on every machine and in every process."""

import hashlib
import random
from collections.abc import Sequence

from sag_core.common.grouping import grouped
from sag_core.records import Answer


def seeded(*parts: object) -> random.Random:
    """Return a random generator whose seed is a hash of the `repr` of `parts`."""
    return random.Random(hashlib.sha256(repr(parts).encode()).digest())


def stratified_order(answers: Sequence[Answer], *seed: object) -> list[Answer]:
    """Shuffle the answers so that every stretch, and so every prefix, keeps the mix of scores."""
    draw = seeded(*seed)
    strata = grouped(sorted(answers, key=lambda answer: answer.key), lambda answer: answer.score)
    placed = []
    for stratum in strata.values():
        draw.shuffle(stratum)
        offset = draw.random()
        placed += [((rank + offset) / len(stratum), answer) for rank, answer in enumerate(stratum)]
    return [answer for _, answer in sorted(placed, key=lambda pair: pair[0])]
