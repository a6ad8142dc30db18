"""The results on how well each method, and each annotator, agrees with the marks."""

from collections.abc import Sequence

import plotly.graph_objects as go

from sag_core.analysis.alignment import ALL_MARKED, MEASURES, Alignment, MethodAlignment
from sag_core.analysis.annotator_agreement import Ceiling
from sag_core.explain.methods import BASELINES, METHODS
from sag_core.explain.quotations import is_justified_by_quotations
from sag_core.results.alignment.subject import AlignmentResults
from sag_core.views.alignment_provenance import with_alignment_provenance
from sag_core.views.exhibit import (
    BAR,
    GREY_BAR,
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


def _all_marked_note(summary: Sequence[MethodAlignment]) -> str:
    """Return how many pairs have no kappa, if any have none."""
    count = summary[-1].measures["jaccard"].n - summary[-1].kappa.n
    return f" Kappa leaves out {count:,} in which {ALL_MARKED}." if count else ""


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


def _methods_table(summary: Sequence[MethodAlignment], ceiling: Ceiling) -> ResultTable:
    """Return every measure for each method, and those that there are between the annotators."""
    names = ["kappa", *(name for name in MEASURES if name != "kappa")]
    rows: list[list[Cell]] = [
        [
            m.title,
            m.measures["jaccard"].n,
            *(m.measures[name] for name in names),
            *(m.over_baselines.get(b, "") for b in BASELINES),
        ]
        for m in summary
    ]
    rows.append(
        [_CEILING, ceiling.jaccard.n, ceiling.kappa, ceiling.jaccard, ceiling.f1, *[""] * 5]
    )
    over = ["Jaccard over random", "Jaccard over all words"]
    return ResultTable(["Method", "Pairs", *(MEASURES[name] for name in names), *over], rows)


@AlignmentResults.declare("methods", is_main=True)
def methods_chart(results: AlignmentResults) -> Exhibit:
    """Return a bar chart of each method's Jaccard, F1 and kappa, with baselines and ceiling."""
    alignment, summary, ceiling = results.alignment, results.summary, results.ceiling
    measures = {m.title: m.measures for m in summary}
    measures[_CEILING] = {"jaccard": ceiling.jaccard, "f1": ceiling.f1, "kappa": ceiling.kappa}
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
            ("Jaccard", PALE_BAR, [row["jaccard"] for row in rows.values()]),
            ("F1", GREY_BAR, [row["f1"] for row in rows.values()]),
            ("Kappa", BAR, [row["kappa"] for row in rows.values()]),
        )
    ]
    lowest = min([0.0, *(row["kappa"].low or 0.0 for row in rows.values())])
    figure = chart(
        traces,
        {"title": f"Agreement with {alignment.gold.title}", "range": [lowest, 1], "showgrid": True},
        {"autorange": "reversed"},
        height=110 + 62 * len(rows),
        bargap=0.3,
    )
    if baselines:
        best = max(rows[title]["jaccard"].value or 0.0 for title in baselines)
        line = {"color": ORANGE, "dash": "dash", "width": 1.5}
        figure.add_vline(best, line=line, name="Jaccard of the better baseline", showlegend=True)
    caption = (
        "Longer is better, and whiskers are 95% intervals. Jaccard and F1 reward many words, "
        "as the hatched baselines show. Kappa takes off what chance gives, so they score 0 on it. "
        f"{pair_count(alignment)}{_all_marked_note(summary)}{_unquoted_note(alignment, summary)} "
        f"{results.describe_circular()}"
    ).strip()
    return Exhibit(
        "Jaccard, F1 and kappa by method", caption, figure, _methods_table(summary, ceiling)
    )


@AlignmentResults.declare(
    "differences", when=lambda results: results.differences, is_main=True, on_request=True
)
def differences_table(results: AlignmentResults) -> Exhibit:
    """Return a table of the paired differences between each two methods."""
    rows: list[list[Cell]] = [
        [METHODS[found.first].title, METHODS[found.second].title, found.kappa, found.jaccard]
        for found in results.differences
    ]
    return Exhibit(
        "Differences between methods",
        "Each row is the first method less the second, on the same answers and annotators. A "
        "difference is clear if its 95% interval leaves out 0. Among many rows, expect about one "
        "in twenty to look clear by chance.",
        table=ResultTable(["Method", "Less", "Kappa", "Jaccard"], rows),
    )


@AlignmentResults.declare(
    "annotators", when=lambda results: results.ceiling.alpha.n, on_request=True
)
def annotators_table(results: AlignmentResults) -> Exhibit:
    """Return a table of the agreement between annotators."""
    ceiling = results.ceiling
    exhibit = Exhibit(
        "Agreement between annotators",
        "Each annotator is scored against the others as a method would be. No method should be "
        "expected to do much better. Kappa and alpha are 0 by chance and 1 at full agreement.",
        table=ResultTable(
            ["Answers", "Jaccard", "F1", "Kappa", "Krippendorff's alpha"],
            [[ceiling.alpha.n, ceiling.jaccard, ceiling.f1, ceiling.kappa, ceiling.alpha]],
        ),
    )
    return with_alignment_provenance(exhibit, results.alignment)
