"""How fast this machine computes, for the time that is shown before training."""

import time
from functools import cache

import numpy as np

from sag_core.records import Language
from sag_core.text import rules_of

_SIZE = 384
_SHARE_OF_PEAK = 0.55
"""What training reaches of the speed of bare matrix products."""


@cache
def flops() -> float:
    """Return the floating-point operations a second that training reaches on this CPU."""
    left, right = np.ones((2, _SIZE * 2, _SIZE), dtype=np.float32)
    timings = []
    for _ in range(12):
        start = time.perf_counter()
        _ = left @ right.T
        timings.append(time.perf_counter() - start)
    return 8 * _SIZE**3 / min(timings) * _SHARE_OF_PEAK


def expected_pieces(text: str, language: Language) -> float:
    """Return an estimate of how many pieces a tokenizer splits the text into."""
    return 2 + len(text) / rules_of(language).characters_per_piece
