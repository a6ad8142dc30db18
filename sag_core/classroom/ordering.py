"""The order in which a teacher is offered a question's answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sag_core.classroom.representatives import most_varied
from sag_core.classroom.review import Group, Review
from sag_core.common.sampling import seeded
from sag_core.graders.reference import why_ungradable

Why = Literal[
    "needs a person",
    "random",
    "graders disagree",
    "teaches most",
    "least certain",
    "most varied",
    "chosen",
]

FEWEST_MARKS, FEWEST_RANDOM = 9, 3
"""The evidence for a forecast: so many marks to compare with proposals, so many of them random."""
_WITH_A_RUN, _WITH_A_KNOWN_RUN = (5, 2), (3, 2)
"""The same two numbers where proposals start from a run. Its errors are found sooner, as most of
them are among the answers on which the reference grader disagrees."""
_MOST_RANDOM = 20
_VARIED_AT_A_TIME = 10


@dataclass(frozen=True)
class Turn:
    """A group of near-identical answers in the queue, and why it has its place."""

    group: Group
    why: Why
    has_evidence: bool = False
    """Whether the marks before this one are enough for a forecast."""


def fewest_checks(review: Review) -> tuple[int, int]:
    """Return how many marks a forecast needs, and how many of those must be drawn at random.

    Where the grader has a record elsewhere, they only have to test whether that holds here.
    """
    is_known = sum(len(record.pairs) for record in review.other_records) >= FEWEST_MARKS
    if review.doubts_run:
        return FEWEST_MARKS, FEWEST_RANDOM
    if review.basis == "run":
        return _WITH_A_KNOWN_RUN if is_known else _WITH_A_RUN
    return FEWEST_RANDOM if is_known else FEWEST_MARKS, FEWEST_RANDOM


def queue(review: Review) -> list[Turn]:
    """The answers that have no final score, in the order in which to mark them.

    Those that need a person come first. Among the rest, random ones are mixed in, because marks
    of doubtful answers alone would not show that a grader is sure and wrong.
    """
    flagged = [group for group in review.waiting if group.proposal.needs_person]
    proposed = [group for group in review.waiting if group.proposal.proposed is not None]
    others = [group for group in review.waiting if not group.proposal.prediction]
    others = [group for group in others if not group.proposal.needs_person]
    return [
        *(Turn(group, "needs a person") for group in flagged),
        *_without_proposals(review, others),
        *_with_random_ones(review, *_ranked(review, proposed)),
    ]


def _without_proposals(review: Review, groups: Sequence[Group]) -> list[Turn]:
    """Return the turns of groups that have no proposal yet.

    After an earlier class, only random checks are needed, so marks given meanwhile are those.
    """
    if review.question.earlier and not why_ungradable(review.question):
        return [Turn(group, "random") for group in sorted(groups, key=_lot)]
    return [Turn(group, "most varied") for group in _varied_first(review, groups)]


def _lot(group: Group) -> float:
    """Return the group's place in the fixed random order."""
    return seeded("check", min(answer.key for answer in group.answers)).random()


def _ranked(review: Review, groups: Sequence[Group]) -> tuple[list[Group], Why]:
    """Return the groups by what the graders say of them, and which order that is."""
    if review.gains:
        by_gain = sorted(groups, key=lambda group: -review.gains.get(group.first.key, 0.0))
        by_gain.sort(key=lambda group: group.first.key not in review.disputed)
        return by_gain, "least certain" if review.basis == "run" else "teaches most"
    if any(group.proposal.certainty for group in groups):
        return sorted(groups, key=lambda group: group.proposal.certainty), "least certain"
    return _varied_first(review, groups), "most varied"


def _varied_first(review: Review, groups: Sequence[Group]) -> list[Group]:
    if not groups:
        return []
    place = {answer.key: n for n, alike in enumerate(review.near_identical) for answer in alike}
    by_place = {place[group.first.key]: group for group in groups}
    texts = [alike[0].text for alike in review.near_identical]
    first = most_varied(texts, [n not in by_place for n in range(len(texts))], _VARIED_AT_A_TIME)
    return [by_place[n] for n in dict.fromkeys([*first, *by_place])]


def _with_random_ones(review: Review, ranked: Sequence[Group], why: Why) -> list[Turn]:
    """The ranked groups, with a random one put in whenever the random sample is too small.

    All groups have a fixed random order. The sample is as much of its start as is marked, so
    nothing has to be stored about why an answer was marked.
    """
    drawn = sorted([*ranked, *review.compared], key=_lot)
    marked = {group.first.key for group in review.compared}
    turns, sample, by_rank = [], 0, iter(ranked)
    fewest, fewest_random = fewest_checks(review)
    for _ in ranked:
        while drawn[sample].first.key in marked:
            sample += 1
        marks = len(marked) + len(review.flagged_and_compared)
        has_evidence = marks >= fewest and sample >= fewest_random
        if sample < _sample_size(marks, fewest, fewest_random):
            turns.append(Turn(drawn[sample], "random", has_evidence))
        else:
            best = next(group for group in by_rank if group.first.key not in marked)
            is_disputed = best.first.key in review.disputed
            turns.append(Turn(best, "graders disagree" if is_disputed else why, has_evidence))
        marked.add(turns[-1].group.first.key)
    return turns


def _sample_size(marks: int, fewest: int, fewest_random: int) -> int:
    """Return how many random checks are due after so many marks.

    Those that a forecast needs are spread over its marks. After that, it is one in six.
    """
    if marks < fewest:
        return (marks + 1) * fewest_random // fewest
    return min(_MOST_RANDOM, fewest_random + (marks - fewest) // 6)
