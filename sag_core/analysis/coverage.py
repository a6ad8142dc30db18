"""What a rubric matches among a question's answers, for the teacher who is editing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sag_core.analysis.scores import known_pairs
from sag_core.common.sampling import stratified_order
from sag_core.metrics.agreement import qwk_estimate
from sag_core.metrics.estimate import Estimate
from sag_core.records import Answer, Question, RubricRow
from sag_core.rubric import Cue, Matcher, item_points, score_from_points
from sag_core.text import passage_of

MOST_ANSWERS = 300
"""Enough to judge a keyphrase, and few enough to match again after every edit."""


@dataclass(frozen=True)
class AnswerMatches:
    """An answer, and where the rubric's keyphrases match it."""

    answer: Answer
    cues: Sequence[Cue]
    """Each keyphrase's best span, however weak."""


@dataclass(frozen=True)
class ItemCoverage:
    """The share of answers that match a rubric item, and how they differ from the rest."""

    item: str
    share: float
    score_with: float | None
    score_without: float | None
    """The mean true score of the answers that match the item, and of the rest."""
    qwk: Estimate
    """Against the item's own scores."""


def answers_outside_test(answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers that a rubric may be tried on: all but the test split.

    A rubric fitted to the test split would flatter every later figure.
    """
    return [answer for answer in answers if answer.split != "test"]


def match_answers(
    question: Question, answers: Sequence[Answer], matcher: Matcher
) -> list[AnswerMatches]:
    """Return each keyphrase's best span, in a sample of at most `MOST_ANSWERS` answers."""
    sample = stratified_order(answers_outside_test(answers), "coverage")[:MOST_ANSWERS]
    language, rubric = question.language, question.rubric
    return [AnswerMatches(a, matcher.best_matches(passage_of(a, language), rubric)) for a in sample]


def _cues_that_earn_points(matched: AnswerMatches, threshold: float) -> list[Cue]:
    return [cue for cue in matched.cues if cue.similarity >= threshold and not cue.lacks_number]


def rule_pairs(
    question: Question, matches: Sequence[AnswerMatches], threshold: float
) -> tuple[list[float], list[float]]:
    """Return the graded answers' true scores, and those the rubric gives at this threshold."""
    points = (
        sum(item_points(question.rubric, _cues_that_earn_points(m, threshold)).values())
        for m in matches
    )
    scores = (score_from_points(question, earned) for earned in points)
    return known_pairs(zip((m.answer.score for m in matches), scores, strict=True))


def item_coverage(
    question: Question, matches: Sequence[AnswerMatches], threshold: float
) -> list[ItemCoverage]:
    passing = [_cues_that_earn_points(matched, threshold) for matched in matches]
    points = [item_points(question.rubric, cues) for cues in passing]

    def mean_score(wanted: Sequence[bool]) -> float | None:
        scores = [m.answer.score for m, flag in zip(matches, wanted, strict=True) if flag]
        graded = [score for score in scores if score is not None]
        return fmean(graded) if graded else None

    coverage = []
    for item in question.rubric.items if matches else ():
        holds = [any(cue.item == item for cue in cues) for cues in passing]
        pairs = known_pairs(
            (m.answer.item_scores.get(item), p[item]) for m, p in zip(matches, points, strict=True)
        )
        means = mean_score(holds), mean_score([not flag for flag in holds])
        qwk = qwk_estimate(*pairs, if_empty="no scores for this item")
        coverage.append(ItemCoverage(item, fmean(holds), *means, qwk))
    return coverage


def spans_of(row: RubricRow, matches: Sequence[AnswerMatches]) -> list[tuple[str, float, int]]:
    """Return (text, similarity, answers) for each distinct best span, most similar first."""
    spans: dict[tuple[str, float], list[str]] = {}
    for matched in matches:
        for cue in matched.cues:
            if cue.row == row and not cue.lacks_number:
                text = matched.answer.text[cue.start : cue.end]
                spans.setdefault((text.casefold(), cue.similarity), []).append(text)
    found = [(texts[0], similarity, len(texts)) for (_, similarity), texts in spans.items()]
    return sorted(found, key=lambda span: (-span[1], -span[2]))
