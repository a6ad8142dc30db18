"""The offer to retry a run's failed calls, on the pages that show the run."""

from sag_core.jobs.retrying import ensure_retrying, find_retrying
from sag_core.records import NoScoreCount
from sag_core.store.results.runs import Run
from sag_core.training.retrying import retriable_answers
from sag_core.ui.common import session
from sag_core.ui.common.cache import cached_for_run
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.jobs import show_job
from sag_core.wording import plural


def offer_retry(run: Run) -> None:
    """Show a button that asks again for the test answers without a score, or the job that does."""
    if not (unscored := cached_for_run(retriable_answers, run)):
        return
    failed = NoScoreCount.among(one.prediction for one in unscored)
    why = f"{plural(failed.count, 'test answer')} got no score. {failed.reason}"
    label = f"Retry {plural(failed.count, 'call')}"
    if find_retrying(run) or confirm_calls(run, failed.count, "retry", why=why, label=label):
        with session.showing_errors():
            show_job(run.dataset, ensure_retrying(run, failed.count), place="retry")
