"""One self-contained HTML file with a run's charts, settings and versions."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment
from plotly.offline import get_plotlyjs

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.annotator_agreement import human_ceiling
from sag_core.analysis.faithfulness import Faithfulness
from sag_core.analysis.held_out import explained_held_out
from sag_core.analysis.items import evaluate_items
from sag_core.analysis.quality import confidence_bins, overall_quality
from sag_core.analysis.review_gain import checking_curve
from sag_core.analysis.scores import confusion_matrix, evaluate
from sag_core.explain.methods import ATTENTION_HEADS, METHODS, fits
from sag_core.store.results.runs import Run, load_unscored
from sag_core.views import alignment as aligned
from sag_core.views import diagnostics, quality, scores
from sag_core.views.alignment_provenance import describe_filters
from sag_core.views.attaching import unscored_table
from sag_core.views.audit_report import audit_section
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.markup import stylesheet
from sag_core.views.provenance import Provenance, recipe_provenance, run_provenance
from sag_core.views.quotes import quotation_exhibits
from sag_core.views.settings import settings_tables
from sag_core.views.tables import ResultTable
from sag_core.views.writing_systems import han_glyph_style, with_isolated_quotations

SVG_EXPORT = {
    "displaylogo": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg"},
}
"""Plotly's configuration: a button on every chart that saves it as SVG."""


def _score_exhibits(run: Run, alignment: Alignment, provenance: Provenance) -> list[Exhibit]:
    report = evaluate(run)
    exhibits = [
        scores.score_summary(report),
        scores.qwk_by_question(report.questions),
        scores.confusion_chart(*confusion_matrix(run)),
        quality.quality_table(overall_quality(run)),
    ]
    if bins := confidence_bins(run):
        exhibits += [quality.calibration_chart(bins), quality.checking_chart(checking_curve(run))]
    if items := evaluate_items(alignment.explainer):
        exhibits.append(scores.item_table(items, alignment.explainer.reference().title))
    if unscored := load_unscored(run):
        exhibits.append(unscored_table(unscored))
    on_words = run_provenance(run, held_out=explained_held_out(alignment.explainer))
    return [
        *(with_provenance(exhibit, provenance) for exhibit in exhibits),
        *(with_provenance(quoted, on_words) for quoted in quotation_exhibits(alignment.explainer)),
    ]


def _alignment_exhibits(run: Run, alignment: Alignment, methods: Sequence[str]) -> list[Exhibit]:
    if not alignment.pairs:
        return [Exhibit("No alignment figures", f"They are undefined: {alignment.why_empty()}.")]
    # A method joins the charts only when it is done, so that all bars are over the same answers.
    wanted, methods = methods, alignment.computed(methods)
    summary, ceiling = alignment.summary(methods), human_ceiling(alignment)
    exhibits = [aligned.alignment_bars(alignment, summary, ceiling, wanted)]
    if ceiling.alpha.n:
        exhibits.append(aligned.ceiling_table(alignment, ceiling))
    exhibits.append(aligned.shares_table(alignment))
    for method in alignment.measurable(methods):
        exhibits += [
            aligned.groups_table(alignment, method),
            diagnostics.answers_chart(alignment, method),
            diagnostics.disputed_chart(alignment, method),
        ]
    exhibits += [diagnostics.k_regression(alignment), diagnostics.k_curve(alignment, wanted)]
    explainer = alignment.explainer
    if fits(ATTENTION_HEADS, run) and not explainer.missing(ATTENTION_HEADS.name, alignment.cases):
        exhibits.append(diagnostics.heads_chart(alignment))
    faithfulness = Faithfulness(explainer, alignment.cases, methods)
    if faithfulness.has_figures():
        exhibits.append(aligned.faithfulness_chart(alignment, summary, faithfulness.summary()))
    return exhibits


def report_html(run: Run, alignment: Alignment, methods: Sequence[str]) -> str:
    """The report as one HTML page, from stored results only.

    Heads and faithfulness are in it if they have been computed.
    """
    filters = describe_filters(alignment.options)
    matchers = ", ".join(dict.fromkeys(alignment.matchers(methods).values()))
    provenance = run_provenance(run)
    sections = {
        "Scores": _score_exhibits(run, alignment, provenance),
        f"Alignment with {alignment.reference.title}": _alignment_exhibits(run, alignment, methods),
        # An audit is stored, and seeds are matched by their true scores at training.
        "Audit": audit_section(replace(run, uses_current_scores=False)),
        "How this was made": [
            *settings_tables(run),
            Exhibit(
                "Methods",
                f"Filters on the alignment figures: {filters or 'none'}. The scores have none."
                + (f" The cues are found by this matcher: {matchers}." if matchers else ""),
                table=ResultTable(
                    ["Method", "What it is"],
                    [[METHODS[m].title, METHODS[m].help] for m in methods],
                ),
            ),
        ],
    }

    def chart_html(exhibit: Exhibit) -> str:
        assert exhibit.figure
        exhibit.figure.update_layout(template="plotly_white")
        return str(
            exhibit.figure.to_html(full_html=False, include_plotlyjs=False, config=SVG_EXPORT)
        )

    languages = [question.language for question in run.record.questions.values()]
    template = files("sag_core.views").joinpath("report.html").read_text("utf-8")
    return (
        Environment(autoescape=True)
        .from_string(template)
        .render(
            run=run,
            trained=datetime.fromtimestamp(run.created, UTC).strftime("%Y-%m-%d %H:%M UTC"),
            provenance=provenance,
            sections={
                heading: [with_provenance(exhibit, recipe_provenance(run)) for exhibit in exhibits]
                for heading, exhibits in sections.items()
            },
            chart_html=chart_html,
            with_isolated_quotations=with_isolated_quotations,
            stylesheet=stylesheet() + han_glyph_style("body", languages),
            plotly=get_plotlyjs(),
        )
    )
