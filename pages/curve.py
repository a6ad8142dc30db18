import streamlit as st

from sag_core.store.results.curves import list_curves
from sag_core.ui.common import frame, jobs
from sag_core.ui.curve import sections

context = frame.begin(
    "Learning curve",
    "How many graded answers does each grader need, and does the rubric save some?",
)
dataset = context.dataset

is_busy = any(job.is_active for job in jobs.show_jobs(dataset, "curve"))
stored = list_curves(dataset)
with st.expander("New experiment", expanded=not stored):
    if design := sections.choose_design(dataset):
        sections.offer_starting(dataset, design, is_busy=is_busy)

if not stored:
    frame.empty(
        "Results appear here: QWK and justification F1 by training size, and QWK by question."
    )
sections.show_results(dataset, stored)
