import streamlit as st

from sag_core.ui.common import frame
from sag_core.ui.data import importing, public_sets, stored_data, trash, uploads

context = frame.begin(
    "Data",
    "Four tables make a data set. CSV, Excel and JSON all work, and only the answers are required.",
    with_badge=False,
)
importing.show_saved()

left, right = st.columns([3, 2])
with left.card("Upload", border=True):
    files = uploads.choose_files("Answers, questions, a rubric or annotations, in any mix")
    st.caption(
        "Exports of Moodle, Canvas, Blackboard, Qualtrics, forms, doccano, Label Studio, Prodigy "
        "and brat work too. Nothing is saved until you have seen the preview."
    )
with right.card("Templates", border=True):
    uploads.show_templates()

if files:
    importing.preview_and_save(context, files)
    frame.end()
if dataset := context.chosen_dataset:
    frame.show_badge(dataset)
    stored_data.show_dataset(dataset)
    stored_data.show_imports(dataset)
trash.show_trash(context.workspace)
if context.workspace.may_download_data:
    with st.card("Public data", border=True):
        public_sets.show_public_sets(context.workspace)
