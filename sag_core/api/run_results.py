"""The `Results` of the pages about runs: Scores, Alignment, Train and Two runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from sag_core.analysis import quality, scores, versus
from sag_core.analysis.alignment import Alignment
from sag_core.analysis.annotator_agreement import human_ceiling
from sag_core.analysis.faithfulness import Faithfulness
from sag_core.analysis.held_out import explained_held_out
from sag_core.analysis.items import evaluate_items, justified_cases
from sag_core.analysis.json_output import alignment_record
from sag_core.analysis.method_versions import describe_outdated
from sag_core.analysis.quotes import quotation_shares
from sag_core.analysis.review_gain import checking_curve
from sag_core.analysis.run_changes import changed_test_scores
from sag_core.analysis.zeng import group_of
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.errors import NoScoreError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import ATTENTION_HEADS, METHODS, fits
from sag_core.metrics.significance import unpaired_t_test
from sag_core.store.results.runs import Run, load_unscored
from sag_core.training.attaching import load_problems
from sag_core.training.grading import why_not_callable
from sag_core.views import alignment as alignment_views
from sag_core.views import diagnostics
from sag_core.views import quality as quality_views
from sag_core.views import scores as score_views
from sag_core.views.alignment_provenance import alignment_provenance, with_alignment_provenance
from sag_core.views.attaching import problems_table, unscored_table
from sag_core.views.differences import versus_provenance, what_differs, with_alignments
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import changed_scores_note, recipe_provenance, run_provenance
from sag_core.views.quotes import origins_table
from sag_core.views.settings import settings_tables
from sag_core.views.tables import ResultTable


def for_figures(run: Run, current_scores: bool) -> Run:
    """Return the handle that reads the true scores asked for, and tell the user if they differ."""
    if not current_scores and (count := len(changed_test_scores(run))):
        print_notes(
            f"“{run.name}”: {changed_scores_note(count)} These figures use the earlier scores. "
            f"{option_text('current_scores')} gives them on today's."
        )
    return replace(run, uses_current_scores=current_scores)


def compute_justifications(explainer: Explainer) -> bool:
    """Store the justifications that item figures need, and return whether any are needed.

    An expensive grader is not called for them.
    """
    cases = justified_cases(explainer)
    if cases and not explainer.calls(["justification"], cases):
        with progress_bar() as progress:
            explainer.compute("justification", cases, progress)
    return bool(cases)


def compute_weights(alignment: Alignment, methods: Sequence[str]) -> None:
    """Store these methods' word weights for the alignment's answers."""
    alignment.explainer.require_calls(methods, alignment.cases)
    with progress_bar() as progress:
        alignment.compute(methods, progress)


def tell_of_outdated(explainer: Explainer, methods: Sequence[str]) -> None:
    """Tell the user if any of the methods' weights are from an earlier release."""
    if note := describe_outdated(explainer, methods):
        print_notes(f"{note} {option_text('recompute')} computes them again.")


def compute_faithfulness(alignment: Alignment, methods: Sequence[str]) -> Faithfulness:
    """The word deletion tests of these methods, with whatever they lacked stored."""
    tests = Faithfulness(alignment.explainer, alignment.cases, methods)
    if not tests.is_computed():
        with progress_bar() as progress:
            tests.compute(progress)
    return tests


def computable(alignment: Alignment, methods: Sequence[str]) -> list[str]:
    """Compute the methods' weights, and return those that have all. The user is told of others."""
    if not alignment.explainer.run:
        return list(methods)
    if not (reason := why_not_callable(alignment.explainer.run)):
        for method in methods:
            try:
                compute_weights(alignment, [method])
            except NoScoreError as error:
                reason = str(error)
    computed = alignment.computed(methods)
    if missing := [method for method in methods if method not in computed]:
        print_notes(f"Left out, as not computed yet: {', '.join(missing)}. {reason}")
    return computed


def score_results(run: Run, group: str | None, include_zero: bool) -> Results:
    """What the Scores page shows, and how the run was trained."""
    explainer = Explainer(run.dataset, run)
    is_justified = compute_justifications(explainer)
    report, items = scores.evaluate(run), evaluate_items(explainer, include_zero=include_zero)
    groups = quality.quality_by_group(run, group) if group else {}
    checking = checking_curve(run)
    makers: dict[str, Callable[[], Exhibit]] = {
        "questions": partial(score_views.qwk_by_question, report.questions),
        "overall": partial(score_views.score_summary, report),
        "measures": lambda: quality_views.quality_table(quality.overall_quality(run)),
    }
    if unseen := quality.seen_and_unseen(run):
        makers["unseen"] = partial(quality_views.unseen_table, unseen)
    if group:
        makers["groups"] = partial(quality_views.group_table, group, groups)
    if checking:
        makers["checking"] = partial(quality_views.checking_chart, checking)
    if items:
        makers["items"] = partial(score_views.item_table, items, explainer.reference().title)
    if quoted := quotation_shares(explainer):
        on_words = run_provenance(run, held_out=explained_held_out(explainer))
        makers["quotations"] = partial(with_provenance, origins_table(quoted), on_words)
    first, *others = makers.values()
    makers["confusion"] = lambda: score_views.confusion_chart(*scores.confusion_matrix(run))
    if bins := quality.confidence_bins(run):
        makers["calibration"] = partial(quality_views.calibration_chart, bins)
    if unscored := load_unscored(run):
        makers["unscored"] = partial(unscored_table, unscored)
    if problems := load_problems(run):
        makers["problems"] = partial(problems_table, problems)
    return Results(
        makers | _training_makers(run),
        lambda: [replace(first(), caption=""), *(make() for make in others)],
        lambda: {
            "run": run.name,
            **quality.evaluation_record(run, report),
            "groups": [{"group": name, **figures.as_json()} for name, figures in groups.items()],
            "checking": [point.as_json() for point in checking],
            "items": [item.as_json() for item in items],
            "justification_source": explainer.reference().kind if is_justified else None,
            **({"quotations": quoted.as_json()} if quoted else {}),
        },
        run_provenance(run),
    )


def _training_makers(run: Run) -> dict[str, Callable[[], Exhibit]]:
    makers = {
        "settings": lambda: settings_tables(run)[0],
        "models": lambda: settings_tables(run)[1],
    }
    epochs = [
        replace(epoch, series=", ".join(filter(None, [model.label, epoch.series])))
        for model in run.record.models
        for epoch in model.curve
    ]
    if epochs:
        makers["dev-curve"] = lambda: with_provenance(
            score_views.dev_curve(epochs), recipe_provenance(run, answers="the dev answers")
        )
    return makers


def alignment_results(
    alignment: Alignment, wanted: Sequence[str], faithfulness: bool, *, are_named: bool = True
) -> Results:
    """Return what the Alignment page shows. The weights of the `wanted` methods are computed first.

    Unless the user named them, those that cannot be computed are left out, and the results say so.
    """
    run, methods = alignment.explainer.run, wanted if are_named else computable(alignment, wanted)
    print_notes(*filter(None, [alignment_views.describe_circular(alignment, wanted)]))
    tested = compute_faithfulness(alignment, methods).summary() if faithfulness else []
    compute_weights(alignment, methods)
    tell_of_outdated(alignment.explainer, methods)
    summary, ceiling = alignment.summary(methods), human_ceiling(alignment)

    def heads() -> Exhibit:
        compute_weights(alignment, [ATTENTION_HEADS.name])
        return diagnostics.heads_chart(alignment)

    makers: dict[str, Callable[[], Exhibit]] = {
        "methods": partial(alignment_views.alignment_bars, alignment, summary, ceiling, wanted),
        "annotators": partial(alignment_views.ceiling_table, alignment, ceiling),
        "table-1": partial(alignment_views.shares_table, alignment),
    }
    for_each_method = {
        "table-2": _table_2,
        "g1-g2": _g1_against_g2,
        "answers": diagnostics.answers_chart,
        "disputed-words": diagnostics.disputed_chart,
    }
    for name, make in for_each_method.items():
        for method in alignment.comparable(methods):
            makers[f"{name}:{method}"] = partial(make, alignment, method)
    makers["k-regression"] = partial(diagnostics.k_regression, alignment)
    makers["k-curve"] = partial(diagnostics.k_curve, alignment, methods)
    if fits(ATTENTION_HEADS, run):
        makers["heads"] = heads
    if tested:
        makers["faithfulness"] = partial(
            alignment_views.faithfulness_chart, alignment, summary, tested
        )

    def main() -> list[Exhibit]:
        against = alignment.reference.title
        if run:
            shown = [replace(makers["methods"](), title=f"Agreement with {against}")]
            shown += [makers["faithfulness"]()] if tested else []
        else:
            table = alignment_views.alignment_table(summary, ceiling)
            shown = [
                makers["annotators"](),
                Exhibit(f"Baselines against {against}", "", table=table),
            ]
        return [replace(exhibit, caption="") for exhibit in shown]

    named = {"run": run.name} if run else {}
    return Results(
        makers,
        main,
        lambda: {**named, **alignment_record(alignment, summary, ceiling, tested, wanted)},
        alignment_provenance(alignment, wanted),
    )


def _table_2(alignment: Alignment, method: str) -> Exhibit:
    # The table has every polarity and quality, so it needs answers that those filters leave out.
    unfiltered = replace(alignment.options, polarity=None, quality=None)
    compute_weights(Alignment(alignment.explainer, unfiltered), [method])
    return alignment_views.groups_table(alignment, method)


def _g1_against_g2(alignment: Alignment, method: str) -> Exhibit:
    every = alignment.scores(method)
    groups = [[score for score in every if group_of(score) == name] for name in ("G1", "G2")]
    first, second = (alignment.mean(group) for group in groups)
    if not first.n:
        first = first.undefined("no such pairs have annotators' and a grader's scores")
    if not second.n:
        second = second.undefined("no such pairs have annotators' and a grader's scores")
    p = unpaired_t_test([s.jaccard for s in groups[0]], [s.jaccard for s in groups[1]])
    exhibit = Exhibit(
        f"Jaccard of {METHODS[method].title}: G1 against G2",
        "In G1 grader and annotator are both right or both wrong; G2 is the rest. "
        "p is from an unpaired t-test, which treats pairs as independent.",
        table=ResultTable(["G1", "G2", "p"], [[first, second, p]]),
    )
    return with_alignment_provenance(exhibit, alignment, [method])


def versus_results(first: Run, second: Run, matcher: str | None) -> Results:
    """What the Two runs page shows."""
    contrasts, wanted = versus.contrast_scores(first, second), versus.common_methods(first, second)
    ours, theirs = versus.matched_alignments(
        Explainer(first.dataset, first, matcher=matcher),
        Explainer(second.dataset, second, matcher=matcher),
        wanted,
    )
    methods = computable(theirs, computable(ours, wanted))
    contrasts += versus.contrast_alignment(ours, theirs, methods)
    on_scores = versus_provenance(first, second)
    confusions = cache(lambda: versus.common_confusions(first, second))

    def confusion(side: int, run: Run) -> Exhibit:
        levels, matrices = confusions()
        chart = score_views.confusion_chart(levels, matrices[side], title=run.name)
        return with_provenance(chart, on_scores)

    caveats = versus.caveats(first, second)
    differences = partial(score_views.contrast_chart, first.name, second.name, contrasts, caveats)
    return Results(
        {
            "differences": differences,
            "what-differs": partial(what_differs, first, second),
            "confusion:first": partial(confusion, 0, first),
            "confusion:second": partial(confusion, 1, second),
        },
        lambda: [replace(differences(), caption=" ".join(caveats)), what_differs(first, second)],
        lambda: {
            "first": first.name,
            "second": second.name,
            "reference": ours.reference.kind,
            "caveats": caveats,
            "contrasts": [contrast.as_json() for contrast in contrasts],
        },
        with_alignments(on_scores, (ours, theirs), wanted),
    )
