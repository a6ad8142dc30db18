"""Asking the user before a page calls an expensive grader."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from sag_core.store.results.runs import Run
from sag_core.training.calls import CallsNotAllowedError, allow_calls, describe_calls
from sag_core.training.recipe_options import may_call
from sag_core.ui.common import session
from sag_core.ui.common.markdown import escape_markdown
from sag_core.wording import plural

Result = TypeVar("Result")


def confirm_calls(run: Run, calls: int, key: str, *, why: str = "", label: str = "") -> bool:
    """Return whether the calls are free, or the user has just allowed them with the button here.

    The button's key holds the number, so a click allows only the number that was on screen.
    `why` is shown above the calls' cost, and `label` replaces the button's usual one.
    """
    if not (cost := run.record.call_cost) or not calls:
        return True
    if not may_call(session.workspace(), run.record.settings):
        st.caption("This needs calls to the grader, which this demo does not make.")
        return False
    with (place := st.empty()).container(border=True):
        if why:
            st.markdown(escape_markdown(why))
        st.markdown(escape_markdown(describe_calls(cost, calls)))
        label = label or f"Make {plural(calls, 'call')}"
        is_allowed = st.button(label, key=f"calls {run.id} {key} {calls}")
    if is_allowed:
        place.empty()
    return is_allowed


def with_confirmed_calls(run: Run, action: Callable[[], Result], key: str) -> Result | None:
    """Return the result of `action`, or None while it waits for the user to allow its calls."""
    try:
        return action()
    except CallsNotAllowedError as error:
        if not confirm_calls(run, error.calls, key):
            return None
        with allow_calls(error.calls):
            return action()
