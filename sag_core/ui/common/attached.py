"""The sentences on what a grader from elsewhere cannot give."""

import streamlit as st

from sag_core.store.results.runs import Run
from sag_core.ui.common.markdown import escape_markdown


def show_if_scores_only(run: Run | None) -> None:
    """Say so if no method can show where this run's grader looks."""
    if run and not run.record.abilities:
        st.caption(
            f"“{escape_markdown(run.name)}” has only scores, so no method shows where it looks. "
            "That takes its rationales or quotes, or the model or function itself."
        )
