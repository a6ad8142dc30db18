import streamlit as st

from sag_core.studies.registry import list_studies
from sag_core.ui.common import frame
from sag_core.ui.studies import study_panel, study_setup

context = frame.begin(
    "Studies", "Collect scores and highlights from participants, who need only a link."
)
if context.dataset.is_read_only:
    frame.empty("A study needs a data set of your own.", "data", "Upload answers")
stored = list_studies(context.dataset)

# A new key closes the form, which only this session's own new study should do.
form_key = f"new study {st.session_state.get(study_setup.LAST_CREATED)}"
with st.expander("New study", expanded=not stored, key=form_key, on_change="rerun") as new:
    if new.open:
        study_setup.offer_creating(context, study_setup.choose_design(context))

if stored:
    results = study_panel.choose_study(stored)
    participants, findings = st.tabs(
        ["Participants", "Results"], key="study_section", on_change="rerun"
    )
    if findings.open:
        with findings:
            study_panel.show_results(results)
    else:
        with participants:
            study_panel.show_participants(results)
