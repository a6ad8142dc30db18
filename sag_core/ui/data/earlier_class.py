"""Asking whether an earlier class has answered the quiz that is being uploaded."""

import streamlit as st

from sag_core.classroom.same_quiz import SameQuiz, UploadedQuiz
from sag_core.store.datasets import Dataset
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown


def choose_earlier_class(quiz: UploadedQuiz, holder: Dataset | None, key: str) -> SameQuiz | None:
    """Show the list of the classes that may have had the quiz, and return the chosen one.

    One with the same prompts is chosen at first. One with like answers is only pointed out.
    """
    if not (quiz.new_ids and quiz.candidates):
        return None
    recognised, by_id = quiz.recognised(holder), {d.id: d for d in quiz.candidates}
    usual = recognised.dataset.id if recognised else 0
    key = f"earlier class {key} {usual}"
    chosen = forms.selectbox(
        "The same quiz as",
        [0, *by_id],
        usual,
        describe=lambda pk: by_id[pk].name if pk else "No earlier class",
        key=key,
        width=360,
    )
    if not chosen:
        if not recognised and (suggested := quiz.suggested(holder)):
            with st.container(horizontal=True, vertical_alignment="center"):
                name = escape_markdown(suggested.dataset.name)
                st.info(f"These answers read much like those of **{name}**.", width="stretch")
                picked = {key: suggested.dataset.id}
                st.button("It is the same quiz", on_click=st.session_state.update, args=(picked,))
        return None
    same = recognised if recognised and chosen == usual else quiz.matched_with(by_id[chosen])
    if not same.questions:
        st.warning("That class has none of these questions, so nothing is taken over.")
        return None
    st.success(escape_markdown(same.describe()), icon=":material/history:")
    return same
