"""Rubrics: keyphrase syntax, matchers, scoring and suggestions. See docs/reference/rubrics.md."""

from sag_core.rubric.cues import Cue, Matcher, find_cues, word_signal
from sag_core.rubric.matchers import DEFAULT_MATCHER, MATCHER_NAMES, get_matcher
from sag_core.rubric.negation import negation_caveat
from sag_core.rubric.reference import cue_rubric
from sag_core.rubric.scoring import item_points, score_from_points
from sag_core.rubric.suggestions import Suggestion, suggest_keyphrases
from sag_core.rubric.syntax import check_row, escape

__all__ = [
    "DEFAULT_MATCHER",
    "MATCHER_NAMES",
    "Cue",
    "Matcher",
    "Suggestion",
    "check_row",
    "cue_rubric",
    "escape",
    "find_cues",
    "get_matcher",
    "item_points",
    "negation_caveat",
    "score_from_points",
    "suggest_keyphrases",
    "word_signal",
]
