"""Download buttons whose files reach only this browser, and hold nothing that was deleted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from sag_core.errors import SagError
from sag_core.hosting.downloads import count_deletions, download_tag
from sag_core.store.datasets import Dataset
from sag_core.ui.common import session

_WITHHELD = (
    "That file was withheld, because something was deleted or erased after it was prepared. "
    "The page is up to date now, so download it again."
)


def begin_page() -> None:
    """Note how many deletions the page will reflect. Call it before the page reads anything."""
    st.session_state.deletions = count_deletions(session.workspace())


def download_button(
    label: str,
    data: bytes | Callable[[], bytes],
    stem: str,
    suffix: str,
    *,
    reads_store_on_click: bool = False,
    **widget: Any,
) -> None:
    """Show a button for a file, which is withheld once anything is deleted, undone or erased.

    With `reads_store_on_click`, the function `data` uses nothing that the page has read. Its file
    is then given out for as long as the page's data set exists.
    """
    dataset, deletions = st.session_state.context.chosen_dataset, st.session_state.deletions
    if reads_store_on_click and callable(data):
        data, deletions = partial(_make_if_stored, dataset, data), None
        widget["on_click"] = "ignore"
    else:
        widget["on_click"] = partial(_explain_if_withheld, deletions)
    tag = download_tag(session.browser_pass(), dataset, deletions)
    st.download_button(label, data, f"{stem}{tag}{suffix}", **widget)


def _make_if_stored(dataset: Dataset, make: Callable[[], bytes]) -> bytes:
    with dataset.workspace.reading() as connection:
        dataset.check_exists(connection)
    return make()


def _explain_if_withheld(deletions: int) -> None:
    if "workspace" in st.session_state and count_deletions(session.workspace()) != deletions:
        session.show_error(SagError(_WITHHELD))
