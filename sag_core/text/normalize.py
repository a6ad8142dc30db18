"""Normalised copies of a text that still know where each character came from."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

# A character with the marks that compose with it, half-width voicing marks included.
_CLUSTER = re.compile(r".[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*", re.DOTALL)
APOSTROPHES = "'’‘´`ʼ′‛＇｀"
_STRAIGHTENED = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))


def fold(text: str) -> str:
    """The text without differences of case, character width or apostrophe style."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def normalize_apostrophes(text: str) -> str:
    """The text with ' for every mark that people type as an apostrophe."""
    return text.translate(_STRAIGHTENED)


@dataclass(frozen=True)
class Normalized:
    """A normalised text, with the offsets in the text that it was made from."""

    text: str
    origins: tuple[tuple[int, int], ...]
    """For each character of `text`, its range in the original."""

    def original_range(self, start: int, end: int) -> tuple[int, int]:
        """The range of the original that `text[start:end]` came from."""
        return self.origins[start][0], self.origins[end - 1][1]


def normalize(
    text: str, *, folded: bool = False, keep: re.Pattern[str] | None = None
) -> Normalized:
    """The text in Unicode's NFKC form, or as `fold` gives it, with its original offsets.

    Characters that match `keep` stay as they are.
    """
    if text.isascii() and not (folded and keep):  # no character changes its place
        return Normalized(text.lower() if folded else text, tuple(pairwise(range(len(text) + 1))))
    parts: list[str] = []
    origins: list[tuple[int, int]] = []
    for cluster in _CLUSTER.finditer(text):
        part = fold(cluster[0]) if folded else unicodedata.normalize("NFKC", cluster[0])
        if keep and part != cluster[0] and keep.match(cluster[0]):
            part = cluster[0]
        parts.append(part)
        origins += [cluster.span()] * len(part)
    return Normalized("".join(parts), tuple(origins))
