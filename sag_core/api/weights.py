"""Computing the word weights that results read, while the caller waits."""

from typing import TypeVar

from sag_core.api.messages import print_notes, progress_bar
from sag_core.errors import NoScoreError
from sag_core.results.result_set import ResultSet, Weights
from sag_core.training.grading import why_not_callable

Computed = TypeVar("Computed", bound=ResultSet)


def with_weights(results: Computed) -> Computed:
    """Compute the word weights that the whole set needs, and return it."""
    for weights in results.needed_weights():
        compute_weights(weights)
    return results


def compute_weights(weights: Weights) -> None:
    """Compute and store the weights that are missing.

    Optional ones never call an expensive grader. A note says which of them are left out.
    """
    explainer, cases, missing = weights.explainer, weights.cases, weights.missing_methods()
    if not (explainer.run and missing):
        return
    reason = ""
    if weights.are_optional:
        reason = why_not_callable(explainer.run)
        missing = [m for m in missing if not reason and not explainer.calls([m], cases)]
    explainer.require_calls(missing, cases)
    with progress_bar() as progress:
        for index, method in enumerate(missing):
            try:
                explainer.compute(method, cases, progress.nth(index, len(missing)))
            except NoScoreError as error:
                if not weights.are_optional:
                    raise
                reason = str(error)
    if weights.are_optional and (left_out := weights.missing_methods()):
        print_notes(f"Left out, as not computed yet: {', '.join(left_out)}. {reason}".strip())
