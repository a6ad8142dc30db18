"""Answers that seem to say the same in other words, which a teacher can read and mark at once."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from sag_core.classroom.exact_matches import ExactMatches
from sag_core.classroom.review import Group, Review
from sag_core.errors import DownloadError
from sag_core.graders.reference.reading.words import match_words
from sag_core.records import Answer, Language
from sag_core.rubric import get_matcher
from sag_core.text.code import has_code

MOST_SHOWN = 6
"""So few are read at a glance. The others are offered with a later answer."""
_MOST_COMPARED = 300
_LEAST_COVERED = 0.7
_LONGEST = 600
"""Longer answers differ in too much to be marked at once, whatever words they share."""


def paraphrases(review: Review, answer: Answer, *, download: bool = False) -> list[Group]:
    """Return the open answers that seem to say what this open one says, in near-identical groups.

    They have its proposal, and neither needs a person or holds code. A page does not `download`,
    and gets none while the word vectors are missing.
    """
    question, proposed = review.question, review.proposal(answer).proposed
    matches = ExactMatches(question, review.answers)

    def is_plain(one: Answer) -> bool:
        if review.proposal(one).needs_person or len(one.text) > _LONGEST:
            return False
        return not (matches.is_code(one.text) or has_code(one.text))

    if review.final_score(answer) is not None or not is_plain(answer):
        return []
    try:
        get_matcher("semantic", question.language, download=download)
    except DownloadError:
        if download:
            raise
        return []
    candidates = (
        group
        for group in review.waiting
        if group.proposal.proposed == proposed
        and answer not in group.answers
        and not _has_ticks(group.answers)
        and is_plain(group.first)
    )
    found = (
        group
        for group in islice(candidates, _MOST_COMPARED)
        if _covers(answer.text, group.first.text, question.prompt, question.language)
        and _covers(group.first.text, answer.text, question.prompt, question.language)
    )
    return list(islice(found, MOST_SHOWN))


def _has_ticks(answers: Sequence[Answer]) -> bool:
    return any(answer.ticks for answer in answers)


@lru_cache(maxsize=4096)
def _covers(wanted: str, given: str, prompt: str, language: Language) -> bool:
    """Return whether `given` has most of `wanted`'s words or synonyms, and denies none of them."""
    match = match_words(wanted, given, prompt, language)
    is_at_odds = match.has_opposite or match.differs_in_negation or match.lacks_label
    return min(match.recall, match.new_recall) > _LEAST_COVERED and not is_at_odds
