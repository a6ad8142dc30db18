"""This browser session's pass: getting one, keeping it in the browser, and ending it."""

import json
import re
import uuid
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import streamlit as st

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.hosting.access import PasswordCheck
from sag_core.hosting.passes import COOKIE, end_pass, new_pass, workspace_for
from sag_core.store.handle import Workspace
from sag_core.store.hosted.visitors import admit_visitor, delete_visitor, find_visitor
from sag_core.store.workspace import open_workspace
from sag_core.ui.common import session

_SCRIPT = files(__package__).joinpath("signing_in.js").read_text("utf-8")
_password_check = cache(PasswordCheck)


@dataclass(frozen=True)
class _SignOut:
    """A request to end a pass."""

    secret: str
    next_key: str
    erase: Workspace | None


def sign_out(next_key: str = "", *, erase: Workspace | None = None) -> None:
    """Ask for this pass to end, and for the workspace `erase` to be erased.

    A visitor then gets the workspace of `next_key`, or a new one. `signed_in_workspace` does the
    work, since a second click stops a callback halfway, while every run of a page calls that.
    """
    st.session_state.sign_out = _SignOut(session.browser_pass(), next_key, erase)


def signed_in_workspace() -> Workspace | None:
    """Return the workspace that this session may open. A new visitor is given one."""
    if read_config().mode == "local":
        return open_workspace()
    if request := st.session_state.get("sign_out"):
        try:
            _finish_sign_out(request)
        except SagError as error:
            del st.session_state.sign_out
            session.show_error(error)
    if "secret" not in st.session_state:
        st.session_state.secret = _sent_cookie()
    # A tab that has shown a workspace gets no new one: that would take over the browser's cookie.
    if "workspace" not in st.session_state and not workspace_for(session.browser_pass()):
        st.session_state.secret = _next_pass(session.browser_pass())
    return workspace_for(session.browser_pass())


def _sent_cookie() -> str:
    """Return the cookie as it was when this tab connected."""
    return str(st.context.cookies.get(COOKIE, ""))


def _next_pass(key: str) -> str:
    """Return a visitor's pass to the workspace of `key`, or to a new one. A team member gets none.

    A cookie may hold a bare key, which opens its workspace. An ended pass is not a key.
    """
    if read_config().mode == "team":
        return ""
    home = open_workspace().home
    return new_pass(key if find_visitor(home, key) else admit_visitor(home)[0])


def _finish_sign_out(request: _SignOut) -> None:
    if request.erase:
        delete_visitor(request.erase)
    end_pass(request.secret)
    _change_pass(_next_pass(request.next_key))
    st.query_params.clear()
    del st.session_state.sign_out
    st.rerun()


def _change_pass(secret: str) -> None:
    """Take up another pass, and forget all that came from the last one."""
    for name in set(st.session_state) - {"secret", "sign_out"}:
        st.session_state.pop(name, None)
    st.session_state.update(secret=secret, pass_change=uuid.uuid4().hex)


def ask_for_password() -> None:
    st.title("Sign in", anchor=False)
    with st.form("sign_in", width=420):  # if it were cleared, a double click would send nothing
        attempt = st.text_input(
            "The team's password", type="password", autocomplete="current-password"
        )
        is_sent = st.form_submit_button("Sign in", type="primary")
    st.caption(
        "Taking part in a study? Use the whole link that you were sent; it needs no password."
    )
    if is_sent:
        password = read_config().password.get_secret_value()
        _password_check(password).verify(attempt, st.context.ip_address)
        _change_pass(new_pass())
        st.rerun()


def show_sign_out() -> None:
    st.button(
        "Sign out",
        icon=":material/logout:",
        type="tertiary",
        help="Signs out every tab of this browser.",
        on_click=sign_out,
    )


def sync_cookie(*, is_signed_in: bool) -> None:
    """Run `signing_in.js`, which keeps the pass in a cookie and the browser's tabs in step."""
    settings = {
        "cookie": COOKIE if read_config().cookies else None,
        "pass": session.browser_pass() if is_signed_in else "",
        "change": st.session_state.get("pass_change"),
        "replaces": re.sub(r"[^\w.-]", "", _sent_cookie()),
    }
    with st.container(key="browser_script"):
        st.html(
            f"<script>{{ const settings = {json.dumps(settings)};\n{_SCRIPT} }}</script>",
            unsafe_allow_javascript=True,
        )
