"""The notice that a run is out of date, with the switch to today's true scores."""

from dataclasses import replace
from functools import lru_cache

import streamlit as st

from sag_core.analysis.run_changes import changed_test_scores, changes_since
from sag_core.explain.explainer import Explainer
from sag_core.store.results.runs import Run
from sag_core.ui.common import forms, frame
from sag_core.ui.common.markdown import escape_markdown
from sag_core.views.provenance import about_runs, changed_scores_note, describe_changes
from sag_core.wording import first_few

_MOST_NOTES = 6


def choose_true_scores(*runs: Run) -> list[Run]:
    """Say what has changed since the runs were made, and return them on the chosen true scores.

    The choice holds for all runs of the data set, on every page.
    """
    notes, has_changed_scores = _changes(tuple(run.shareable for run in runs))
    if not (notes or has_changed_scores):
        return list(runs)
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        text = st.container(width="stretch")
        is_current = has_changed_scores and st.toggle(
            "Use today's scores", **forms.kept(f"current scores {runs[0].dataset.id}", False)
        )
    if has_changed_scores:
        which = "today's true scores" if is_current else "the true scores from before the change"
        notes = [*notes, f"This page uses {which}."]
    text.markdown(f":orange[:material/history:] {escape_markdown(' '.join(notes))}")
    return [replace(run, uses_current_scores=is_current) for run in runs]


def explainer_on_chosen_scores(context: frame.Context) -> Explainer:
    """Show `choose_true_scores` for the page's run, if it has one, and return its explainer."""
    run = context.chosen_run and choose_true_scores(context.chosen_run)[0]
    return frame.explainer_of(context.dataset, run)


@lru_cache(maxsize=32)
def _changes(runs: tuple[Run, ...]) -> tuple[list[str], bool]:
    """Return sentences on what has changed since the runs were made, and whether a score has."""
    found = {run.name: (_describe(run), bool(changes_since(run).scores)) for run in runs}
    notes = about_runs({name: sentences for name, (sentences, _) in found.items()})
    return first_few(notes, _MOST_NOTES), any(has_changed for _, has_changed in found.values())


def _describe(run: Run) -> list[str]:
    count = len(changed_test_scores(run))
    others = describe_changes(run, replace(changes_since(run), scores={}))
    return [changed_scores_note(count), *others] if count else others
