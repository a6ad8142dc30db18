"""Matchers by name."""

from sag_core.errors import SagError
from sag_core.records import Language
from sag_core.rubric.cues import Matcher
from sag_core.rubric.levenshtein import LevenshteinMatcher
from sag_core.rubric.regexp import RegexpMatcher

MATCHER_NAMES = ("semantic", "levenshtein", "regexp")
DEFAULT_MATCHER = "levenshtein"

_WITHOUT_A_MODEL = {matcher.name: matcher for matcher in (LevenshteinMatcher(), RegexpMatcher())}


def get_matcher(name: str, language: Language, *, download: bool = True) -> Matcher:
    """The shared matcher of this name. With `download=False` the network is never touched."""
    if name not in _WITHOUT_A_MODEL:
        raise SagError(f"There is no matcher “{name}”. Choose from {', '.join(_WITHOUT_A_MODEL)}.")
    return _WITHOUT_A_MODEL[name]
