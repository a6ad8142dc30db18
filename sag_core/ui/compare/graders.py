"""The part of Compare that shows every grader's score and reasons for the answer."""

from collections.abc import Sequence

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import SHARED_FAILURES
from sag_core.analysis.grader_reasons import graders_on
from sag_core.explain.explanation import Case
from sag_core.store.results.runs import Run
from sag_core.ui.common import frame
from sag_core.views.graders import votes_html
from sag_core.views.markup import prose_html, score_tiles, tiles_html
from sag_core.views.rows import rows_html


def show_graders(alignment: Alignment, case: Case, runs: Sequence[Run], *, heat: bool) -> None:
    """Show a section on all of the runs, which is open while shared failures are listed."""
    if len(runs) < 2:
        return
    is_listed = st.session_state.get("order") == SHARED_FAILURES
    key = f"every grader {is_listed}"
    section = st.expander("Every grader on this answer", is_listed, key=key, on_change="rerun")
    if not section.open:
        return
    votes, comparison = graders_on(alignment, case, runs)
    with section:
        if not votes:
            st.caption("No run was tested on this answer.")
            return
        if not comparison.rows:
            st.html(prose_html("Answer", case.answer.text, case.question.language))
        st.html(tiles_html(score_tiles(case)[:1]) + votes_html(case, votes))
        if comparison.rows:
            st.html(rows_html(comparison, heat=heat, scored=False))
        if sum(row.kind == "grader" for row in comparison.rows) < len(votes):
            st.caption(
                "A grader has a row of words once it gives quotes or a rationale, or once its word "
                "weights are computed."
            )
        frame.link("versus", "Back to Graders" if is_listed else "Graders")
