"""Download buttons whose files reach only this browser, and hold nothing that was deleted."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from sag_core.errors import SagError
from sag_core.hosting.downloads import count_deletions, download_tag
from sag_core.hosting.made_files import Offer, Recipe
from sag_core.store.datasets import Dataset
from sag_core.ui.common import session

_WITHHELD = (
    "That file was withheld, because something was deleted or erased after it was prepared. "
    "The page is up to date now, so download it again."
)
_NOT_SENT = "That file could not be downloaded. The page is up to date now, so try again."


def begin_page() -> None:
    """Note how many deletions the page will reflect. Call it before the page reads anything."""
    deletions = count_deletions(session.workspace())
    # The page's scripts press this hidden button when a file does not arrive. It has no callback,
    # as a server that has been restarted would not know of one.
    if st.button("Explain", key="download_failed"):
        _explain_failure(is_withheld=st.session_state.get("deletions", deletions) != deletions)
    st.session_state.deletions = deletions
    # The browser still shows the earlier buttons, so their offers last until `end_page`.
    st.session_state.earlier_offers = _offers("earlier_offers") | _offers("offers")
    st.session_state.offers = {}


def end_page() -> None:
    """Withdraw the files whose buttons the page no longer has."""
    for key, offer in _offers("earlier_offers").items():
        if key not in _offers("offers"):
            offer.recipe = None
    st.session_state.earlier_offers = {}


def slug(text: str) -> str:
    """Return the text in a form that suits a file's name."""
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:60]


def download(
    label: str,
    name: str,
    data: bytes | Callable[[], bytes],
    *,
    reads_store_on_click: bool = False,
    **widget: Any,
) -> None:
    """Show a button for a file, which is withheld once anything is deleted, undone or erased.

    A function as `data` is called on the click. With `reads_store_on_click`, it uses nothing that
    the page has read. Its file is then given out for as long as the page's data set exists.
    """
    dataset, deletions = st.session_state.context.chosen_dataset, st.session_state.deletions
    file = PurePath(name.replace("/", "-"))
    widget = {"icon": ":material/download:", "key": f"download_{name}", **widget}
    tag = download_tag(session.browser_pass(), dataset, None if reads_store_on_click else deletions)
    if isinstance(data, bytes):
        # Streamlit tells large files apart by samples and by name, so the name carries a digest.
        saved_as = f"{slug(file.stem)}-{hashlib.sha256(data).hexdigest()[:8]}{tag}{file.suffix}"
        explain = partial(_explain_if_withheld, deletions)
        st.download_button(label, data, saved_as, on_click=explain, **widget)
        return
    make = partial(_make_if_stored, dataset, data) if reads_store_on_click else data
    key, offers = widget.pop("key"), _offers("offers")
    offer = offers[key] = offers.get(key) or _offers("earlier_offers").get(key) or Offer()
    recipe = Recipe(f"{slug(file.stem)}{file.suffix}", tag, make)
    offer.recipe = None if widget.get("disabled") else recipe
    # downloads.js takes the click, and finds the file's address in this key.
    st.button(label, key=f"made-file-{offer.token}", **widget)


def _offers(name: str) -> dict[str, Offer]:
    """Return the offers that the session holds under this name, by their buttons' keys."""
    offers: dict[str, Offer] = st.session_state.setdefault(name, {})
    return offers


def _make_if_stored(dataset: Dataset, make: Callable[[], bytes]) -> bytes:
    with dataset.workspace.reading() as connection:
        dataset.check_exists(connection)
    return make()


def _explain_if_withheld(deletions: int) -> None:
    if "workspace" in st.session_state and count_deletions(session.workspace()) != deletions:
        session.show_error(SagError(_WITHHELD))


def _explain_failure(*, is_withheld: bool) -> None:
    error = SagError(_WITHHELD if is_withheld else _NOT_SENT)
    for offer in _offers("offers").values():
        error, offer.error = offer.error or error, None
    session.show_error(error)
