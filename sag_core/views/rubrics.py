"""Exhibits of what a rubric matches."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

import plotly.graph_objects as go

from sag_core.analysis.coverage import AnswerMatches, ItemCoverage, rule_pairs, spans_of
from sag_core.metrics.agreement import qwk
from sag_core.records import Question
from sag_core.store.datasets import Dataset
from sag_core.text import rules_of
from sag_core.views.exhibit import BLUE, GREEN, ORANGE, Exhibit, chart, escape_plotly
from sag_core.views.provenance import Provenance, dataset_provenance
from sag_core.views.tables import ResultTable
from sag_core.views.writing_systems import inline_html, text_attributes
from sag_core.wording import number, plural, shortened

_SPANS_SHOWN = 3
_THRESHOLDS = [step / 20 for step in range(2, 21)]


def rubric_provenance(
    dataset: Dataset, question: Question, answers: int, matcher: str, threshold: float
) -> Provenance:
    """Return the provenance of a figure on how a rubric matches so many of a question's answers."""
    tried_on = plural(answers, "non-test answer")
    provenance = dataset_provenance(dataset, tried_on, [question.question_id])
    return replace(provenance, details={"Matcher": matcher, "Threshold": f"{threshold:g}"})


def coverage_chart(items: Sequence[ItemCoverage]) -> Exhibit:
    """A bar chart of the share of answers that match each rubric item."""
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


def threshold_chart(
    question: Question, matches: Sequence[AnswerMatches], threshold: float
) -> Exhibit:
    """A chart of the rule's QWK at each similarity threshold, with the chosen one marked."""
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


def matches_html(question: Question, matches: Sequence[AnswerMatches], threshold: float) -> str:
    """For each keyphrase, the commonest spans that pass, the weakest that does, and near misses."""
    language = question.language

    def chips(spans: Sequence[tuple[str, float, int]], style: str) -> str:
        return "".join(
            f'<span class="sag-chip {style}">{inline_html(shortened(text, 60), language)}'
            f"<small>{similarity:.2f}{f' × {count}' if count > 1 else ''}</small></span>"
            for text, similarity, count in spans
        )

    lines = []
    for row in question.rubric.rows:
        spans = spans_of(row, matches)
        passing = [span for span in spans if span[1] >= threshold]
        shown = dict.fromkeys(
            [*sorted(passing, key=lambda span: -span[2])[:_SPANS_SHOWN], *passing[-1:]]
        )
        misses = spans[len(passing) :][:_SPANS_SHOWN]
        lines.append(
            f'<tr><td style="width:24%" data-long{text_attributes(row.keyphrase, language)}>'
            f"{escape(row.keyphrase)}<small>{escape(row.item)}</small></td>"
            f'<td class="number">{sum(count for *_, count in passing)}</td>'
            f"<td>{chips(list(shown), 'passes')}</td><td>{chips(misses, '')}</td></tr>"
        )
    align = ' class="right"' if rules_of(language).direction == "rtl" else ""
    head = (
        f'<th{align}>Keyphrase</th><th class="number">Answers</th>'
        "<th>Matches</th><th>Nearest misses</th>"
    )
    return (
        f'<div class="sag-table"><table><thead><tr>{head}</tr></thead><tbody>'
        f"{''.join(lines)}</tbody></table></div>"
    )


def rubric_table(question: Question) -> ResultTable:
    """A question's rubric, a row a keyphrase."""
    rows = [
        [row.item, row.step, number(row.points), row.keyphrase, row.exclude]
        for row in question.rubric.rows
    ]
    return ResultTable(
        ["Item", "Step", "Points", "Keyphrase", "Exclude"], rows, language=question.language
    )
