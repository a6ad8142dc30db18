"""A stored data set on the Data page: what it holds, exports, its imports, and deleting it."""

from functools import partial

import streamlit as st

from sag_core.classroom.exports import TABLES, export_file
from sag_core.store.datasets import Dataset, count_answers, delete_dataset, load_questions
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.annotators import delete_private_annotations
from sag_core.store.imports import list_imports
from sag_core.ui.common.confirmation import confirm_button
from sag_core.ui.common.downloads import download
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.data.language import offer_language
from sag_core.views.previews import stored_questions
from sag_core.views.tables import ResultTable
from sag_core.wording import moment, shortened


def _offer_deleting(dataset: Dataset) -> None:
    if not dataset.is_read_only:
        confirm_button(
            "Delete",
            target=f"data set {dataset.id}",
            question=f"Delete **{escape_markdown(dataset.name)}**, with its annotations, runs and "
            "studies? You can restore it from the trash, below.",
            confirm="Delete this data set",
            action=partial(delete_dataset, dataset),
        )
    elif dataset.private_revision:
        confirm_button(
            "Delete",
            target=f"private annotations {dataset.id} {dataset.private_revision}",
            question="Delete the annotations that you added? You can restore them from the trash.",
            confirm="Delete my annotations",
            action=partial(delete_private_annotations, dataset),
        )


def show_dataset(dataset: Dataset) -> None:
    card = st.card(escape_markdown(dataset.name), border=True)
    questions = load_questions(dataset)
    with card.header_extras:
        offer_language(dataset, questions)
        _offer_deleting(dataset)
    with card:
        st.html(stored_questions(questions, count_answers(dataset)).to_html())
        with st.container(horizontal=True):
            for table in TABLES:
                suffix = "jsonl" if table == "annotations" else "xlsx"
                name = f"{dataset.name[:40]} {table}.{suffix}"
                content = partial(export_file, dataset, table)
                download(
                    f"Export {table}",
                    name,
                    content,
                    size="small",
                    reads_store_on_click=True,
                )


def show_imports(dataset: Dataset) -> None:
    """Show the data set's imports, newest first, with a button that undoes the latest."""
    if not (imports := list_imports(dataset)):
        return
    card = st.card("Imports", border=True)
    rows = [
        [moment(past.created), ", ".join(past.files), " ".join(past.changes)] for past in imports
    ]
    card.html(ResultTable(["When", "From", "What changed"], rows).to_html())
    latest = imports[0]
    files = escape_markdown(shortened(", ".join(latest.files), 100))
    changes = escape_markdown(" ".join(latest.changes))
    with card.header_extras:
        confirm_button(
            "Undo the latest",
            target=f"import {latest.id}",
            question=f"Undo the import of **{files}**? {changes}\n\nYou can restore it from the "
            "trash, below.",
            confirm="Undo it",
            action=partial(undo_import, dataset),
            icon=":material/undo:",
        )
