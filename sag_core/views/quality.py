"""Exhibits of every measure of a run's scores, its confidence, and what checking gains."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from sag_core.analysis.quality import ConfidenceBin, Quality
from sag_core.analysis.review_gain import Checked
from sag_core.views.exhibit import BLUE, GREY, Exhibit, chart, hover, series_style, whiskers
from sag_core.views.tables import ResultTable

_MEASURES = {
    "qwk": "QWK",
    "exact": "Exact",
    "adjacent": "Adjacent",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "pearson": "Pearson r",
    "smd": "SMD",
    "prmse": "PRMSE",
    "calibration_error": "Calibration error",
}
_NOTABLE_SMD = 0.1
_AS_SHARE = {"tickformat": ".0%", "range": [-0.03, 1.03]}


def _table(first: str, rows: Mapping[str, Quality]) -> ResultTable:
    return ResultTable(
        [first, "Answers", *_MEASURES.values()],
        [
            [name, quality.exact.n, *(getattr(quality, measure) for measure in _MEASURES)]
            for name, quality in rows.items()
            if quality.exact.n
        ],
    )


def quality_table(by_scorer: Mapping[str, Quality]) -> Exhibit:
    """A table of every measure, with a row for the grader and for each of its baselines."""
    return Exhibit(
        "Every measure",
        "Against the first rater, pooled. Adjacent is within one level. Macro F1 counts every "
        "score alike, and weighted F1 by its answers. An SMD above 0 is generous, in standard "
        "deviations. PRMSE allows for the raters' own disagreement.",
        table=_table("Scores by", by_scorer),
    )


def unseen_table(seen_and_unseen: Mapping[str, Quality]) -> Exhibit:
    """A table of every measure, with the questions that a shared grader never saw set apart."""
    return Exhibit(
        "Seen and unseen questions",
        "The grader trained on no answer to an unseen question, so that row is what to expect on "
        "a new one. The overall figures include both rows.",
        table=_table(
            "Questions", {n.capitalize(): figures for n, figures in seen_and_unseen.items()}
        ),
    )


def group_table(column: str, by_group: Mapping[str, Quality]) -> Exhibit:
    """A table of every measure by group, whose caption names the groups to look into."""
    notable = [
        name
        for name, figures in by_group.items()
        if figures.smd.low is not None
        and figures.smd.high is not None
        and figures.smd.low * figures.smd.high > 0
        and abs(figures.smd.value or 0) > _NOTABLE_SMD
    ]
    if notable:
        names = ", ".join(notable)
        verdict = (
            f"Look into {names}: the SMD is beyond {_NOTABLE_SMD} and its interval leaves out 0."
        )
    else:
        verdict = (
            f"No group's SMD is both beyond {_NOTABLE_SMD} and clear of 0; "
            "small groups can hide one."
        )
    return Exhibit(
        f"By {column}",
        f"A fair grader is no harsher on one group than people are. {verdict}",
        table=_table("Group", by_group),
    )


def calibration_chart(bins: Sequence[ConfidenceBin]) -> Exhibit:
    """A chart of how often scores are right, against the confidence that they were given with."""
    shares = [bin_.right for bin_ in bins]
    traces = [
        go.Scatter(
            name="Perfectly calibrated",
            x=[0, 1],
            y=[0, 1],
            mode="lines",
            line={"color": GREY, "dash": "dash"},
            hoverinfo="skip",
        ),
        go.Scatter(
            name="Grader",
            x=[bin_.confidence for bin_ in bins],
            y=[share.value for share in shares],
            error_y=whiskers(shares, BLUE),
            mode="markers",
            marker=series_style(0),
            **hover(shares),
        ),
    ]
    return Exhibit(
        "Can the confidence be trusted?",
        "On the line, a score given with 80% confidence is right 80% of the time. "
        "Whiskers are 95% intervals.",
        chart(
            traces,
            {"title": "Confidence", **_AS_SHARE},
            {"title": "Scores that were right", **_AS_SHARE},
        ),
        ResultTable(
            ["Confidence", "Answers", "Right"], [[b.confidence, b.right.n, b.right] for b in bins]
        ),
    )


def checking_chart(curve: Sequence[Checked]) -> Exhibit:
    """A chart of QWK against the share of answers that no person checks."""
    measure = curve[0].measure
    lines = {
        "You check the least certain": ([point.least_certain for point in curve], series_style(0)),
        "You check at random": (
            [point.at_random for point in curve],
            series_style(1) | {"color": GREY},
        ),
    }
    traces = [
        go.Scatter(
            name=name,
            x=[1 - point.share for point in curve],
            y=[estimate.value for estimate in estimates],
            error_y=whiskers(estimates, BLUE) if style["color"] == BLUE else None,
            mode="lines+markers",
            marker=style,
            **hover(estimates),
        )
        for name, (estimates, style) in lines.items()
    ]
    return Exhibit(
        "How many must I check?",
        f"{measure} of the final scores if you put right all that you check, on "
        f"{curve[0].at_random.n:,} test answers. "
        "Whiskers are 95% intervals.",
        chart(traces, {"title": "Graded automatically", **_AS_SHARE}, {"title": measure}),
        ResultTable(
            [
                "Checked",
                f"{measure}, least certain",
                f"{measure}, at random",
                "Exact, least certain",
            ],
            [[f"{p.share:.0%}", p.least_certain, p.at_random, p.exact] for p in curve],
        ),
    )
