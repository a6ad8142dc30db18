"""One self-contained HTML file with every result on a run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.resources import files

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.stability import seed_stability
from sag_core.audit.stored import load_audit
from sag_core.explain.methods import METHODS
from sag_core.results.alignment import AlignmentResults
from sag_core.results.audit import AuditResults
from sag_core.results.result_set import ResultSet, Weights
from sag_core.results.scores import ScoreResults
from sag_core.results.stability import StabilityResults
from sag_core.results.training import TrainingResults
from sag_core.store.results.runs import Run
from sag_core.views.alignment_provenance import describe_filters
from sag_core.views.exhibit import SVG_EXPORT, Exhibit, with_provenance
from sag_core.views.markup import stylesheet
from sag_core.views.provenance import recipe_provenance
from sag_core.views.tables import ResultTable
from sag_core.views.writing_systems import han_glyph_style, with_isolated_quotations

Compute = Callable[[Weights], None]


def _exhibits(results: ResultSet, compute: Compute) -> list[Exhibit]:
    """Return every result of the set that has the word weights that it reads."""
    exhibits = []
    for name in results.names():
        if weights := results.weights_of(name):
            compute(weights)
        if not (weights and weights.missing_methods()):
            exhibits.append(results.exhibit(name))
    return exhibits


def _audit_exhibits(run: Run, compute: Compute) -> list[Exhibit]:
    """Return the stored audit of the whole run, or how to get one, and the run's stability."""
    # An audit is stored, and seeds are matched by their true scores at training.
    run = replace(run, uses_current_scores=False)
    stability = seed_stability(run)
    seeds = _exhibits(StabilityResults(stability), compute)
    seeds = seeds or [Exhibit("Stability", stability.verdict)]
    if audit := load_audit(run):
        return [*_exhibits(AuditResults(run, audit, stability), compute), *seeds]
    how = "Audit it on the Audit page or with `sag audit`, and make the report again."
    return [Exhibit("Not audited", f"This run has not been audited as a whole. {how}"), *seeds]


def _methods_table(alignment: Alignment, methods: Sequence[str]) -> Exhibit:
    filters = describe_filters(alignment.options)
    matchers = ", ".join(dict.fromkeys(alignment.matchers(methods).values()))
    rows = [[METHODS[method].title, METHODS[method].help] for method in methods]
    return Exhibit(
        "Methods",
        f"Filters on the alignment figures: {filters or 'none'}. The scores have none."
        + (f" The cues are found by this matcher: {matchers}." if matchers else ""),
        table=ResultTable(["Method", "What it is"], rows),
    )


def report_html(
    scores: ScoreResults, aligned: AlignmentResults, compute: Compute = lambda weights: None
) -> str:
    """Return a run's report as one HTML page.

    `compute` is given the word weights that a single result reads, such as those of each head.
    A result is left out if they are still missing then, so by default only what is stored is read.
    """
    run, alignment = scores.run, aligned.alignment
    undefined = Exhibit("No alignment figures", f"They are undefined: {alignment.why_empty()}.")
    sections = {
        "Scores": [*_exhibits(scores, compute), *_exhibits(scores.quotations, compute)],
        f"Alignment with {alignment.gold.title}": (
            _exhibits(aligned, compute) if alignment.pairs else [undefined]
        ),
        "Audit": _audit_exhibits(run, compute),
        "How this was made": [
            *_exhibits(TrainingResults(run), compute),
            _methods_table(alignment, aligned.methods),
        ],
    }

    def chart_html(exhibit: Exhibit) -> str:
        assert exhibit.figure
        exhibit.figure.update_layout(template="plotly_white")
        return str(
            exhibit.figure.to_html(full_html=False, include_plotlyjs=False, config=SVG_EXPORT)
        )

    # Imported here, as every command on a run would wait for them.
    from jinja2 import Environment
    from plotly.offline import get_plotlyjs

    languages = [question.language for question in run.record.questions.values()]
    template = files("sag_core.results").joinpath("report.html").read_text("utf-8")
    return (
        Environment(autoescape=True)
        .from_string(template)
        .render(
            run=run,
            trained=datetime.fromtimestamp(run.created, UTC).strftime("%Y-%m-%d %H:%M UTC"),
            provenance=scores.provenance,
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
