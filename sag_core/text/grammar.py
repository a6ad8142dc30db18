"""What every language says about its words: their class, negation, role and phrase breaks."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, NamedTuple


class Kind(IntEnum):
    """A word's class. A language's table lists the words of the closed ones."""

    CONTENT = 0
    LABEL = 1
    """A number or a single letter: 4 and B in "terminal 4" and "bulb B"."""
    NEGATOR = 2
    BE = 3
    AUXILIARY = 4
    DETERMINER = 5
    PREPOSITION = 6
    COORDINATOR = 7
    SUBORDINATOR = 8
    PRONOUN = 9
    ADVERB = 10
    PARTICLE = 11
    OTHER = 12


class Break(IntEnum):
    """How strong the boundary before a word is."""

    NONE = 0
    WEAK = 1
    """A phrase may end here, or go on: before "and" or "of", or at a comma."""
    PHRASE = 2
    CLAUSE = 3
    SENTENCE = 4


class Denial(IntEnum):
    """How a word is negated: not at all, as part of a negative clause, or directly."""

    NONE = 0
    IN_SCOPE = 1
    """Later in a negative clause: the membrane in "does not move across the membrane"."""
    DIRECT = 2


DENIED_OUTRIGHT = 2
"""A negation is about so many of the content words that it reaches, counted from the negator."""

Scope = Iterator[tuple[int, Denial]]
"""The positions of the words that one negator applies to, and how."""

Role = Literal["", "goal", "standard"]
"""What a word is the object of: "to" and へ mark a goal, "than" and より a standard."""


class Reply(NamedTuple):
    """A word that answers a yes-or-no question, and its position in the passage."""

    position: int
    is_yes: bool


class Form(NamedTuple):
    """A word's text, stem and class: all that the similarity of two words depends on."""

    text: str
    stem: str
    kind: Kind
