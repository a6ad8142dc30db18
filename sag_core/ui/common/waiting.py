"""Telling a page's user that their change is waiting for another writer."""

from contextlib import suppress

import streamlit as st
from streamlit.runtime.scriptrunner import StopException, get_script_run_ctx

from sag_core.store.database.engine import wait_listeners

_OWN_MESSAGE = "waiting message"


def announce_waits() -> None:
    """Have each write that is held up from now on say so on the page that asked for it."""
    wait_listeners.add(_show)


def announce_waits_as(message: str) -> None:
    """Have this session say in these words that a write is held up."""
    st.session_state[_OWN_MESSAGE] = message


def _show(message: str) -> None:
    if get_script_run_ctx(suppress_warning=True):
        # After a second click Streamlit would stop the script here, and the write with it.
        with suppress(StopException):
            message = st.session_state.get(_OWN_MESSAGE, message)
            st.toast(message, icon=":material/hourglass_top:", duration="long")
