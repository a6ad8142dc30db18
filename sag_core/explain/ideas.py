"""The reference grader's findings as an explanation."""

from sag_core.explain.explanation import Case, Explanation
from sag_core.records import Finding


def findings_of(case: Case) -> tuple[Finding, ...]:
    """Return what the grader found of each idea in this answer; nothing if it did not score it."""
    return case.graded.prediction.findings if case.graded else ()


def ideas(case: Case) -> Explanation | None:
    """The words in which the answer states or denies each idea. With a rubric, the score is what
    the ideas' points come to. With only a model answer, a note says where it is not."""
    if not case.graded:
        return None
    weights = [0.0] * len(case.passage.words)
    for finding in findings_of(case):
        weight = 1 - finding.strength if finding.status == "contradicted" else finding.strength
        for span in finding.spans:
            signed = -weight if span.polarity == "negative" else weight
            for word in case.passage.overlapping(span.start, span.end):
                weights[word] = max(weights[word], signed, key=abs)
    chosen = frozenset(word for word, weight in enumerate(weights) if weight)
    warning = case.graded.prediction.unexplained
    return Explanation(tuple(weights), signed=True, chosen=chosen, warning=warning)
