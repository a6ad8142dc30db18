"""Keyed hashes of the words of names, by which a name can be recognised without being stored."""

import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Self

from sag_core.text.normalize import fold

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"
"""The ranges of Japanese and Chinese characters, which are written without spaces."""
SPACED_WORD = re.compile(rf"[^\W_{UNSPACED}]+")
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
LONGEST_RUN = 12
"""No part of a name in a script without spaces has more characters than this."""
_MOST_WORDS = 8
_SHORTEST_NUMBER = 5
"""A shorter student number could as well be the answer to a sum."""


def word_pair(one: str, other: str) -> str:
    """Return the part that stands for two words of one name, in either order."""
    return " ".join(sorted((one, other)))


def name_parts(name: str) -> set[str]:
    """Return what would give a name away in a text, in lower case.

    These are its words, each `word_pair` of them, and its runs of characters in a script without
    spaces. Of an e-mail address, only what precedes the @ counts.
    """
    name = fold(name).partition("@")[0]
    words = SPACED_WORD.findall(name)[:_MOST_WORDS]
    runs = UNSPACED_RUN.findall(name)[:_MOST_WORDS]
    return {
        *(word for word in words if len(word) >= (_SHORTEST_NUMBER if word.isdigit() else 2)),
        *(word_pair(a, b) for a, b in combinations(words, 2) if a != b and (a + b).isalpha()),
        *(run for run in (*runs, "".join(runs)) if 2 <= len(run) <= LONGEST_RUN),
    }


@dataclass(frozen=True)
class NameHashes:
    """The hashed `name_parts` of some names. `"ola" in hashes` tells whether that is one."""

    key: str = field(default="", repr=False)
    hashes: frozenset[str] = field(default=frozenset(), repr=False)

    def with_names(self, names: Iterable[str]) -> Self:
        """Return these hashes together with those of further names."""
        parts = {part for name in names for part in name_parts(name)}
        return type(self)(self.key, self.hashes.union(map(self._hash, parts)))

    def __contains__(self, part: str) -> bool:
        return bool(self.hashes) and self._hash(part) in self.hashes

    def _hash(self, part: str) -> str:
        # The prefix keeps these apart from the answers' ids, which are hashed with the same key.
        message = f"name {part}".encode(errors="replace")
        return hmac.digest(self.key.encode(), message, "sha256").hex()[:16]
