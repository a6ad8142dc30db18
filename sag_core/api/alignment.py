"""Preparing a run's alignment, for `Run.alignment_results` and `Run.report`."""

from collections.abc import Sequence

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.available_methods import has_cues, named_or_default_methods
from sag_core.analysis.faithfulness import Faithfulness
from sag_core.analysis.method_versions import describe_outdated
from sag_core.api.arguments import check_choice
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.weights import with_weights
from sag_core.explain.explainer import Explainer
from sag_core.explain.gold import GOLD_TITLES
from sag_core.results.alignment import AlignmentResults


def aligned(
    explainer: Explainer, options: AlignOptions, named: Sequence[str], faithfulness: bool
) -> AlignmentResults:
    """Return the results on the `named` methods, or on the usual ones, with their weights stored.

    With `faithfulness`, the word deletion test is done too. Notes say what the figures lack.
    """
    check_choice("reference", options.gold, GOLD_TITLES)
    methods = named_or_default_methods(explainer, named, options.gold)
    explainer.test_cases(options.question_ids)  # refuses a question that the run lacks
    alignment = Alignment(explainer, options)
    results = AlignmentResults(alignment, methods, bool(named), faithfulness)
    if not alignment.all_pairs and options.gold != "rubric":
        hint = f" With {option_text('reference', 'rubric')}, the rubric's cues stand in."
        print_notes(f"{alignment.why_empty().capitalize()}.{hint if has_cues(explainer) else ''}")
    print_notes(*filter(None, [results.describe_circular()]))
    if faithfulness and named:  # first, so that its calls and the weights' are allowed together
        _test(Faithfulness(explainer, alignment.cases, methods))
    with_weights(results)
    if faithfulness and not named:
        _test(results.faithfulness)
    if note := describe_outdated(explainer, results.computed_methods):
        print_notes(f"{note} {option_text('recompute')} computes them again.")
    return results


def _test(faithfulness: Faithfulness) -> None:
    if not faithfulness.is_computed():
        with progress_bar() as progress:
            faithfulness.compute(progress)
