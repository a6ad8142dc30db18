"""What a browser gets: its study, the password prompt, or the dashboard on its workspace."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files

import streamlit as st

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.hosting.access import check_exposure, exposure_note
from sag_core.store.workspace import open_workspace
from sag_core.ui.common import frame
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.sign_in import signing_in, visitor_panel
from sag_core.ui.studies.participant_page import LINK_PARAMETER, show_study

_ICON = files(__package__).joinpath("icon.svg").read_text("utf-8")
_ACCOUNT_CONTROLS: dict[str, Callable[[], None]] = {
    "local": lambda: None,
    "team": signing_in.show_sign_out,
    "demo": visitor_panel.show_workspace,
}


def check_server() -> None:
    """Exit with one line if the server must not start, or cannot open its store."""
    address = st.get_option("server.address")
    has_certificate = bool(st.get_option("server.sslCertFile"))
    try:
        check_exposure(read_config(), address, has_certificate=has_certificate)
        open_workspace()
    except SagError as error:
        # Raised during start-up, it would be buried in the server's traceback.
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    if note := exposure_note(read_config(), address, has_certificate=has_certificate):
        print(note, file=sys.stderr, flush=True)


def serve(sections: Mapping[str, Sequence[st.Page]]) -> None:
    """Show the study, the sign-in or the dashboard, whichever this browser may see.

    Every request comes through here, so no page runs for someone who may not see it.
    """
    # Before the navigation, which would fetch the page's Material icon from Google's servers.
    st.set_page_config(page_icon=_ICON)
    mode = read_config().mode
    # Once a participant, always one: a click on the logo would otherwise drop the link.
    if (token := st.query_params.get(LINK_PARAMETER, st.session_state.get("link"))) is not None:
        st.session_state.link = token
        if LINK_PARAMETER not in st.query_params:
            st.query_params[LINK_PARAMETER] = token
        _show_without_sidebar(show_study, "Study", sections)
        return
    workspace = signing_in.signed_in_workspace()
    if mode != "local":
        signing_in.sync_cookie(is_signed_in=workspace is not None)
    if workspace:
        st.session_state.workspace = workspace
        frame.run(sections, _ACCOUNT_CONTROLS[mode])
    elif mode == "team":
        _show_without_sidebar(signing_in.ask_for_password, "Sign in", sections)
    else:
        _show_without_sidebar(visitor_panel.show_closed, "Workspace closed", sections)


def _show_without_sidebar(
    show: Callable[[], None], title: str, sections: Mapping[str, Sequence[st.Page]]
) -> None:
    # The pages are declared so that a deep link survives signing in, but none of them is run.
    st.navigation(sections, position="hidden")
    frame.set_up_page(title)
    try:
        with st.container(key="alone"):
            show()
    except SagError as error:
        st.error(escape_markdown(str(error)))
