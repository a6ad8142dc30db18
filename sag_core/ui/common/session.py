"""Whose browser session this is, and what becomes of an error in its callbacks."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import streamlit as st

from sag_core.common.sampling import seeded
from sag_core.errors import SagError, disk_errors
from sag_core.hosting.passes import check_pass
from sag_core.store.handle import Workspace
from sag_core.ui.common.markdown import escape_markdown

Arguments = ParamSpec("Arguments")
_STAY_IN_VIEW = """<style>div:has(> [class*="st-key-notice_"]) {
  position: sticky; top: 4rem; z-index: 999; border-radius: 0.5rem;
  backdrop-filter: blur(40px); box-shadow: 0 2px 12px rgb(0 0 0 / 20%);
}</style>"""


def workspace() -> Workspace:
    """Return the workspace that this session has open."""
    handle: Workspace = st.session_state.workspace
    return handle


def browser_pass() -> str:
    """Return this browser's pass, or "" for the local user and participants, who have none."""
    return str(st.session_state.get("secret", ""))


def key_for(*parts: object) -> int:
    """Return a number that stands for `parts` in a widget's key, as not every text fits one."""
    return seeded(*parts).getrandbits(64)


def show_error(error: SagError) -> None:
    """Say why an action failed, in a message that stays in view however far the page scrolls."""
    with st.container(key=f"notice_{uuid.uuid4().hex}"):
        st.html(_STAY_IN_VIEW)
        st.error(escape_markdown(str(error)), icon=":material/error:")


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a `SagError` of the block with `show_error`, and go on with the page."""
    try:
        yield
    except SagError as error:
        show_error(error)


def guarded(action: Callable[Arguments, object]) -> Callable[Arguments, None]:
    """Return `action` as a widget's callback that checks the pass first, and shows any error.

    A callback runs before the page, so the page's own checks and error handler do not cover it.
    """

    @wraps(action)
    def callback(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        with showing_errors():
            check_pass(browser_pass())  # a callback runs before `main` would check it
            with disk_errors():
                action(*arguments, **options)

    return callback


def on_change(key: str, action: Callable[[Any], object]) -> Callable[[], None]:
    """Return a callback that gives `action` the value of the widget `key`.

    It does nothing if a switch of workspace has cleared that value meanwhile.
    """

    def callback() -> None:
        if key in st.session_state:
            action(st.session_state[key])

    return callback
