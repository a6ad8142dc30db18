"""A demo visitor's workspace in the sidebar: its key, its quota, and deleting it."""

import streamlit as st

from sag_core.config import read_config
from sag_core.store.spending import spent
from sag_core.store.usage import usage
from sag_core.store.visitors import delete_visitor, find_visitor
from sag_core.ui import session


def _switch_to(key: str) -> None:
    """An empty key gets a new workspace."""
    st.session_state.clear()
    st.query_params.clear()
    st.session_state.secret = key
    st.rerun()


def show_workspace() -> None:
    workspace, config = session.workspace(), read_config()
    with st.popover(
        "Your workspace",
        icon=":material/key:",
        width="stretch",
        key=f"workspace {workspace.id}",
        on_change="rerun",
    ) as panel:
        if not panel.open:
            return
        st.markdown(
            "Only you see what you upload, mark and train. It is deleted "
            f"{config.keep_days:g} days after your last visit. **Keep this key** to come back "
            "after closing the browser. Whoever has it can open your workspace."
        )
        st.code(session.secret(), language=None)
        with workspace.reading() as connection:
            rows, size = usage(connection, workspace.id)
        quota = config.quota
        st.caption(
            f"{rows:,} of {quota.rows:,} rows · {size / 1e6:,.0f} of {quota.megabytes:,} MB · "
            f"{spent(workspace, 'job_minutes'):.0f} of {quota.job_minutes:g} job minutes today"
        )
        with st.container(horizontal=True):
            if st.button("Leave", help="On a shared computer. The key opens it again."):
                _switch_to("")
            if st.button("Delete everything of mine now", type="primary", icon=":material/delete:"):
                delete_visitor(workspace)
                _switch_to("")
        with st.form("return", border=False, clear_on_submit=True):
            key = st.text_input(
                "Open another workspace by its key", type="password", autocomplete="off"
            )
            if st.form_submit_button("Open it"):
                if find_visitor(workspace.home, key):
                    _switch_to(key.strip())
                st.error("No workspace has that key. It may have expired.")
