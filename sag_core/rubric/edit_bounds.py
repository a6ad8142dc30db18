"""Lower bounds on the edit distance from many phrases to every span of a text, in one pass.

Myers' bit-vector algorithm (1999) gives, for each end, the least distance over all starts. Run
with a charge of `SLOPE` for each character skipped before the start, it gives the least of
`distance + SLOPE * start`. The first bound is tight for spans of about the phrase's length, and
the second for longer ones. All the runs sit side by side in one Python integer.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int32]

# Unrelated text costs about two edits for three characters.
_SLOPE_RISE, _SLOPE_RUN = 2, 3


def skip_charge(offsets: Integers) -> Integers:
    """Return the cost of skipping the characters before each of these start offsets."""
    return offsets * _SLOPE_RISE // _SLOPE_RUN


class EditBounds:
    """Phrases prepared as bit vectors, to bound their edit distance to any text's spans."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._places: dict[str, int] = {}
        self._all_places = self._charged_lanes = self._size = 0
        self._lane_starts = []
        for lane, phrase in enumerate([*phrases, *phrases]):
            self._lane_starts.append(self._size)
            lowest_bit = 1 << 8 * self._size
            for place, character in enumerate(phrase):
                self._places[character] = self._places.get(character, 0) | lowest_bit << place
            self._all_places |= (lowest_bit << len(phrase)) - lowest_bit
            if lane >= len(phrases):
                self._charged_lanes |= lowest_bit
            self._size += len(phrase) // 8 + 1  # whole bytes, with a spare bit to catch carries

    def at_ends(self, text: str, ends: Sequence[int]) -> tuple[Integers, Integers]:
        """Return two lower bounds, `(least, charged)`, each of shape (phrases, ends).

        The distance from a phrase to `text[start:end]` is at least `least`, and at least `charged -
        skip_charge(start)`.
        """
        places, everywhere, size = self._places.get, self._all_places, self._size
        charges = [
            self._charged_lanes
            * ((i + 1) * _SLOPE_RISE // _SLOPE_RUN - i * _SLOPE_RISE // _SLOPE_RUN)
            for i in range(_SLOPE_RUN)
        ]
        # One bit for each cell of the table's column: is it one more, or one less, than above?
        rises, falls = everywhere, 0
        columns = []
        start = 0
        for end in ends:
            for offset in range(start, end):
                equal = places(text[offset], 0) | falls
                same_diagonal = (((equal & rises) + rises) ^ rises) | equal
                grew = (falls | (same_diagonal | rises) ^ everywhere) & everywhere
                grew = grew << 1 | charges[offset % _SLOPE_RUN]
                falls = grew & same_diagonal & everywhere
                shrank = (rises & same_diagonal) << 1
                rises = (shrank | (same_diagonal | grew) ^ everywhere) & everywhere
            columns += [rises.to_bytes(size, "little"), falls.to_bytes(size, "little")]
            start = end
        bits = np.bitwise_count(np.frombuffer(b"".join(columns), np.uint8)).reshape(-1, 2, size)
        counts = np.add.reduceat(bits, self._lane_starts, axis=2, dtype=np.int32)
        bottoms = (counts[:, 0] - counts[:, 1]).T
        phrases = len(bottoms) // 2
        return bottoms[:phrases], bottoms[phrases:] + skip_charge(np.array(ends, np.int32))
