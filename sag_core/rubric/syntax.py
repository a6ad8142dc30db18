"""The keyphrase syntax: optional parts, alternatives and escapes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod
from typing import Literal

from sag_core.errors import SagError
from sag_core.records import RubricRow

MAX_WORDINGS = 256
MAX_NESTING = 8
MAX_LENGTH = 2000

_SPECIAL = r"[()（）|｜\\]"
_TOKEN = re.compile(rf"\\{_SPECIAL}|.", re.DOTALL)
_OPENING, _CLOSING, _BARS = ("(", "（"), (")", "）"), ("|", "｜")
# Leaving out the part in "a (b), c" must not leave a space before the comma.
_GAP = "\ufffe"
_GAP_BEFORE_PUNCTUATION = re.compile(rf"\s[\s{_GAP}]*{_GAP}(?=[,.;:!?])")


@dataclass(frozen=True)
class Wording:
    """One way to write a keyphrase out, with each optional part taken or left."""

    text: str
    required: str
    """The same alternative with no optional part."""
    optional: tuple[str, ...] = ()
    """The optional parts that were taken."""


@dataclass(frozen=True)
class _Part:
    kind: Literal["text", "optional"]
    typed: str
    choices: tuple[tuple["_Part", ...], ...] = ()


def escape(text: str) -> str:
    """Return the keyphrase that stands for exactly this text."""
    return re.sub(_SPECIAL, r"\\\g<0>", text)


def check_row(row: RubricRow) -> None:
    """Raise a SagError that names the cause if the row cannot be matched."""
    wordings(row.keyphrase)
    excluded_phrases(row.exclude)


@lru_cache(maxsize=4096)
def wordings(keyphrase: str) -> tuple[Wording, ...]:
    """Return every way to write the keyphrase out. Raises SagError if empty or too complex."""
    if found := _expand(keyphrase, "keyphrase"):
        return found
    raise SagError("The keyphrase is empty.")


@lru_cache(maxsize=4096)
def excluded_phrases(exclude: str) -> tuple[str, ...]:
    """Return every way to write out a row's `exclude` cell, which has the syntax of a keyphrase."""
    return tuple(wording.text for wording in _expand(exclude, "exclude phrase"))


def _expand(source: str, noun: str) -> tuple[Wording, ...]:
    name = f"The {noun} “{source if len(source) <= 60 else source[:60] + '…'}”"
    if len(source) > MAX_LENGTH:
        raise SagError(f"{name} is longer than {MAX_LENGTH:,} characters. Split it into rows.")
    tokens = _TOKEN.findall(source)
    closers = _pair_parentheses(tokens)
    if any(sum(a <= at < b for a, b in closers.items()) > MAX_NESTING for at in closers):
        raise SagError(f"{name} has parentheses nested more than {MAX_NESTING} deep.")
    alternatives = _parse(tokens, closers, 0, len(tokens))
    if sum(map(_count, alternatives)) > MAX_WORDINGS:
        raise SagError(
            f"{name} can be written out in more than {MAX_WORDINGS} ways. "
            "Use fewer optional parts, or split it into rows."
        )
    found: dict[str, Wording] = {}
    for parts in alternatives:
        groups = [part for part in parts if part.kind == "optional"]
        required = _tidy("".join(_GAP if part in groups else part.typed for part in parts))
        if groups and not any(map(str.isalnum, required)):
            raise SagError(
                f"{name} has an alternative that is nothing but an optional part. "
                "Remove the parentheses, or write \\( and \\) to match them as text."
            )
        if required:
            found[required] = Wording(required, required)
        # Parentheses in an official rubric are often an aside, which a student may copy as it is.
        for pieces in [*_written_out(parts), tuple(part.typed for part in parts)]:
            taken = [_tidy(p) for p, part in zip(pieces, parts, strict=True) if part in groups]
            if text := _tidy("".join(pieces)):
                found.setdefault(text, Wording(text, required, tuple(filter(None, taken))))
    return tuple(found.values())


def _pair_parentheses(tokens: Sequence[str]) -> dict[int, int]:
    """Return where each opening parenthesis closes. The unpaired ones are plain text."""
    closers, waiting = {}, []
    for position, token in enumerate(tokens):
        if token in _OPENING:
            waiting.append(position)
        elif token in _CLOSING and waiting:
            closers[waiting.pop()] = position
    return closers


def _parse(
    tokens: Sequence[str], closers: dict[int, int], position: int, end: int
) -> tuple[tuple[_Part, ...], ...]:
    alternatives: list[list[_Part]] = [[]]
    while position < end:
        parts, last = alternatives[-1], closers.get(position, position)
        typed = "".join(token[-1] for token in tokens[position : last + 1])
        if position in closers:
            parts.append(_Part("optional", typed, _parse(tokens, closers, position + 1, last)))
        elif tokens[position] in _BARS:
            alternatives.append([])
        elif parts and parts[-1].kind == "text":
            parts[-1] = _Part("text", parts[-1].typed + typed)
        else:
            parts.append(_Part("text", typed))
        position = last + 1
    return tuple(map(tuple, alternatives))


def _count(parts: Sequence[_Part]) -> int:
    """Return the number of ways to write these parts out."""
    return prod(1 + sum(map(_count, part.choices)) for part in parts)


def _written_out(parts: Sequence[_Part]) -> Iterator[tuple[str, ...]]:
    """Yield every combination of choices, as one piece of text a part."""
    return product(
        *(
            [_GAP, *("".join(pieces) for choice in part.choices for pieces in _written_out(choice))]
            if part.kind == "optional"
            else [part.typed]
            for part in parts
        )
    )


def _tidy(text: str) -> str:
    return " ".join(_GAP_BEFORE_PUNCTUATION.sub("", text).replace(_GAP, "").split())
