"""Download buttons whose files reach only this browser, and hold nothing that was deleted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from sag_core.errors import SagError
from sag_core.hosting.downloads import count_deletions, download_tag
from sag_core.store.datasets import Dataset
from sag_core.store.handle import Workspace
from sag_core.ui.common import session

_WITHHELD = (
    "That file was withheld, because something was deleted or erased after it was prepared. "
    "The page is up to date now, so download it again."
)


def begin_page() -> None:
    """Note how many deletions the page will reflect. Call it before the page reads anything."""
    deletions = st.session_state.deletions = count_deletions(session.workspace())
    # It is hidden. typing.js presses it when a file could not be made.
    st.button("Draw again", key="draw_again", on_click=_explain_if_withheld, args=(deletions,))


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
    elif callable(data):
        data = partial(_make_unless_withheld, session.workspace(), deletions, data)
    # If the click began a run of the page, Streamlit could drop its reply with the new file.
    widget["on_click"] = "ignore" if callable(data) else partial(_explain_if_withheld, deletions)
    tag = download_tag(session.browser_pass(), dataset, deletions)
    st.download_button(label, data, f"{stem}{tag}{suffix}", **widget)


def _make_if_stored(dataset: Dataset, make: Callable[[], bytes]) -> bytes:
    with dataset.workspace.reading() as connection:
        dataset.check_exists(connection)
    return make()


def _make_unless_withheld(workspace: Workspace, deletions: int, make: Callable[[], bytes]) -> bytes:
    content = make()
    if count_deletions(workspace) != deletions:
        raise SagError(_WITHHELD)
    return content


def _explain_if_withheld(deletions: int) -> None:
    if "workspace" in st.session_state and count_deletions(session.workspace()) != deletions:
        session.show_error(SagError(_WITHHELD))
