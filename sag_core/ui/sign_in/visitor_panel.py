"""A demo visitor's workspace in the sidebar: its key, its quota, leaving it and deleting it."""

from functools import partial

import streamlit as st

from sag_core.config import read_config
from sag_core.hosting.passes import key_in
from sag_core.store.handle import Workspace
from sag_core.store.hosted.visitors import find_visitor
from sag_core.store.quotas import usage
from sag_core.ui.common import session
from sag_core.ui.common.confirmation import confirm_button
from sag_core.ui.sign_in.signing_in import sign_out

_NEXT_KEY = "key of the next workspace"


def show_workspace() -> None:
    workspace = session.workspace()
    panel = st.popover(
        "Your workspace",
        icon=":material/key:",
        width="stretch",
        key=f"workspace {workspace.id}",
        on_change="rerun",
    )
    if not panel.open:
        st.session_state.pop(_NEXT_KEY, None)
        return
    with panel, st.container(key="workspace_panel"):
        st.markdown(
            "Only you see what you upload, mark and train. It is deleted "
            f"{read_config().keep_days:g} days after your last visit. **Keep this key** to come "
            "back after closing the browser. Whoever has it can open your workspace."
        )
        st.code(key_in(session.browser_pass()), language=None, wrap_lines=True)
        _show_usage(workspace)
        _offer_to_leave(workspace)
        _offer_other_workspace(workspace)


def show_closed() -> None:
    """Show what a tab has once its pass has ended."""
    st.title("This workspace is closed", anchor=False)
    st.markdown(
        "It was left or deleted in another tab or browser, or it has expired. "
        "**Reload the page** to go on. If it was only left, its key opens it again."
    )


def _show_usage(workspace: Workspace) -> None:
    quota = read_config().quota
    with workspace.reading() as connection:
        rows, size = usage(connection, workspace.id)
    st.caption(
        f"{rows:,} of {quota.rows:,} rows and {size / 1e6:,.0f} of {quota.megabytes:,} MB, with "
        f"the trash. Today: {workspace.spent('job_minutes'):.0f} of {quota.job_minutes:g} job "
        f"minutes, {workspace.spent('upload_megabytes'):.1f} of {quota.upload_megabytes:g} MB "
        "of uploads."
    )


def _ask_to_save_key() -> str:
    key = key_in(session.browser_pass())
    return f"**Only its key opens it again**, so save that first:\n\n```\n{key}\n```"


def _offer_to_leave(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        confirm_button(
            "Leave",
            target=f"leave {workspace.id}",
            question=f"This closes the workspace in every tab. {_ask_to_save_key()}",
            confirm="I have the key: close it",
            action=sign_out,
            icon=":material/logout:",
        )
        confirm_button(
            "Delete everything of mine",
            target=f"workspace {workspace.id}",
            question="Delete all your data sets, annotations, graders and studies, and your "
            "trash? **This cannot be undone**, and the key stops working.",
            confirm="Delete for good",
            action=partial(sign_out, erase=workspace),
        )


def _offer_other_workspace(workspace: Workspace) -> None:
    with st.form("return", border=False):
        key = st.text_input(
            "Open another workspace by its key", type="password", autocomplete="off"
        ).strip()
        is_sent = st.form_submit_button("Open it")
    if is_sent:
        st.session_state[_NEXT_KEY] = key
    if (next_key := st.session_state.get(_NEXT_KEY)) is None:
        return
    if not (other := find_visitor(workspace.home, next_key)):
        st.error("No workspace has that key. It may have expired.")
    elif other == workspace:
        st.info("That is this workspace's key.")
    elif not _has_stored_anything(workspace):
        sign_out(next_key)
        st.rerun()
    else:
        st.warning(f"That closes the workspace that you are in. {_ask_to_save_key()}")
        st.button(
            "I have the key: open the other",
            type="primary",
            key=f"switch {workspace.id} {other.id}",
            on_click=sign_out,
            args=(next_key,),
        )


def _has_stored_anything(workspace: Workspace) -> bool:
    with workspace.reading() as connection:
        _, size = usage(connection, workspace.id)
    return size > 0
