"""A stored data set on the Data page: what it holds, exports, its imports, and deleting it."""

from datetime import datetime
from functools import partial

import streamlit as st

from sag_core.store.datasets import Dataset, count_answers, delete_dataset, load_questions
from sag_core.store.exports import TABLES, export_file
from sag_core.store.imports import list_imports, undo_import
from sag_core.store.private_marks import delete_private_annotations
from sag_core.ui.exhibits import download
from sag_core.ui.session import guarded
from sag_core.ui.text import as_typed
from sag_core.views.previews import stored_questions
from sag_core.views.tables import ResultTable


def _offer_deleting(dataset: Dataset) -> None:
    if dataset.is_prepared and not dataset.private_revision:
        return
    with st.popover(
        "Delete", icon=":material/delete:", type="tertiary", key=f"delete_dataset_{dataset.id}"
    ):
        if dataset.is_prepared:
            st.markdown("The annotations that you added go for good.")
            label, delete = "Delete my annotations", delete_private_annotations
        else:
            st.markdown("Its answers, annotations and runs go for good.")
            label, delete = "Delete this data set", delete_dataset
        st.button(label, type="primary", on_click=guarded(delete), args=(dataset,))


def show_dataset(dataset: Dataset) -> None:
    card = st.card(as_typed(dataset.name), border=True)
    with card.header_extras:
        _offer_deleting(dataset)
    with card:
        st.html(stored_questions(load_questions(dataset), count_answers(dataset)).to_html())
        with st.container(horizontal=True):
            for table in TABLES:
                name = (
                    f"{dataset.name[:40]} {table}.{'jsonl' if table == 'annotations' else 'xlsx'}"
                )
                download(
                    f"Export {table}",
                    name,
                    partial(export_file, dataset, table),
                    version=dataset,
                    size="small",
                )


def show_imports(dataset: Dataset) -> None:
    if not (imports := list_imports(dataset)):
        return
    card = st.card("Imports", border=True)
    rows = [
        [
            datetime.fromtimestamp(past.created).strftime("%d %b %Y, %H:%M"),
            ", ".join(past.files),
            " ".join(past.changes),
        ]
        for past in imports
    ]
    card.html(ResultTable(["When", "From", "What changed"], rows).to_html())
    with (
        card.header_extras,
        st.popover(
            "Undo the latest",
            icon=":material/undo:",
            type="tertiary",
            key=f"undo_{dataset.revision}",
        ),
    ):
        st.markdown("The data set goes back to how it was before that import.")
        if st.button("Undo it", type="primary"):
            undo_import(dataset)
            st.rerun()
