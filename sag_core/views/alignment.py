"""Exhibits of how each method's words agree with the marked ones."""

from collections.abc import Sequence
from dataclasses import replace

import plotly.graph_objects as go

from sag_core.analysis.alignment import MEASURES, Alignment, MethodAlignment
from sag_core.analysis.annotator_agreement import Ceiling
from sag_core.analysis.faithfulness import MethodFaithfulness
from sag_core.analysis.zeng import (
    GROUPS,
    POLARITIES,
    QUALITIES,
    alignment_by_group,
    annotation_shares,
)
from sag_core.explain.methods import BASELINES, METHODS
from sag_core.explain.quotations import is_justified_by_quotations
from sag_core.views.alignment_provenance import alignment_provenance, with_alignment_provenance
from sag_core.views.exhibit import (
    BAR,
    GREY,
    ORANGE,
    PALE_BAR,
    Exhibit,
    chart,
    hover,
    series_style,
    whiskers,
    with_provenance,
)
from sag_core.views.provenance import circular_note
from sag_core.views.tables import Cell, ResultTable, Tested
from sag_core.wording import plural

_CEILING = "Between annotators"


def pair_count(alignment: Alignment) -> str:
    """A sentence on how many pairs and answers the figures rest on."""
    pairs, answers = plural(len(alignment.pairs), "pair"), plural(len(alignment.cases), "answer")
    sentence = f"{pairs} of answer and annotator, on {answers}"
    if alignment.left_out:
        sentence += f"; {alignment.left_out:,} with no marked content word left out"
    return f"{sentence}."


def _unquoted_note(alignment: Alignment, summary: Sequence[MethodAlignment]) -> str:
    """For a justification by quotations: how many pairs have none, and the figure without them."""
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
    """Which methods beat which baselines, by the paired intervals."""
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


def alignment_table(summary: Sequence[MethodAlignment], ceiling: Ceiling) -> ResultTable:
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


def describe_circular(alignment: Alignment, methods: Sequence[str]) -> str:
    """Return a sentence on the methods that are computed from the reference; empty with none."""
    titles = [METHODS[method].title for method in alignment.circular(methods)]
    return circular_note(alignment.reference.title, titles)


def alignment_bars(
    alignment: Alignment,
    summary: Sequence[MethodAlignment],
    ceiling: Ceiling,
    wanted: Sequence[str] = (),
) -> Exhibit:
    """Return a bar chart of each method's Jaccard and F1, beside the baselines and the ceiling.

    It says why any of the `wanted` methods is not in `summary`.
    """
    methods = [*(method.method for method in summary), *wanted]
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
        {"title": f"Agreement with {alignment.reference.title}", "range": [0, 1], "showgrid": True},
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
        f"{describe_circular(alignment, methods)}"
    ).strip()
    table = alignment_table(summary, ceiling)
    exhibit = Exhibit("Jaccard and F1 by method", caption, figure, table)
    return with_alignment_provenance(exhibit, alignment, methods)


def ceiling_table(alignment: Alignment, ceiling: Ceiling) -> Exhibit:
    """A table of the agreement between annotators."""
    exhibit = Exhibit(
        "Agreement between annotators",
        "Each annotator is scored against the others as a method would be. No method should be "
        "expected to do much better. Alpha is 0 by chance and 1 at full agreement.",
        table=ResultTable(
            ["Answers", "Jaccard", "F1", "Krippendorff's alpha"],
            [[ceiling.alpha.n, ceiling.jaccard, ceiling.f1, ceiling.alpha]],
        ),
    )
    return with_alignment_provenance(exhibit, alignment)


def _in_every_group(alignment: Alignment) -> Alignment:
    """Return it without the filters on polarity and quality, as the paper's tables show each."""
    return Alignment(alignment.explainer, replace(alignment.options, polarity=None, quality=None))


def shares_table(alignment: Alignment) -> Exhibit:
    """Table 1 of Zeng et al.: the share of answers with marks, by polarity and quality."""
    shares = annotation_shares(alignment)
    exhibit = Exhibit(
        "Table 1: answers with marks",
        "The share of pairs that have such a span. "
        "Low quality is a score at or under the middle of the scale.",
        table=ResultTable(
            ["Spans", "Low quality", "High quality", "All"],
            [[(p or "any").capitalize(), *(shares[p, q] for q in QUALITIES)] for p in POLARITIES],
        ),
    )
    return with_alignment_provenance(exhibit, _in_every_group(alignment))


def groups_table(alignment: Alignment, method: str) -> Exhibit:
    """Table 2 of Zeng et al.: one method's Jaccard for RANDOM, ALL, G1 and G2."""
    cells = alignment_by_group(alignment, method)
    tested = {key: Tested(cell.jaccard, cell.p) for key, cell in cells.items()}
    rows: list[list[Cell]] = [
        [
            (quality or "all").capitalize(),
            (polarity or "all").capitalize(),
            cells[quality, polarity, "ALL"].jaccard.n,
            *(tested[quality, polarity, group] for group in GROUPS),
        ]
        for quality in QUALITIES
        for polarity in POLARITIES
    ]
    exhibit = Exhibit(
        f"Table 2: Jaccard of {METHODS[method].title} by group",
        "In G1 grader and annotator are both right or both wrong; G2 is the rest. "
        "Stars are t-tests "
        "against RANDOM, paired for ALL: * p < 0.01, ** p < 0.001. "
        "They treat pairs as independent; "
        "the intervals do not.",
        table=ResultTable(["Quality", "Spans", "Pairs", *GROUPS], rows),
    )
    return with_alignment_provenance(exhibit, _in_every_group(alignment), [method])


def faithfulness_chart(
    alignment: Alignment,
    summary: Sequence[MethodAlignment],
    faithfulness: Sequence[MethodFaithfulness],
) -> Exhibit:
    """A scatter plot of each method's comprehensiveness against its Jaccard."""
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
