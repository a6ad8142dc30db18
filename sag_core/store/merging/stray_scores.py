"""Scores that stand far from all others, as 99 or 22 do among 0, 1 and 2."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from sag_core.formats.doubts import Doubt
from sag_core.records import Answer, AnswerKey, Question
from sag_core.wording import number, plural

_PLACEHOLDERS = (88, 98, 99, 999, 9999, -1, -9, -88, -98, -99, -999, -9999)
"""Numbers that people type for a missing score."""
_SMALLEST_STRAY = 9
_TIMES_THE_OTHERS = 4
_LARGEST_SHARE = 0.25


def stray_scores(counts: Mapping[float, int]) -> set[float]:
    """Return the scores, of those counted here, that are likely to be no scores at all."""
    far = _beyond_a_gap(counts)
    negative = [score for score in counts if score < 0 and score not in far]
    lowest = min(negative, default=0)
    is_lone = all(score == -1 for score in negative if score != lowest)
    return {*far, lowest} if is_lone and lowest in _PLACEHOLDERS else set(far)


def _beyond_a_gap(counts: Mapping[float, int]) -> list[float]:
    """Return the scores that lie beyond a wide gap.

    They must also be few, unless they are numbers that commonly stand for a missing score.
    """
    by_size, total = sorted(counts, key=abs), sum(counts.values())
    largest, nearer = 0.0, 0
    for place, score in enumerate(by_size):
        if abs(score) >= _SMALLEST_STRAY and abs(score) > _TIMES_THE_OTHERS * largest:
            are_few = largest and total - nearer <= _LARGEST_SHARE * total
            if are_few or all(far in _PLACEHOLDERS for far in by_size[place:]):
                return by_size[place:]
        largest, nearer = abs(score), nearer + counts[score]
    return []


def doubts_about_scores(
    questions: Mapping[str, Question],
    stored: Mapping[AnswerKey, Answer],
    answers: Iterable[Answer],
    places: Mapping[AnswerKey, str],
    confirmed: Collection[float],
) -> list[Doubt]:
    """Return a doubt for each stray score with which an import would stretch an inferred scale.

    `answers` are all that the data set would hold, and `places` has the row of each imported one.
    """
    counts: dict[str, Counter[float]] = defaultdict(Counter)
    imported: dict[tuple[str, float], list[str]] = defaultdict(list)
    for answer in answers:
        counts[answer.question_id].update(scores := answer.given_scores.values())
        for score in scores if answer.key in places else ():
            imported[answer.question_id, score].append(places[answer.key])
    settled = {(a.question_id, s) for a in stored.values() for s in a.given_scores.values()}
    strays = {
        (name, score)
        for name, counted in counts.items()
        if questions[name].scale_is_inferred
        for score in stray_scores(counted)
    }
    unsettled = strays - settled
    doubts: dict[float, Doubt] = {}
    for name, score in imported:
        if (name, score) in unsettled and score not in (*confirmed, *doubts):
            is_always_stray = all(pair in strays for pair in imported if pair[1] == score)
            others = [other for other in counts[name] if (name, other) not in strays]
            doubts[score] = _doubt(name, score, imported[name, score], others, is_always_stray)
    return list(doubts.values())


def _doubt(
    question_id: str, score: float, rows: list[str], others: list[float], is_always_stray: bool
) -> Doubt:
    typed = number(score)
    rest = f", whose other scores reach {number(max(others))}" if others else ""
    replies: dict[str, Mapping[str, object]] = {"It is a score": {"graded": (score,)}}
    advice = f"--graded {typed} if it is a score."
    if is_always_stray:  # else that reply would also clear another question's real scores
        replies = {"It means not graded": {"ungraded": (typed,)}, **replies}
        advice = f"--ungraded {typed} if it means “not graded”, or {advice}"
    return Doubt(
        f"{rows[0]}: {typed} stands as {plural(len(rows), 'score')} of question {question_id}"
        f"{rest}, and would stretch its scale. If it is mistyped, correct the file.",
        replies,
        f"Give {advice}",
    )
