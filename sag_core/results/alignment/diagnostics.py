"""The results on where an alignment figure comes from: answers, words, K and heads."""

from collections import Counter
from dataclasses import replace

import plotly.graph_objects as go

from sag_core.analysis.comparison import error_of
from sag_core.analysis.diagnostics import alignment_by_answer, alignment_by_head, disputed_words
from sag_core.common.sampling import seeded
from sag_core.explain.methods import ATTENTION_HEADS, METHODS, fits
from sag_core.explain.selection import DEFAULT_SHARE
from sag_core.results.alignment.subject import AlignmentResults
from sag_core.results.result_set import Weights
from sag_core.views.alignment_provenance import with_alignment_provenance
from sag_core.views.exhibit import (
    BLUE,
    GREY,
    ORANGE,
    SHADES,
    Exhibit,
    chart,
    escape_plotly,
    hover,
    series_style,
    with_provenance,
)
from sag_core.views.provenance import dataset_provenance
from sag_core.views.tables import ResultTable
from sag_core.wording import number, plural, shortened

_KS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50)


@AlignmentResults.declare(
    "answers", for_each=AlignmentResults.measured_methods, section="Disagreements"
)
def answers_chart(results: AlignmentResults, method: str) -> Exhibit:
    """Return a scatter plot of each answer's Jaccard against its length.

    Each point's `customdata` is its answer's key.
    """
    alignment = results.alignment
    answers = list(alignment_by_answer(alignment, method).values())
    draw = seeded("jitter")
    groups = {
        "Grader right": (BLUE, "circle"),
        "Grader wrong": (ORANGE, "diamond"),
        "Answer": (BLUE, "circle"),
    }

    def group(error: float | None) -> str:
        return "Answer" if error is None else "Grader wrong" if error else "Grader right"

    traces = [
        go.Scatter(
            name=name,
            x=[case.passage.length + draw.uniform(-0.3, 0.3) for case, _ in members],
            y=[jaccard for _, jaccard in members],
            customdata=[list(case.answer.key) for case, _ in members],
            hovertext=[escape_plotly(shortened(case.answer.text, 70)) for case, _ in members],
            hoverinfo="text",
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9, "opacity": 0.75},
        )
        for name, (colour, symbol) in groups.items()
        if (
            members := [
                (case, jaccard) for case, jaccard in answers if group(error_of(case)) == name
            ]
        )
    ]
    exhibit = Exhibit(
        f"{METHODS[method].title}, answer by answer",
        "Each point is an answer, nudged sideways so that none hides another. Low points are where "
        "method and marks part ways.",
        chart(
            traces, {"title": "Words in the answer"}, {"title": "Jaccard", "range": [-0.05, 1.05]}
        ),
        ResultTable(
            ["Question", "Answer", "Words", "Score", "Jaccard"],
            [
                [*c.answer.key, c.passage.length, number(c.answer.score), jaccard]
                for c, jaccard in answers
            ],
        ),
    )
    return with_alignment_provenance(exhibit, alignment, [method])


@AlignmentResults.declare(
    "disputed-words", for_each=AlignmentResults.measured_methods, section="Disagreements"
)
def disputed_chart(results: AlignmentResults, method: str) -> Exhibit:
    """Return a bar chart of the words that the method and the annotators disagree on most."""
    alignment = results.alignment
    words = disputed_words(alignment, method)
    title = METHODS[method].title
    names = [escape_plotly(shortened(word.word, 24)) for word in words]
    traces = [
        go.Bar(name=name, y=names, x=counts, orientation="h", marker_color=colour)
        for name, colour, counts in (
            ("Selected, not marked", BLUE, [word.method_only for word in words]),
            ("Marked, not selected", ORANGE, [word.marks_only for word in words]),
        )
    ]
    figure = chart(
        traces,
        {"title": "Pairs"},
        {"autorange": "reversed", "type": "category", "dtick": 1},
        barmode="stack",
        legend={"orientation": "h", "x": 0, "y": 1.0, "yanchor": "bottom", "traceorder": "normal"},
    )
    exhibit = Exhibit(
        f"Words most disagreed on, by {title}",
        f"How often {title} selected a word that was not marked, and missed one that was.",
        figure,
        ResultTable(
            ["Word", "Selected, not marked", "Marked, not selected", "Both"],
            [[word.word, word.method_only, word.marks_only, word.both] for word in words],
        ),
    )
    return with_alignment_provenance(exhibit, alignment, [method])


@AlignmentResults.declare("k-regression", section="Choice of K")
def k_regression(results: AlignmentResults) -> Exhibit:
    """Return a chart of the line that predicts K, the number of marked words, from length."""
    alignment = results.alignment
    top_k = alignment.gold.top_k
    if not (line := top_k.line()):
        share = f"{DEFAULT_SHARE:.0%} of an answer's content words"
        return Exhibit(
            "How K is set", f"With too few annotated answers to fit a regression, K is {share}."
        )
    counts = Counter((seen.length, seen.marked) for seen in top_k.observations)
    ends = [min(length for length, _ in counts), max(length for length, _ in counts)]
    traces = [
        go.Scatter(
            name="Annotations",
            x=[length for length, _ in counts],
            y=[marked for _, marked in counts],
            hovertext=[
                f"{count} with {marked} of {length} words"
                for (length, marked), count in counts.items()
            ],
            hoverinfo="text",
            mode="markers",
            marker={
                "color": BLUE,
                "opacity": 0.55,
                "size": [min(24, 4 + 3 * c**0.5) for c in counts.values()],
            },
        ),
        go.Scatter(
            name=f"K = {line[0]:.2f} {line[1]:+.3f} × words",
            x=ends,
            y=[line[0] + line[1] * end for end in ends],
            mode="lines",
            line={"color": ORANGE},
        ),
    ]
    exhibit = Exhibit(
        "How K is set",
        "A method selects as many words as are marked, on average, in an answer of that length. "
        "No answer takes part in the fit that sets its own K. Larger dots hold more annotations.",
        chart(traces, {"title": "Words in the answer"}, {"title": "Marked content words"}),
        ResultTable(["Annotations", "Intercept", "Slope"], [[len(top_k.observations), *line]]),
    )
    # K is fitted on every annotated answer, whatever the run and the filters.
    answers = plural(len(alignment.gold.cases), "annotated answer")
    provenance = dataset_provenance(alignment.explainer.dataset, answers)
    # With the rubric's cues as the gold marks, it is still the annotations that set K.
    marks = alignment.explainer.gold() if alignment.gold.kind == "rubric" else None
    details = {"Held against": (marks or alignment.gold).title}
    return with_provenance(exhibit, replace(provenance, details=details))


@AlignmentResults.declare("k-curve", section="Choice of K")
def k_curve(results: AlignmentResults) -> Exhibit:
    """Return a chart of each method's Jaccard when K is fixed for all answers."""
    alignment, methods, ready = results.alignment, results.methods, results.computed_methods

    def is_ranked(method: str) -> bool:
        return any(e and e.chosen is None for e in alignment.explanations(method).values())

    sizes = sorted(len(case.passage.content) for case in alignment.cases)
    ks = [k for k in _KS if k <= max(3, sizes[len(sizes) * 9 // 10] if sizes else 0)]
    curves = {
        m: alignment.jaccard_by_k(m, ks)
        for m in (*alignment.comparable(ready), "random")
        if is_ranked(m)
    }
    traces = [
        go.Scatter(
            name=METHODS[method].title,
            x=ks,
            y=[estimate.value for estimate in estimates],
            mode="lines+markers",
            marker=series_style(index)
            | ({"color": GREY} if method == "random" else {})
            | {"size": 7},
            line={"dash": "dash" if method == "random" else "solid"},
            **hover(estimates),
        )
        for index, (method, estimates) in enumerate(curves.items())
    ]
    exhibit = Exhibit(
        "Jaccard at each K",
        "What each method gets if every answer has the same K. As K grows, all of them turn into "
        "the all-words baseline; the gap to the dashed line is what a method adds.",
        chart(traces, {"title": "K"}, {"title": "Jaccard", "rangemode": "tozero"}),
        ResultTable(
            ["K", *(METHODS[method].title for method in curves)],
            [[k, *(curve[index] for curve in curves.values())] for index, k in enumerate(ks)],
        ),
    )
    return with_alignment_provenance(
        exhibit, alignment, [m for m in methods if m in curves or m not in ready]
    )


def _weights_of_heads(results: AlignmentResults) -> Weights:
    return Weights(results.alignment.explainer, [ATTENTION_HEADS.name], results.alignment.cases)


@AlignmentResults.declare(
    "heads",
    when=lambda results: fits(ATTENTION_HEADS, results.alignment.explainer.run),
    weights=_weights_of_heads,
    section="Layers and heads",
)
def heads_chart(results: AlignmentResults) -> Exhibit:
    """Return a heat map of each attention head's Jaccard."""
    alignment = results.alignment
    grid = alignment_by_head(alignment)
    heads = list(range(1, len(grid[0]) + 1)) if grid else []
    heat = go.Heatmap(
        x=heads,
        y=list(range(1, len(grid) + 1)),
        z=grid,
        texttemplate="%{z:.2f}",
        hovertemplate="layer %{y}, head %{x}: %{z:.3f}<extra></extra>",
        colorscale=SHADES,
        xgap=2,
        ygap=2,
        colorbar={"title": "Jaccard", "thickness": 12},
    )
    axis = {"dtick": 1, "showgrid": False, "zeroline": False}
    exhibit = Exhibit(
        "Alignment by layer and head",
        "Equation 1 for each head alone; "
        f"random words get {alignment.mean(alignment.scores('random'))}. "
        "The best of so many heads is partly luck, so confirm it on other answers.",
        chart(
            [heat],
            {"title": "Head", **axis},
            {"title": "Layer", **axis},
            height=130 + 34 * len(grid),
        ),
        ResultTable(
            ["Layer", *(f"Head {head}" for head in heads)],
            [[n, *row] for n, row in enumerate(grid, 1)],
        ),
    )
    return with_alignment_provenance(exhibit, alignment)
