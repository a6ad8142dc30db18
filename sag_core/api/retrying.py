"""Retrying a run's failed calls, with messages for the terminal or the notebook."""

import shlex

from sag_core.api.messages import print_notes, progress_bar
from sag_core.store.results.runs import Run
from sag_core.training.retrying import retriable_answers, retry_run
from sag_core.wording import plural


def retry_calls(run: Run) -> int:
    """Ask again for the run's test answers without a score, and return how many still have none."""
    with progress_bar() as progress:
        left = retry_run(run, progress)
    if left.total:
        print_notes(f"{plural(left.total - left.count, 'more test answer')} got a score.")
    print_notes(left.describe("retried answer") or "No failed call is left.")
    return left.count


def retry_advice(run: Run) -> list[str]:
    """Return a sentence on how to retry the run's failed calls; none if it has none."""
    if not (count := len(retriable_answers(run))):
        return []
    return [
        f"To ask again for the {plural(count, 'test answer')} without a score, use "
        f"`sag retry {shlex.quote(run.name)}`, or `run.retry()` in Python."
    ]
