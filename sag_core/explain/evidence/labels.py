"""What the annotations of one answer say about each of its content words."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sag_core.explain.cues import case_cues
from sag_core.explain.evidence.features import Table
from sag_core.explain.explanation import Case
from sag_core.records import Annotation, Polarity, Span
from sag_core.rubric import Matcher


class Labels(NamedTuple):
    """A label from 0 to 1 for each content word, and how much it counts: 0 where it is unknown."""

    values: Table
    weights: Table


def mark_labels(case: Case, annotations: Sequence[Annotation], matcher: Matcher) -> Labels:
    """Return whether each word is marked. One who marked nothing has not said which matter most."""
    votes = []
    for annotation in annotations:
        if (marked := _flags(case, annotation.spans)).any():
            votes.append(
                Labels(marked, np.maximum(marked, _passed_over(case, annotation, matcher)))
            )
    return _pooled(case, votes)


def polarity_labels(case: Case, annotations: Sequence[Annotation], polarity: Polarity) -> Labels:
    """Return whether each word has this polarity, among the words that were given one."""
    stated = [[span for span in a.spans if span.polarity] for a in annotations]
    return _among(case, stated, lambda span: span.polarity == polarity)


def item_labels(case: Case, annotations: Sequence[Annotation], item: str) -> Labels:
    """Return whether each word is for this item, among those marked by someone who names items."""
    naming = [a.spans for a in annotations if any(span.item for span in a.spans)]
    return _among(case, naming, lambda span: span.item == item)


def _passed_over(case: Case, annotation: Annotation, matcher: Matcher) -> Table:
    """Return how sure it is, for each word, that leaving it unmarked was a choice.

    A teacher may give points for three ideas and mark the words of one. The unmarked words then
    count a third, and those that match the other two ideas do not count.
    """
    earned = {item for item, points in case.answer.item_scores.items() if points}
    marked = {span.item for span in annotation.spans if span.item}
    if not marked or not (skipped := earned - marked):
        return np.ones(len(case.passage.content), np.float32)
    likely = [Span(cue.start, cue.end) for cue in case_cues(case, matcher) if cue.item in skipped]
    return (1 - _flags(case, likely)) * np.float32(len(marked) / len(marked | skipped))


def _among(case: Case, marks: Sequence[Sequence[Span]], has: Callable[[Span], bool]) -> Labels:
    """Return whether each word is in a span that `has` accepts, known only inside the spans."""
    return _pooled(
        case, [Labels(_flags(case, filter(has, s)), _flags(case, s)) for s in marks if s]
    )


def _flags(case: Case, spans: Iterable[Span]) -> Table:
    marked = case.passage.marked(spans)
    return np.array([position in marked for position in sorted(case.passage.content)], np.float32)


def _pooled(case: Case, votes: Sequence[Labels]) -> Labels:
    """Return the annotators' mean. An answer counts once, however many have marked it."""
    nothing = np.zeros(len(case.passage.content), np.float32)
    weights = sum((vote.weights for vote in votes), nothing)
    total = sum((vote.values * vote.weights for vote in votes), nothing)
    return Labels(total / weights.clip(1e-9), weights / np.float32(len(votes) or 1))
