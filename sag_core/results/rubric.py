"""The results of the Rubric page: what a rubric matches outside the test split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import plotly.graph_objects as go

from sag_core.analysis.coverage import (
    AnswerMatches,
    answers_outside_test,
    item_coverage,
    rule_pairs,
    spans_of,
)
from sag_core.metrics.agreement import qwk, qwk_estimate
from sag_core.metrics.estimate import Estimate
from sag_core.records import Question
from sag_core.results.result_set import ResultSet
from sag_core.rubric import Matcher, Suggestion, suggest_keyphrases
from sag_core.store.datasets import Dataset, load_answers
from sag_core.views.exhibit import BLUE, GREEN, ORANGE, Exhibit, chart, escape_plotly
from sag_core.views.provenance import Provenance, dataset_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural, shortened

_MOST_SUGGESTIONS = 8
_THRESHOLDS = [step / 20 for step in range(2, 21)]


@dataclass
class RubricResults(ResultSet):
    """The results on one question's rubric, under a matcher and a threshold."""

    dataset: Dataset
    question: Question
    matcher: Matcher
    threshold: float
    matches: Sequence[AnswerMatches]
    is_draft: bool = False
    """Whether the rubric has edits that are not saved."""

    @cached_property
    def provenance(self) -> Provenance:
        tried_on = plural(len(self.matches), "non-test answer")
        found = dataset_provenance(self.dataset, tried_on, [self.question.question_id])
        details = {"Matcher": self.matcher.name, "Threshold": f"{self.threshold:g}"}
        draft = {"Rubric": "with unsaved edits"} if self.is_draft else {}
        return replace(found, details=details | draft)

    def has_rubric(self) -> bool:
        """Return whether the question has any keyphrase."""
        return bool(self.question.rubric)

    def rule_qwk(self) -> Estimate:
        """Return the QWK of the scores that the rubric gives."""
        return qwk_estimate(*rule_pairs(self.question, self.matches, self.threshold))

    def suggestions(self) -> list[Suggestion]:
        """Return phrases that the rubric misses, from the answers outside dev and test."""
        answers = load_answers(self.dataset, [self.question.question_id])
        training = [answer for answer in answers_outside_test(answers) if answer.split != "dev"]
        return suggest_keyphrases(
            self.question, training, self.matcher, self.threshold, limit=_MOST_SUGGESTIONS
        )


@RubricResults.declare("rule", when=RubricResults.has_rubric, is_main=True)
def rule_table(results: RubricResults) -> Exhibit:
    """Return a table of the rule's QWK."""
    row: list[Cell] = [results.matcher.name, results.threshold, results.rule_qwk()]
    return Exhibit(
        "The rule's QWK",
        "A rubric that was fitted to these answers will do less well on new ones.",
        table=ResultTable(["Matcher", "Threshold", "QWK"], [row]),
    )


@RubricResults.declare("coverage", when=RubricResults.has_rubric, is_main=True)
def coverage_chart(results: RubricResults) -> Exhibit:
    """Return a bar chart of the share of answers that match each rubric item."""
    items = item_coverage(results.question, results.matches, results.threshold)
    bars = go.Bar(
        name="Answers that match",
        y=[
            escape_plotly(shortened(item.item, 24)) + "\u2060" * place
            for place, item in enumerate(items)
        ],
        x=[item.share for item in items],
        orientation="h",
        marker_color=GREEN,
        texttemplate="%{x:.0%}",
        textposition="outside",
        hoverinfo="skip",
    )
    x = {"title": "Share of the answers", "tickformat": ".0%", "range": [0, 1.08]}
    return Exhibit(
        "Coverage by item",
        "An item that almost no answer matches needs shorter keyphrases, or more alternatives.",
        chart(
            [bars],
            x,
            {"autorange": "reversed", "type": "category", "dtick": 1},
            height=max(260, 90 + 24 * len(items)),
        ),
        ResultTable(
            ["Item", "Share", "Mean score with", "Mean score without", "Item QWK"],
            [[i.item, i.share, i.score_with, i.score_without, i.qwk] for i in items],
        ),
    )


def _can_be_scored(results: RubricResults) -> bool:
    return results.has_rubric() and any(m.answer.score is not None for m in results.matches)


@RubricResults.declare("thresholds", when=_can_be_scored, on_request=True)
def threshold_chart(results: RubricResults) -> Exhibit:
    """Return a chart of the rule's QWK at each similarity threshold, with the chosen one marked."""
    question, matches, threshold = results.question, results.matches, results.threshold
    kappas = [qwk(*rule_pairs(question, matches, step)) for step in _THRESHOLDS]
    line = go.Scatter(
        name="The rule's QWK",
        x=_THRESHOLDS,
        y=kappas,
        mode="lines+markers",
        marker={"color": BLUE, "size": 5},
    )
    figure = chart(
        [line], {"title": "Threshold"}, {"title": "QWK", "rangemode": "tozero"}, height=260
    )
    figure.add_vline(
        threshold, line={"color": ORANGE, "dash": "dash"}, name="Your threshold", showlegend=True
    )
    return Exhibit(
        "QWK at each threshold",
        "To the left loose matches earn points; to the right only the keyphrase itself does.",
        figure,
        ResultTable(
            ["Threshold", "QWK"],
            [[f"{t:.2f}", k] for t, k in zip(_THRESHOLDS, kappas, strict=True)],
        ),
    )


@RubricResults.declare("matches", when=RubricResults.has_rubric)
def matches_table(results: RubricResults) -> Exhibit:
    """Return a table of every span that each keyphrase matches best in some answer."""
    rows: list[list[Cell]] = [
        [row.keyphrase, *span]
        for row in results.question.rubric.rows
        for span in spans_of(row, results.matches)
    ]
    return Exhibit(
        "What each keyphrase matches",
        f"Each answer's best span. It earns points from a similarity of {results.threshold:g}.",
        table=ResultTable(["Keyphrase", "Span", "Similarity", "Answers"], rows),
    )


@RubricResults.declare("suggestions", is_main=True)
def suggestions_table(results: RubricResults) -> Exhibit:
    """Return a table of the phrases that could join the rubric."""
    rows: list[list[Cell]] = [[s.phrase, s.high_share, s.low_share] for s in results.suggestions()]
    return Exhibit(
        "Suggested keyphrases",
        "Common in high-scoring answers outside dev and test, and missed by the rubric.",
        table=ResultTable(["Phrase", "Share of high-scoring", "Share of the rest"], rows),
    )
