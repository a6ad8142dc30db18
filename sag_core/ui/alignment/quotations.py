"""The figures on a grader's quotations, which the Scores page shows."""

import streamlit as st

from sag_core.analysis.held_out import held_out_cases
from sag_core.analysis.quote_deletion import QuoteDeletion, can_be_tested
from sag_core.jobs.requests import ExplainRequest, ensure_explaining, find_explaining
from sag_core.results.quotations import QuotationResults
from sag_core.ui.common import frame, jobs
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.cards import Cards
from sag_core.wording import plural


def _deletion(results: QuotationResults) -> QuoteDeletion:
    return results.deletion


def show_quotations(results: QuotationResults) -> None:
    """Show where the quotations are from, and the deletion test. Nothing if there can be none."""
    cards = Cards(results, results.explainer.dataset, results.explainer.run, results.question_ids)
    if not cards.show("origins"):
        return
    run = frame.current().run
    if not can_be_tested(run):
        st.caption("This grader cannot be called here, so its quotations get no deletion test.")
        cards.show_rest(besides=["deletion"])
        return
    test = results.deletion = cards.figure(_deletion)  # choosing the words to delete is slow
    result, pending = test.result(), test.pending()
    cards.show("deletion", result)
    cards.show_rest()
    if not pending or not run.record.scores_new_text:
        return
    failed = result.left_out.get("the grader gave no score", 0)
    st.markdown(
        f"Does the score rest on what the grader quoted? This test grades "
        f"{plural(len(pending), 'answer')} again without those words, and without as many others."
        + (f" Last time, the grader gave no score for {failed:,} of them." if failed else "")
    )
    cases = held_out_cases(results.explainer, results.question_ids)
    request = ExplainRequest(run.id, (), tuple(c.answer.key for c in cases), quote_deletion=True)
    calls = test.calls()
    if find_explaining(run, request) or (
        confirm_calls(run, calls, "quotations") if calls else st.button("Test the quotations")
    ):
        jobs.show_job(run.dataset, ensure_explaining(run, request, calls), place="quotations")
