import streamlit as st

from sag_core.ui.common import frame, jobs
from sag_core.ui.train import sections
from sag_core.ui.train.attach import attach_form

context = frame.begin(
    "Train", "Train a grader, or attach your own. Either makes a run, which is kept as it was."
)
dataset = context.dataset
jobs.show_jobs(dataset, "train", with_curve=True)

training, attaching = st.tabs(["Train", "Attach your own"], key="train_section", on_change="rerun")
if attaching.open:
    with attaching.container(border=True):
        attach_form(dataset)
else:
    left, right = training.columns([3, 2])
    with left.card("Settings", border=True):
        settings = sections.choose_settings(context)
    with right.card("Before you start", border=True):
        sections.start_training(dataset, settings)

if context.chosen_run:
    sections.show_run(context.chosen_run)
