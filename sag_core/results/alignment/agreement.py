"""The results on how well each method, and each annotator, agrees with the marks."""

from collections.abc import Sequence

import plotly.graph_objects as go

from sag_core.analysis.alignment import MEASURES, Alignment, MethodAlignment
from sag_core.analysis.annotator_agreement import Ceiling
from sag_core.explain.methods import BASELINES, METHODS
from sag_core.explain.quotations import is_justified_by_quotations
from sag_core.results.alignment.subject import AlignmentResults
from sag_core.views.alignment_provenance import with_alignment_provenance
from sag_core.views.exhibit import (
    BAR,
    ORANGE,
    PALE_BAR,
    Exhibit,
    chart,
    hover,
    whiskers,
)
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural

_CEILING = "Between annotators"


def pair_count(alignment: Alignment) -> str:
    """Return a sentence on how many pairs and answers the figures rest on."""
    pairs, answers = plural(len(alignment.pairs), "pair"), plural(len(alignment.cases), "answer")
    sentence = f"{pairs} of answer and annotator, on {answers}"
    if alignment.left_out:
        sentence += f"; {alignment.left_out:,} with no marked content word left out"
    return f"{sentence}."


def _unquoted_note(alignment: Alignment, summary: Sequence[MethodAlignment]) -> str:
    """Return how many pairs lack a justifying quotation, and the figure without them."""
    is_shown = any(method.method == "justification" for method in summary)
    if not is_shown or not is_justified_by_quotations(alignment.explainer.run):
        return ""
    scores = alignment.scores("justification")
    quoted = [score for score in scores if score.selected]
    if len(quoted) == len(scores):
        return ""
    note = (
        f" The grader quotes no content word of the answer in "
        f"{plural(len(scores) - len(quoted), 'pair')}, where Justification scores 0."
    )
    return f"{note} On the rest, its Jaccard is {alignment.mean(quoted)}." if quoted else note


def verdict(summary: Sequence[MethodAlignment]) -> str:
    """Return sentences on which methods beat which baselines, by the paired intervals."""
    sentences = []
    for baseline in BASELINES:
        lows = {m.title: m.over_baselines[baseline].low for m in summary if m.over_baselines}
        above = [title for title, low in lows.items() if low is not None and low > 0]
        name = METHODS[baseline].title.lower()
        if above:
            sentences.append(f"Above {name} at 95%: {', '.join(above)}.")
        elif any(low is not None for low in lows.values()):
            sentences.append(f"No method is above {name} at 95%.")
    return " ".join(sentences)


def _methods_table(summary: Sequence[MethodAlignment], ceiling: Ceiling) -> ResultTable:
    rows: list[list[Cell]] = [
        [
            m.title,
            m.measures["jaccard"].n,
            *m.measures.values(),
            *(m.over_baselines.get(b, "") for b in BASELINES),
        ]
        for m in summary
    ]
    rows.append([_CEILING, ceiling.jaccard.n, ceiling.jaccard, ceiling.f1, "", "", "", "", ""])
    return ResultTable(
        ["Method", "Pairs", *MEASURES.values(), "Jaccard over random", "Jaccard over all words"],
        rows,
    )


@AlignmentResults.declare("methods", is_main=True)
def methods_chart(results: AlignmentResults) -> Exhibit:
    """Return a bar chart of each method's Jaccard and F1, beside the baselines and the ceiling."""
    alignment, summary, ceiling = results.alignment, results.summary, results.ceiling
    measures = {m.title: m.measures for m in summary}
    measures[_CEILING] = {"jaccard": ceiling.jaccard, "f1": ceiling.f1}
    rows = {
        title: figures
        for title, figures in measures.items()
        if figures["jaccard"].value is not None
    }
    baselines = [m.title for m in summary if m.method in BASELINES and m.title in rows]
    hatching = ["/" if title in baselines else "" for title in rows]
    traces = [
        go.Bar(
            name=name,
            y=list(rows),
            x=[estimate.value for estimate in estimates],
            error_x=whiskers(estimates),
            orientation="h",
            marker={"color": colour, "pattern": {"shape": hatching, "solidity": 0.25}},
            **hover(estimates),
        )
        for name, colour, estimates in (
            ("Jaccard", BAR, [row["jaccard"] for row in rows.values()]),
            ("F1", PALE_BAR, [row["f1"] for row in rows.values()]),
        )
    ]
    figure = chart(
        traces,
        {"title": f"Agreement with {alignment.gold.title}", "range": [0, 1], "showgrid": True},
        {"autorange": "reversed"},
        height=110 + 50 * len(rows),
        bargap=0.3,
    )
    if baselines:
        best = max(rows[title]["jaccard"].value or 0.0 for title in baselines)
        line = {"color": ORANGE, "dash": "dash", "width": 1.5}
        figure.add_vline(best, line=line, name="Jaccard of the better baseline", showlegend=True)
    caption = (
        "Longer is better. Hatched bars are the baselines, and whiskers are 95% intervals. "
        f"{verdict(summary)} {pair_count(alignment)}{_unquoted_note(alignment, summary)} "
        f"{results.describe_circular()}"
    ).strip()
    return Exhibit("Jaccard and F1 by method", caption, figure, _methods_table(summary, ceiling))


@AlignmentResults.declare(
    "annotators", when=lambda results: results.ceiling.alpha.n, on_request=True
)
def annotators_table(results: AlignmentResults) -> Exhibit:
    """Return a table of the agreement between annotators."""
    ceiling = results.ceiling
    exhibit = Exhibit(
        "Agreement between annotators",
        "Each annotator is scored against the others as a method would be. No method should be "
        "expected to do much better. Alpha is 0 by chance and 1 at full agreement.",
        table=ResultTable(
            ["Answers", "Jaccard", "F1", "Krippendorff's alpha"],
            [[ceiling.alpha.n, ceiling.jaccard, ceiling.f1, ceiling.alpha]],
        ),
    )
    return with_alignment_provenance(exhibit, results.alignment)
