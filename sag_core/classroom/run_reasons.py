"""What a run's points for items, and its quotations, make of the ideas found in an answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rapidfuzz import fuzz

from sag_core.classroom.ticks import Range, score_of, ticks_for_items, ticks_of, with_ticks
from sag_core.errors import SagError
from sag_core.explain.quotations import read_rationale
from sag_core.records import Finding, Prediction, Question, Span
from sag_core.text.normalize import fold

_LEAST_STRENGTH = 0.05
"""Below this chance, a quotation does not make an idea found."""


def with_run_reasons(
    question: Question, text: str, findings: Sequence[Finding], opinion: Prediction
) -> tuple[Finding, ...]:
    """Return the reference grader's findings for a run's score, as the run's reasons amend them.

    Its points for items decide which ideas are found. What it quotes gives words to the ideas
    that have none, and makes up for those that are missing from its score.
    """
    amended = _with_item_points(question, findings, opinion)
    quotations = read_rationale(opinion, text, ()).distinct
    quoted = [span for quotation in quotations for span in quotation.spans]
    taken = [(span.start, span.end) for finding in amended for span in finding.spans]
    spare = [(a, b) for a, b in quoted if not any(a < end and start < b for start, end in taken)]
    for n in sorted(range(len(amended)), key=lambda n: -amended[n].strength):
        finding = amended[n]
        if not spare or finding.spans or finding.points <= 0:
            continue
        words = max(spare, key=lambda at: _likeness(text, at, finding.idea))
        trial = [*amended]
        trial[n] = replace(finding, status="found", spans=(Span(*words, "positive", finding.item),))
        if finding.status != "found":
            is_short = _score(question, amended) < _score(question, trial) <= opinion.score
            if not is_short or finding.strength < _LEAST_STRENGTH:
                continue
            trial[n] = replace(trial[n], confidence=opinion.confidence)
        amended = trial
        spare.remove(words)
    return tuple(amended)


def _with_item_points(
    question: Question, findings: Sequence[Finding], opinion: Prediction
) -> list[Finding]:
    """Return the findings under the run's points for items, if those come to its score."""
    with suppress(SagError):  # the rubric has other items or points by now
        if opinion.item_scores:
            ticks = ticks_for_items(question, opinion.item_scores, {}, findings)
            if score_of(question, ticks) == opinion.score:
                # Only a teacher's tick is certain.
                return [
                    old
                    if new.earned == old.earned
                    else replace(new, strength=old.strength, confidence=opinion.confidence)
                    for old, new in zip(
                        findings, with_ticks(question, findings, ticks), strict=True
                    )
                ]
    return list(findings)


def _score(question: Question, findings: Sequence[Finding]) -> float:
    return score_of(question, ticks_of(question, findings))


def _likeness(text: str, words: Range, idea: str) -> float:
    return fuzz.token_set_ratio(fold(text[slice(*words)]), fold(idea))
