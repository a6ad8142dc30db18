import streamlit as st

from sag_core.ui import frame, importing, stored_data

context = frame.begin(
    "Data",
    "Four tables make a data set. CSV, TSV and Excel all work, and only the answers are required.",
)
dataset = context.chosen_dataset

left, right = st.columns([3, 2])
with left.card("Upload", border=True):
    uploads = importing.choose_files()
with right.card("Templates", border=True):
    importing.show_templates()

if uploads:
    importing.preview_and_save(
        context.workspace, uploads, dataset.name if dataset and not dataset.is_example else None
    )
elif dataset:
    stored_data.show_dataset(dataset)
    stored_data.show_imports(dataset)
