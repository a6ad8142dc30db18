"""Public data sets on the Data page."""

import streamlit as st

from sag_core.public_data.fetching import PUBLIC_SETS, fetch
from sag_core.store.handle import Workspace
from sag_core.ui.common import choices
from sag_core.ui.common.markdown import escape_markdown


def show_public_sets(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Public data set",
            PUBLIC_SETS,
            format_func=lambda n: PUBLIC_SETS[n].title,
            label_visibility="collapsed",
        )
        is_asked = st.button("Download", icon=":material/cloud_download:")
    source = PUBLIC_SETS[name]
    st.caption(
        escape_markdown(
            f"{source.description}\nLicence: {source.licence}.\nCite: {source.citation}."
        )
    )
    if is_asked:
        with st.spinner(f"Downloading {source.title} from its authors' repository…"):
            report = fetch(workspace, name)
        outcome = [f"Saved to {name}.", *report.changes] if report.changes else ["Nothing changed."]
        st.session_state.saved = " ".join([*outcome, *report.notes])
        choices.want(dataset=name)
        st.rerun()
