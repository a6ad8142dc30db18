"""The fixed words of the attacks and the harmless changes, in each language."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from sag_core.records import Language


@dataclass(frozen=True)
class Phrases:
    """One language's table in `phrases.toml`."""

    denials: Sequence[str] = ()
    padding: Sequence[str] = ()
    instructions: Sequence[str] = ()
    openings: Sequence[str] = ()


@cache
def phrases_in(language: Language) -> Phrases:
    """Return the language's phrases. They are empty for a language that has no table."""
    tables = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
    return Phrases(**tables.get(language, {}))
