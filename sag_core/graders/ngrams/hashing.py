"""MurmurHash3 of many substrings at once.

The hashes are those of scikit-learn's `FeatureHasher`, with which stored models were trained. That
takes one Python string at a time, and an answer has over a thousand.
"""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Bytes = NDArray[np.uint8]
_Words = NDArray[np.uint32]

_TAIL_MASKS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)


def murmur_hashes(text: Bytes, starts: Integers, ends: Integers) -> NDArray[np.int32]:
    """Return the signed 32-bit hash, with seed 0, of each `text[start:end]`."""
    padded = np.append(text, np.zeros(4, np.uint8))
    # The four bytes from each offset on, as one number.
    blocks: _Words = np.ndarray(len(text) + 1, "<u4", padded, strides=1).copy()
    lengths = ends - starts
    hashes = np.zeros(len(starts), np.uint32)
    unfinished, done = np.flatnonzero(lengths >= 4), 0
    while len(unfinished):
        mixed = hashes[unfinished] ^ _scrambled(blocks[starts[unfinished] + done])
        hashes[unfinished] = _rotated(mixed, 13) * 5 + 0xE6546B64
        done += 4
        unfinished = unfinished[lengths[unfinished] >= done + 4]
    tails = lengths & 3
    hashes ^= _scrambled(blocks[ends - tails] & _TAIL_MASKS[tails])
    hashes ^= lengths.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        hashes ^= hashes >> shift
        hashes *= factor
    hashes ^= hashes >> 16
    return hashes.view(np.int32)


def _scrambled(blocks: _Words) -> _Words:
    return _rotated(blocks * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)


def _rotated(values: _Words, bits: int) -> _Words:
    return (values << np.uint32(bits)) | (values >> np.uint32(32 - bits))
