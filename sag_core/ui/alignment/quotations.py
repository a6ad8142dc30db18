"""The figures on a grader's quotations, which the Scores page shows."""

from collections.abc import Sequence

import streamlit as st

from sag_core.analysis.held_out import explained_held_out, held_out_cases
from sag_core.analysis.quote_deletion import QuoteDeletion
from sag_core.analysis.quotes import QuotationShares, quotation_shares
from sag_core.explain.explainer import Explainer
from sag_core.jobs.requests import ExplainRequest, ensure_explaining, find_explaining
from sag_core.store.results.runs import Run
from sag_core.ui.common import frame, jobs
from sag_core.ui.common.cache import cached_for_run
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.exhibits import show
from sag_core.views.exhibit import with_provenance
from sag_core.views.provenance import Provenance, run_provenance
from sag_core.views.quotes import deletion_table, origins_table
from sag_core.wording import plural


def show_quotations(explainer: Explainer, question_ids: Sequence[str] = ()) -> None:
    """Show where the quotations are from, and the deletion test. Nothing if there can be none."""
    if shares := cached_for_run(_shares, frame.current().run, tuple(question_ids)):
        assert explainer.run
        held_out = explained_held_out(explainer, question_ids)
        provenance = run_provenance(explainer.run, question_ids, held_out)
        show(with_provenance(origins_table(shares), provenance))
        _show_deletion(explainer, question_ids, provenance)


def _shares(run: Run, question_ids: Sequence[str]) -> QuotationShares | None:
    return quotation_shares(Explainer(run.dataset, run), question_ids)


def _show_deletion(
    explainer: Explainer, question_ids: Sequence[str], provenance: Provenance
) -> None:
    """Show the result of deleting what the grader quoted, and offer the test where it is due."""
    run, cases = frame.current().run, held_out_cases(explainer, question_ids)
    test = QuoteDeletion(run, cases)
    result, pending = test.result(), test.pending()
    if result.difference.n or (run.record.scores_new_text and not pending):
        untested = f"Not tested yet: {plural(len(pending), 'answer')}." if pending else ""
        show(with_provenance(deletion_table(result), provenance.noting(partial=[untested])))
    elif not run.record.scores_new_text:
        st.caption("This grader cannot be called here, so its quotations get no deletion test.")
    if not pending or not run.record.scores_new_text:
        return
    failed = result.left_out.get("the grader gave no score", 0)
    st.markdown(
        f"Does the score rest on what the grader quoted? This test grades "
        f"{plural(len(pending), 'answer')} again without those words, and without as many others."
        + (f" Last time, the grader gave no score for {failed:,} of them." if failed else "")
    )
    request = ExplainRequest(run.id, (), tuple(c.answer.key for c in cases), quote_deletion=True)
    calls = test.calls()
    if find_explaining(run, request) or (
        confirm_calls(run, calls, "quotations") if calls else st.button("Test the quotations")
    ):
        jobs.show_job(run.dataset, ensure_explaining(run, request, calls), place="quotations")
