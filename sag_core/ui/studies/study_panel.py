"""A running study on the Studies page: links, progress and results."""

from functools import partial
from urllib.parse import urljoin

import streamlit as st

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.formats.files.writing import Table
from sag_core.results.studies import StudyResults
from sag_core.studies.erasure import erase_participant
from sag_core.studies.protocol import KIND_TITLES
from sag_core.studies.registry import (
    Participant,
    Study,
    delete_study,
    list_studies,
    renew_link,
    revoke_link,
    save_address,
)
from sag_core.studies.results import Responses
from sag_core.text import rules_of
from sag_core.ui.common import forms, frame
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.confirmation import TO_TRASH, confirm_button
from sag_core.ui.common.downloads import download
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, on_change
from sag_core.ui.studies.participant_page import LINK_PARAMETER
from sag_core.ui.studies.study_setup import CHOSEN_STUDY, describe_protocol


def _raw_records(study: Study) -> bytes:
    """Read the records now, since someone may have been erased after the page was drawn."""
    if all(stored.id != study.id for stored in list_studies(study.dataset)):
        raise SagError(f"The study “{study.name}” has been deleted.")
    return Responses(study).raw_table().to_xlsx()


def choose_study(stored: list[Study]) -> Responses:
    """Show the choice of a study, with its download and Delete, and return its results."""
    by_id = {study.id: study for study in stored}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = forms.selectbox(
            "Study",
            list(by_id),
            key=CHOSEN_STUDY,
            describe=lambda study_id: by_id[study_id].name,
            label_visibility="collapsed",
        )
        study = by_id[chosen]
        results = Responses(study)
        st.button("Refresh", icon=":material/refresh:")
        download(
            "Raw records",
            f"{study.name} records.xlsx",
            partial(_raw_records, study),
            reads_store_on_click=True,
        )
        confirm_button(
            "Delete",
            target=f"study {study.id}",
            question=f"Delete **{escape_markdown(study.name)}**? Its links stop working, and its "
            f"annotations stay. {TO_TRASH}",
            confirm="Delete this study",
            action=partial(delete_study, study),
        )
    protocol = study.protocol
    language = rules_of(protocol.design.language).name
    kind = KIND_TITLES[protocol.design.kind]
    caption = f"{kind} · in {language} · {describe_protocol(protocol)}"
    if protocol.run_name:
        caption += f" Highlights are {protocol.design.method}, from {protocol.run_name}."
    st.caption(escape_markdown(caption))
    return results


def _choose_address(study: Study) -> str | None:
    """Show the address that links start with, and return it. None if what is typed was refused."""
    address = study.address or urljoin(st.context.url or "http://localhost:8501/", ".").rstrip("/")
    key = f"study {study.id} address"

    def save(typed: str) -> None:
        save_address(study, typed)
        forms.clear(key)

    typed = forms.text_input(
        "The address at which participants reach this server",
        address,
        key=key,
        max_chars=200,
        on_change=on_change(key, guarded(save)),
        width=460,
    )
    return address if typed == address else None


def show_participants(results: Responses) -> None:
    if read_config().mode == "local":
        st.info(
            "These links work on this computer only. For others to reach them, "
            "start the app in team mode, as `docs/reference/hosting.md` says under “A team”.",
            icon=":material/lan:",
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (address := _choose_address(results.study)):
            st.caption("This address is not saved, so there are no links. Correct it, or empty it.")
            return
        links = {
            p.code: f"{address}/?{LINK_PARAMETER}={p.token}"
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
        # With the link in each key, a second click finds no button for the link that follows.
        target = f"{participant.id}_{participant.token}"
        with st.popover("Manage", key=f"manage_{target}"):
            revoke = guarded(partial(revoke_link, participant))
            st.button("Revoke the link", key=f"revoke_{target}", on_click=revoke, disabled=not link)
            renew = guarded(partial(renew_link, participant))
            st.button("Make a new link", key=f"renew_{target}", on_click=renew)
            confirm_button(
                f"Erase {participant.code}",
                target=f"participant {target}",
                question=f"Erase the scores, marks and ratings of **{participant.code}**, and "
                "revoke their link? This is for someone who withdraws, and cannot be undone.",
                confirm="Erase for good",
                action=partial(erase_participant, participant),
                icon=":material/delete_forever:",
            )


def show_results(responses: Responses) -> None:
    """Show the study's tables and charts."""
    if not responses.gradings:
        frame.empty("Results appear once a participant has graded an answer.")
    cards = Cards(results := StudyResults(responses))
    if results.waiting:
        st.info(
            f"{results.waiting} of {len(responses.participants)} participants have not "
            "finished, so these figures will change."
        )
    if cards.show("grading"):
        frame.link("alignment", "Their highlights are on the Alignment page")
    cards.show("table-3")
    cards.show_row("accuracy", "time")
    cards.show_rest()
