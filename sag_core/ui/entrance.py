"""What a browser gets: its study, the password prompt, or the dashboard on its workspace."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import streamlit as st

from sag_core.access import COOKIE, Gate, check_exposure, is_team_pass, new_team_pass
from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.store.visitors import admit_visitor, find_visitor
from sag_core.store.workspace import Workspace, open_workspace
from sag_core.ui import frame, session, visiting
from sag_core.ui.participating import LINK_PARAMETER, show_study
from sag_core.ui.text import as_typed

_gate_for = cache(Gate)


def check_server() -> None:
    try:
        check_exposure(read_config(), st.get_option("server.address"))
        open_workspace()
    except SagError as error:
        # Raised during start-up, it would be buried in the server's traceback.
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def serve(sections: Mapping[str, Sequence[st.Page]]) -> None:
    """Every request comes through here, so no page runs for someone who may not see it."""
    mode = read_config().mode
    # Once a participant, always one: a click on the logo would otherwise drop the link.
    if (token := st.query_params.get(LINK_PARAMETER, st.session_state.get("link"))) is not None:
        st.session_state.link = token
        if LINK_PARAMETER not in st.query_params:
            st.query_params[LINK_PARAMETER] = token
        _alone(show_study, "Study", sections)
        return
    if mode != "local" and "secret" not in st.session_state:
        st.session_state.secret = st.context.cookies.get(COOKIE, "")
    if mode == "team" and not is_team_pass(session.secret()):
        _alone(_ask_for_password, "Sign in", sections)
        return
    st.session_state.workspace = _visitors_workspace() if mode == "demo" else open_workspace()
    frame.run(sections, visiting.show_workspace if mode == "demo" else lambda: None)
    if mode != "local" and read_config().cookies:
        _keep_secret_in_the_browser()


def _visitors_workspace() -> Workspace:
    home = open_workspace().home
    if not (workspace := find_visitor(home, session.secret())):
        key, workspace = admit_visitor(home)
        if "workspace" in st.session_state:  # theirs is gone, and so must be all that came from it
            st.session_state.clear()
        st.session_state.secret = key
    return workspace


def _keep_secret_in_the_browser() -> None:
    """Until it is closed. Hosts that show the app in a frame need a partitioned cookie."""
    pair = json.dumps(f"{COOKIE}={session.secret()}; Path=/; ")
    st.sidebar.html(
        f"<script>document.cookie = {pair} + (location.protocol === 'https:' ? "
        "'SameSite=None; Secure; Partitioned' : 'SameSite=Lax')</script>",
        unsafe_allow_javascript=True,
    )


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
        st.session_state.secret = new_team_pass()
        st.rerun()
