"""What a visitor gets: their study, the password prompt, or the dashboard."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import streamlit as st

from sag_core.access import Gate, check_exposure
from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.ui import frame
from sag_core.ui.participating import LINK_PARAMETER, show_study
from sag_core.ui.text import as_typed

_gate_for = cache(Gate)


def check_server() -> None:
    try:
        check_exposure(read_config(), st.get_option("server.address"))
    except SagError as error:
        # Raised during start-up, it would be buried in the server's traceback.
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def serve(sections: Mapping[str, Sequence[st.Page]]) -> None:
    """Every request comes through here, so no page runs for someone who may not see it."""
    config = read_config()
    # Once a participant, always one: a click on the logo would otherwise drop the link.
    if (token := st.query_params.get(LINK_PARAMETER, st.session_state.get("link"))) is not None:
        st.session_state.link = token
        if LINK_PARAMETER not in st.query_params:
            st.query_params[LINK_PARAMETER] = token
        _alone(show_study, "Study", sections)
    elif config.mode == "team" and not st.session_state.get("is_admitted"):
        _alone(_ask_for_password, "Sign in", sections)
    else:
        frame.run(sections)


def _alone(show: Callable[[], None], title: str, sections: Mapping[str, Sequence[st.Page]]) -> None:
    # The pages are declared so that a deep link survives signing in, but none of them is run.
    st.navigation(sections, position="hidden")
    frame.dress(title)
    try:
        with st.container(key="alone"):
            show()
    except SagError as error:
        st.error(as_typed(str(error)))


def _ask_for_password() -> None:
    st.title("Sign in", anchor=False)
    with st.form("sign_in", width=420, clear_on_submit=True):
        attempt = st.text_input(
            "The team's password", type="password", autocomplete="current-password"
        )
        is_sent = st.form_submit_button("Sign in", type="primary")
    st.caption(
        "Taking part in a study? Use the whole link that you were sent; it needs no password."
    )
    if is_sent:
        _gate_for(read_config().password.get_secret_value()).admit(attempt, st.context.ip_address)
        st.session_state.is_admitted = True
        st.rerun()
