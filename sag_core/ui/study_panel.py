"""A running study on the Studies page: links, progress and results."""

from urllib.parse import urljoin

import streamlit as st

from sag_core.config import read_config
from sag_core.formats.writing import Table
from sag_core.studies.protocol import KIND_TITLES
from sag_core.studies.registry import (
    Participant,
    Study,
    delete_study,
    erase_participant,
    renew_link,
    revoke_link,
)
from sag_core.studies.results import Results
from sag_core.ui import frame
from sag_core.ui.exhibits import download, show
from sag_core.ui.participating import LINK_PARAMETER
from sag_core.ui.session import guarded
from sag_core.ui.study_setup import describe
from sag_core.ui.text import as_typed
from sag_core.views import studies


def choose_study(stored: list[Study]) -> Results:
    by_name = {study.name: study for study in stored}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        study = by_name[st.selectbox("Study", list(by_name), label_visibility="collapsed")]
        results = Results(study)
        st.button("Refresh", icon=":material/refresh:")
        download(
            "Raw records",
            f"{study.name} records.xlsx",
            lambda: results.raw_table().to_xlsx(),
            version=results.records,
        )
        with st.popover("Delete", icon=":material/delete:", key=f"delete_study_{study.id}"):
            st.markdown(
                "Its links and records go for good. Its annotations stay, and can no "
                "longer be erased by participant."
            )
            st.button(
                "Delete this study", type="primary", on_click=guarded(delete_study), args=(study,)
            )
    protocol = study.protocol
    source = f" Highlights are {protocol.design.method}, from {protocol.run_name}." * bool(
        protocol.run_name
    )
    st.caption(as_typed(f"{KIND_TITLES[protocol.design.kind]} · {describe(protocol)}{source}"))
    return results


def show_participants(results: Results) -> None:
    if read_config().mode == "local":
        st.info(
            "These links work on this computer only. For others to reach them, "
            "start with `SAG_MODE=team SAG_PASSWORD=… sag app`.",
            icon=":material/lan:",
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        own_address = urljoin(st.context.url or "http://localhost:8501/", ".")
        address = st.text_input(
            "The address at which participants reach this server", own_address, width=460
        )
        links = {
            p.code: f"{address.strip().rstrip('/')}/?{LINK_PARAMETER}={p.token}"
            for p in results.participants
            if p.token
        }
        download(
            "All links",
            f"{results.study.name} links.xlsx",
            Table(["participant", "link"], list(links.items())).to_xlsx(),
        )
    for participant in results.participants:
        _show_participant(participant, results.share_done(participant), links.get(participant.code))


def _show_participant(participant: Participant, share: float, link: str | None) -> None:
    with st.container(
        horizontal=True, vertical_alignment="center", wrap=False, key=f"seat_{participant.code}"
    ):
        # The group stays hidden until they start, so that it cannot sway who gets which link.
        group = f" · {participant.seat.group}" if participant.seat.group and share else ""
        state = "finished" if share == 1 else f"{share:.0%}" if share else "not started"
        st.progress(share, f"**{participant.code}** · {state}{group}", width=230)
        st.code(link or "The link is revoked.", language=None)
        with st.popover("Manage", key=f"manage_{participant.id}_{participant.token}"):
            st.button(
                "Revoke the link",
                key=f"revoke_{participant.id}",
                on_click=guarded(revoke_link),
                args=(participant,),
                disabled=not link,
            )
            st.button(
                "Make a new link",
                key=f"renew_{participant.id}",
                on_click=guarded(renew_link),
                args=(participant,),
            )
            st.caption(
                "For someone who withdraws: erasing deletes their scores, "
                "marks and ratings for good."
            )
            st.button(
                f"Erase {participant.code}",
                type="primary",
                key=f"erase_{participant.id}",
                on_click=guarded(erase_participant),
                args=(participant,),
            )


def show_results(results: Results) -> None:
    if not results.gradings:
        frame.empty("Results appear once a participant has graded an answer.")
    if waiting := sum(results.share_done(participant) < 1 for participant in results.participants):
        st.info(
            f"{waiting} of {len(results.participants)} participants have not "
            "finished, so these figures will change."
        )
    if results.study.protocol.design.kind == "annotation":
        show(studies.grading_table(results))
        frame.link("alignment", "Their highlights are on the Alignment page")
    else:
        table, *charts = studies.group_exhibits(results)
        show(table)
        for column, exhibit in zip(st.columns(2), charts, strict=True):
            with column:
                show(exhibit)
    if results.questionnaire():
        show(studies.questionnaire_table(results))
