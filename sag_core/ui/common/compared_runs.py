"""The runs that the Graders page holds against each other, which Compare shows too."""

from collections.abc import Sequence
from functools import lru_cache

from sag_core.analysis.common_answers import by_grader, load_common_answers
from sag_core.analysis.leaderboard import Averaging, Leaderboard
from sag_core.results.leaderboard import LeaderboardResults
from sag_core.store.results.runs import Run
from sag_core.ui.common import choices

_common_answers = lru_cache(maxsize=4)(load_common_answers)


def chosen_graders(runs: Sequence[Run]) -> list[str]:
    """Return the names of the graders that the user has chosen among these runs; none for all."""
    graders = by_grader(runs)
    return [name for name in dict.fromkeys(choices.chosen_list("runs")) if name in graders]


def compared_runs(runs: Sequence[Run]) -> list[Run]:
    """Return the runs of the chosen graders, the oldest first."""
    graders = by_grader(runs)
    chosen = chosen_graders(runs) or graders
    return [run for name, repeats in graders.items() if name in chosen for run in repeats]


def leaderboard_of(runs: Sequence[Run], by: Averaging = "pooled") -> LeaderboardResults:
    """Return the cached results on these runs. Any that share no answer are left out."""
    return _leaderboard(tuple(run.shareable for run in runs), by)


@lru_cache(maxsize=4)
def _leaderboard(runs: tuple[Run, ...], by: Averaging) -> LeaderboardResults:
    return LeaderboardResults(Leaderboard(_common_answers(runs, may_leave_out=True), by))
