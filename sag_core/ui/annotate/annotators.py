"""Deleting annotations, and erasing an annotator, on the Annotate page."""

from functools import partial

import streamlit as st

from sag_core.records import AnswerKey
from sag_core.store.datasets import Dataset
from sag_core.store.editing.annotators import Work, delete_work, list_annotators
from sag_core.studies.erasure import erase_annotator
from sag_core.ui.common.confirmation import TO_TRASH, confirm_button
from sag_core.ui.common.forms import distinct_labels
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import key_for


def offer_deleting(dataset: Dataset, work: Work, answer_key: AnswerKey | None, label: str) -> None:
    """Show a button that moves an annotator's work to the trash: that on one answer, or all."""
    chosen = work.on_answer(answer_key) if answer_key else work
    confirm_button(
        label,
        target=f"marks {key_for(label, dataset.id, work.annotator, answer_key)}",
        question=f"Delete {chosen.describe()} by **{escape_markdown(work.annotator)}**? {TO_TRASH}",
        confirm=f"Delete {chosen.describe()}",
        action=partial(delete_work, dataset, work, answer_key),
    )


def show_annotators(dataset: Dataset) -> None:
    """Show the section that deletes an annotator's work, or erases the person."""
    section = st.expander("Delete or erase", type="compact", key="annotators", on_change="rerun")
    if not section.open:
        return
    works = {work.annotator: work for work in list_annotators(dataset)}
    if not works:
        section.caption("There are no annotations that you could delete.")
        return
    with section, st.container(horizontal=True, vertical_alignment="bottom"):
        # Nobody is chosen at first, nor after a deletion, so no click can reach the next in line.
        name = st.selectbox(
            "Annotator", list(works), index=None, key="annotator to delete", width=260
        )
        if name not in works:
            return
        work = works[name]
        answer_key = st.selectbox(
            "Answer",
            work.answer_keys,
            index=None,
            format_func=distinct_labels(
                work.answer_keys, lambda key: f"Question {key[0]}, answer {key[1]}"
            ),
            placeholder=f"All: {work.describe()}",
            key=f"answer to delete {dataset.id} {name}",
            width=320,
        )
        offer_deleting(dataset, work, answer_key, "Delete")
        confirm_button(
            "Erase this person",
            target=f"annotator {key_for(dataset.id, name)}",
            question=f"Erase all marks and scores by **{escape_markdown(name)}** in this data "
            "set, also from the trash? This is for someone who withdraws, and cannot be undone.",
            confirm="Erase for good",
            action=partial(erase_annotator, dataset, name),
            icon=":material/delete_forever:",
        )
