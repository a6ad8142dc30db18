"""The rubric's cues as an explanation."""

import threading

from cachetools import LRUCache, cached

from sag_core.errors import DownloadError
from sag_core.explain.explanation import Case, Explanation
from sag_core.records import Language, Rubric
from sag_core.rubric import (
    DEFAULT_MATCHER,
    Cue,
    Matcher,
    cue_rubric,
    find_cues,
    get_matcher,
    word_signal,
)
from sag_core.text import Passage
from sag_core.text.splitting import CACHED_BYTES, size_of


def usable_matcher(
    language: Language, name: str | None = None, *, download: bool = True
) -> Matcher:
    """The named matcher, or the default. Raises DownloadError if its encoder cannot be had.

    `download=False` is for a page, which must open at once: there Levenshtein stands in while the
    encoder is missing. The page has to say so, and to store its name with whatever it scores.
    """
    try:
        return get_matcher(name or DEFAULT_MATCHER, language, download=download)
    except DownloadError:
        if download:
            raise
        return get_matcher("levenshtein", language)


@cached(LRUCache(CACHED_BYTES, lambda found: size_of(found[0])), lock=threading.Lock())
def _cues(
    passage: Passage, rubric: Rubric, matcher: Matcher, threshold: float | None
) -> tuple[Passage, list[Cue]]:
    """The cues with their passage, which the cache keeps alive and so has to count."""
    return passage, find_cues(passage, rubric, matcher, threshold)


def case_cues(case: Case, matcher: Matcher) -> list[Cue]:
    """Where the answer matches the rubric, or else the reference answer."""
    # Nobody chose the words of a reference's phrases, so a partial match of one is shown too.
    threshold = None if case.question.rubric else matcher.cue_threshold
    return _cues(case.usual_passage, cue_rubric(case.question), matcher, threshold)[1]


def rubric(case: Case, matcher: Matcher) -> Explanation | None:
    """The span that best matches each keyphrase of the rubric, weighted by its similarity (Wang et
    al.). A question with no rubric uses phrases from its reference answer."""
    if not cue_rubric(case.question):
        return None
    cues = case_cues(case, matcher)
    signal = word_signal(case.passage, cues)
    items = dict.fromkeys(cue.item for cue in cues)
    return Explanation(
        signal,
        chosen=frozenset(index for index, similarity in enumerate(signal) if similarity > 0),
        parts={
            item: word_signal(case.passage, (c for c in cues if c.item == item)) for item in items
        },
    )
