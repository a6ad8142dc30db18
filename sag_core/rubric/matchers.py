"""Getting a matcher by its name."""

import re
import threading

from sag_core.config import read_config
from sag_core.errors import DownloadError, SagError
from sag_core.records import Language
from sag_core.rubric.cues import Matcher
from sag_core.rubric.levenshtein import LevenshteinMatcher
from sag_core.rubric.regexp import RegexpMatcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.rubric.vectors import WordVectors, find_encoder
from sag_core.text import rules_of

MATCHER_NAMES = ("semantic", "levenshtein", "regexp")
DEFAULT_MATCHER = "semantic"

_WITHOUT_A_MODEL = {matcher.name: matcher for matcher in (LevenshteinMatcher(), RegexpMatcher())}
_BY_ENCODER: dict[tuple[str, bool, re.Pattern[str] | None], Matcher] = {}
# Multilingual vectors are weaker, so a loose or partial match there is more often noise.
_MULTILINGUAL_CUE_THRESHOLD = 0.6
_LOADING = threading.Lock()


class MatcherDownloadError(DownloadError):
    """The semantic matcher's encoder is neither on this machine nor downloadable."""

    def __str__(self) -> str:
        return (
            f"{super().__str__()} The semantic matcher needs it. The levenshtein matcher needs no "
            "model: choose it with --matcher levenshtein, or under Matcher on the page."
        )


def get_matcher(name: str, language: Language, *, download: bool = True) -> Matcher:
    """Return the shared matcher of this name.

    `semantic` needs the language's default encoder, and raises DownloadError if it cannot get it.
    With `download=False` the network is never touched.
    """
    if name not in MATCHER_NAMES:
        raise SagError(f"There is no matcher “{name}”. Choose from {', '.join(MATCHER_NAMES)}.")
    if name in _WITHOUT_A_MODEL:
        return _WITHOUT_A_MODEL[name]
    encoder = read_config().default_encoder(language)
    rules = rules_of(language)
    if (key := (encoder, rules.is_english, rules.word_pieces)) not in _BY_ENCODER:
        # Outside the lock, so that one user's download does not hold up another's page.
        try:
            found = find_encoder(encoder, download=download)
        except DownloadError as error:
            raise MatcherDownloadError(encoder) from error
        with _LOADING:
            if key not in _BY_ENCODER:
                matcher = SemanticMatcher(WordVectors(found, rules.word_pieces))
                if not rules.is_english:
                    matcher.cue_threshold = _MULTILINGUAL_CUE_THRESHOLD
                    matcher.shows_partial = False
                _BY_ENCODER[key] = matcher
    return _BY_ENCODER[key]
