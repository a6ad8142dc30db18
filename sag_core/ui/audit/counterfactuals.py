"""Counterfactuals: a few on the Audit page, and any test answer's on Compare."""

import streamlit as st

from sag_core.audit.counterfactuals import are_renewable, counterfactual_calls
from sag_core.audit.findings import Counterfactuals
from sag_core.audit.stored import load_counterfactuals
from sag_core.explain.explanation import Case
from sag_core.jobs.auditing import AuditRequest, ensure_auditing, find_auditing
from sag_core.store.results.runs import Run
from sag_core.training.grading import why_not_callable
from sag_core.ui.audit.examples import show_example
from sag_core.ui.common import jobs, session
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.markdown import escape_markdown

_LABEL = "What would change the score?"


def show_found(run: Run, found: Counterfactuals, place: str) -> None:
    """Show an answer's deletion and addition, or why there is none."""
    for verb, edit in (("Deleting", found.deletion), ("Adding", found.addition)):
        if isinstance(edit, str):
            st.caption(f"{verb}: {escape_markdown(edit)}")
        else:
            show_example(run, f"{verb} “{edit.words}”", edit.example, place)
    if found.no_scores and not all(isinstance(e, str) for e in (found.deletion, found.addition)):
        st.caption(escape_markdown(f"The search is incomplete. {found.no_scores.describe('edit')}"))


def show_counterfactuals(run: Run | None, case: Case) -> None:
    """Show a closed section on Compare. Opening it starts the search, unless that is stored."""
    if not run or not case.graded:
        return
    section = st.expander(_LABEL, type="compact", key="counterfactuals", on_change="rerun")
    if not section.open:
        return
    request = AuditRequest(run.id, *case.answer.key)
    job, found = find_auditing(run, request), load_counterfactuals(run, case.answer.key)
    reason = why_not_callable(run)
    is_shown = found and not are_renewable(run, found)
    with section:
        if found and is_shown:
            show_found(run, found, "compare")
            if found.is_complete:
                return
        if reason:
            st.caption(escape_markdown(reason))
            return
        calls = counterfactual_calls(case) if run.record.call_cost else 0
        key = str(session.key_for(request))
        # A free search starts unasked only once, or a lasting failure would restart it for ever.
        if job or (
            st.button("Search again", key=f"search again {key}")
            if is_shown and not calls
            else confirm_calls(run, calls, key)
        ):
            jobs.show_job(run.dataset, job or ensure_auditing(run, request, calls))
