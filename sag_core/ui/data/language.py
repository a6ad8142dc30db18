"""The control that sets the language of a data set's questions."""

from collections.abc import Mapping

import streamlit as st

from sag_core.records import Question
from sag_core.store.datasets import Dataset
from sag_core.store.editing.question_edits import set_language
from sag_core.text import language_names
from sag_core.ui.common import forms
from sag_core.ui.common.session import guarded

_DETECTED = "Detect it from the answers"


def offer_language(dataset: Dataset, questions: Mapping[str, Question]) -> None:
    """Show a button that opens the form. A read-only data set has none."""
    if dataset.is_read_only or not questions:
        return
    key, names = f"language {dataset.id}", language_names()

    def save() -> None:
        st.session_state[f"{key} open"] = False
        chosen = st.session_state.get(f"{key} questions") or questions
        seen = [questions[name] for name in chosen]
        set_language(dataset, seen, st.session_state[f"{key} code"] or None)

    with st.popover(
        "Language",
        icon=":material/translate:",
        type="tertiary",
        key=f"{key} open",
        on_change="rerun",
    ):
        st.selectbox(
            "Language of the answers",
            ["", *names],
            format_func=lambda code: f"{names[code]} ({code})" if code else _DETECTED,
            key=f"{key} code",
        )
        if len(questions) > 1:
            forms.multiselect(
                "Questions", list(questions), placeholder="All questions", key=f"{key} questions"
            )
        st.caption("Runs, highlights and scores that are stored stay as they are.")
        st.button("Set the language", type="primary", key=f"{key} set", on_click=guarded(save))
