"""Holding runs against each other, for `Dataset.versus`, `Run.versus` and the command."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from sag_core.analysis.common_answers import load_common_answers, runs_named
from sag_core.analysis.leaderboard import Averaging, Leaderboard
from sag_core.api.arguments import check_choice
from sag_core.api.results import Results
from sag_core.api.weights import with_weights
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.results.leaderboard import LeaderboardResults
from sag_core.results.versus import VersusResults
from sag_core.store.results.runs import Run
from sag_core.training.attaching import with_live_function


def versus(
    names: Sequence[str],
    known: Sequence[Run],
    *,
    by: Averaging,
    matcher: str | None,
    current_scores: bool,
) -> Results:
    """Return the leaderboard of the named runs among `known`, and for two their detail as well.

    With no names it is of all, but for any that share no answer with the rest.
    """
    check_choice("kind of QWK", by, get_args(Averaging))
    runs = [
        replace(with_live_function(run), uses_current_scores=current_scores)
        for run in (runs_named(names, known) if names else known)
    ]
    if not runs:
        raise SagError("The data set has no runs. Train or attach some graders first.")
    pair = None
    if names and len(runs) == 2:
        explainers = [Explainer(run.dataset, run, matcher=matcher) for run in runs]
        pair = with_weights(VersusResults(runs[0], runs[1], explainers))
    elif matcher:
        raise SagError("A matcher bears only on the alignment of two runs. Name just those two.")
    board = Leaderboard(load_common_answers(runs, may_leave_out=not names), by)
    graders = LeaderboardResults(board, pair)
    return Results(graders, pair) if pair else Results(graders)
