"""The result on whether the words that look right are those that the grader used."""

import plotly.graph_objects as go

from sag_core.explain.methods import BASELINES
from sag_core.results.alignment.subject import AlignmentResults
from sag_core.views.alignment_provenance import alignment_provenance
from sag_core.views.exhibit import (
    GREY,
    Exhibit,
    chart,
    hover,
    series_style,
    whiskers,
    with_provenance,
)
from sag_core.views.tables import ResultTable


def _is_tested(results: AlignmentResults) -> bool:
    has_answers = bool(results.alignment.explainer.run and results.alignment.cases)
    return results.with_faithfulness or (has_answers and results.faithfulness.has_figures())


@AlignmentResults.declare("faithfulness", when=_is_tested, section="Faithfulness")
def faithfulness_chart(results: AlignmentResults) -> Exhibit:
    """Return a scatter plot of each method's comprehensiveness against its Jaccard."""
    alignment, summary = results.alignment, results.summary
    faithfulness = results.faithfulness.summary()
    jaccards = {method.method: method.measures["jaccard"] for method in summary}
    traces = []
    for index, method in enumerate(m for m in faithfulness if m.method in jaccards):
        style = series_style(index)
        if method.method in BASELINES:
            style |= {"color": GREY, "symbol": "circle-open"}
        faint = "rgba(141,150,163,0.55)"
        traces.append(
            go.Scatter(
                name=method.title,
                x=[jaccards[method.method].value],
                y=[method.comprehensiveness.value],
                error_x=whiskers([jaccards[method.method]], faint),
                error_y=whiskers([method.comprehensiveness], faint),
                mode="markers",
                marker=style | {"size": 13},
                **hover([method.comprehensiveness]),
            )
        )
    figure = chart(
        traces,
        {"title": "Alignment (Jaccard)"},
        {"title": "Comprehensiveness (score points)"},
        height=420,
        legend={"orientation": "v"},
    )
    exhibit = Exhibit(
        "Faithfulness against alignment",
        "Further right, a method's words look more like the marked ones. Higher up, deleting them "
        "moves the score more, so they are what the grader used. For sufficiency, lower is better.",
        figure,
        ResultTable(
            ["Method", "Answers", "Comprehensiveness", "Sufficiency", "Jaccard"],
            [
                [
                    m.title,
                    m.sufficiency.n,
                    m.comprehensiveness,
                    m.sufficiency,
                    jaccards.get(m.method, ""),
                ]
                for m in faithfulness
            ],
        ),
    )
    failed = faithfulness[0].no_scores.describe("answer")
    partial = [failed and f"{failed} Those are left out for every method."]
    provenance = alignment_provenance(alignment, list(jaccards)).noting(partial=partial)
    return with_provenance(exhibit, provenance)
