"""The sections of the Audit page."""

from functools import lru_cache

import streamlit as st

from sag_core.audit.auditing import audit_calls
from sag_core.audit.findings import Audit
from sag_core.audit.stored import load_audit
from sag_core.audit.verdict import Status
from sag_core.jobs.auditing import AuditRequest, ensure_auditing, find_auditing
from sag_core.results.audit import AuditResults, examples_of
from sag_core.store.results.runs import Run
from sag_core.training.grading import why_not_callable
from sag_core.ui.audit.counterfactuals import show_found
from sag_core.ui.audit.examples import show_examples
from sag_core.ui.common import frame, jobs, session
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.exhibits import table_menu
from sag_core.ui.common.markdown import escape_markdown

_ICONS: dict[Status, str] = {
    "pass": ":green[:material/check_circle:]",
    "fail": ":orange[:material/warning:]",
    "unknown": ":gray[:material/help:]",
}
_INTRODUCTION = (
    "An audit has the grader score edits of its own test answers: shuffled, negated, padded, "
    "misspelt and more. It also looks for words that drive the score but are not in the rubric."
)


@lru_cache(maxsize=16)
def _audit_calls(run: Run, question_id: str | None, last_audited: float | None) -> int:
    """Return the next audit's calls. They depend on what the last one scored, hence its time."""
    return audit_calls(run, question_id)


def choose_question(run: Run) -> str | None:
    """Show the choice of one question, where the run has several. None is all of them."""
    if len(run.record.questions) == 1:
        return None
    return st.selectbox(
        "Question",
        list(run.record.questions),
        index=None,
        placeholder="All questions",
        key=f"audited question {run.id}",
        persist_state="session",
        label_visibility="collapsed",
        width=320,
    )


def wait_for_audit(run: Run, question_id: str | None) -> Audit | None:
    """Return the stored audit. With none, show the button that starts its job, or that job."""
    request = AuditRequest(run.id, question_id)
    job, audit = find_auditing(run, request), load_audit(run, question_id)
    if job:
        jobs.show_job(run.dataset, job)
    elif not audit:
        st.markdown(_INTRODUCTION)
        if reason := why_not_callable(run):
            st.caption(escape_markdown(f"{reason} Only screening and length can be checked here."))
        _offer_audit(run, request, "Audit this run")
    return audit


def _offer_audit(run: Run, request: AuditRequest, label: str, last: Audit | None = None) -> None:
    last_audited = last.created if last else None
    key = str(session.key_for(request, run.dataset.revision, label, last_audited))
    if calls := _audit_calls(run, request.question_id, last_audited):
        is_wanted = confirm_calls(run, calls, key)
    else:
        is_wanted = st.button(label, key=f"audit {key}", icon=":material/policy:", type="primary")
    if is_wanted:
        ensure_auditing(run, request, calls)
        st.rerun()


def show_verdict(results: AuditResults) -> None:
    """Show the verdict, and offer a new audit if this one is incomplete or out of date."""
    run, audit, is_outdated = results.run, results.audit, results.is_outdated
    with st.card("Verdict", border=True):
        for statement in results.statements:
            with st.container(horizontal=True, gap="xsmall", wrap=False):
                st.markdown(_ICONS[statement.status], width=20)
                st.markdown(escape_markdown(statement.text), width="stretch")
        st.caption(f"In brackets: 95% intervals. {results.describe_age()}")
        request = AuditRequest(run.id, audit.question_id)
        loses_findings = why_not_callable(run) and not audit.uncallable
        if loses_findings or find_auditing(run, request):
            return
        if audit.no_scores and not is_outdated:
            st.caption("Another try asks the grader only about the texts that got no score.")
            _offer_audit(run, request, "Try those again", audit)
        elif is_outdated or audit.hid_failures:
            _offer_audit(run, request, "Audit again", audit)


def show_findings(results: AuditResults) -> None:
    """Show each part's chart or table, with its examples."""
    run, audit = results.run, results.audit
    cards, examples = Cards(results), examples_of(audit)

    def show_part(name: str) -> None:
        if card := cards.show(name):
            with card:
                show_examples(run, examples.get(name, {}), name)

    show_part("attacks")
    left, right = st.columns(2)
    with left:
        show_part("harmless")
        show_part("length")
    with right:
        show_part("shortcuts")
    if (exhibit := cards.exhibit("counterfactuals")) and exhibit.table:
        card = st.card(exhibit.title, border=True)
        with card.header_extras:
            table_menu(exhibit.table, exhibit.title, "counterfactuals")
        with card:
            for found in audit.counterfactuals:
                show_found(run, found, "audit")
            st.caption(f"{exhibit.caption} Compare finds them for any test answer.")
    elif not audit.uncallable:
        frame.link("compare", "Find an answer's counterfactuals in Compare")
    cards.show_rest(besides=["verdict", "examples"])
