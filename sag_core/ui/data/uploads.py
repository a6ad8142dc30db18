"""The upload box, the templates, and the uploaded files that a browser session keeps."""

from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import streamlit as st

from sag_core.formats import Bundle, ReadOptions, Upload
from sag_core.formats.files.gathering import SUFFIXES
from sag_core.formats.tables.templates import template_files
from sag_core.store.datasets import (
    Dataset,
    load_answers,
)
from sag_core.store.handle import Workspace
from sag_core.ui.common import session
from sag_core.ui.common.downloads import download

_TEMPLATE_HELP = {
    "answers": "Only `text` is required. Add `score` to train on it.",
    "questions": "The prompt, the reference answer and the scale.",
    "rubric": "Keyphrases, and the points that they earn.",
    "annotations": "Highlights, as character offsets in JSON Lines.",
}


def show_templates() -> None:
    for name, data in template_files().items():
        table = PurePath(name).stem
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            download(table.capitalize(), f"template {name}", data, width=140)
            st.caption(_TEMPLATE_HELP[table])


def choose_files(label: str, key: str = "upload") -> list[Upload]:
    """Show an upload box, and return its files. It is emptied after each saved import."""
    files = st.file_uploader(
        label,
        type=[*SUFFIXES, ".txt"],
        accept_multiple_files=True,
        key=f"{key} {st.session_state.get('uploads_done', 0)}",
        max_upload_size=read_options(session.workspace()).megabytes,
    )
    return [Upload(file.name, file.getvalue()) for file in files]


def read_options(workspace: Workspace, question_id: str = "") -> ReadOptions:
    """Return the options for reading a file, with the limits of this workspace."""
    return replace(workspace.read_options, question_id=question_id)


class _Checked(NamedTuple):
    """A session's files, and those of them whose answers the data set has at this revision."""

    dataset: Dataset
    bundles: list[Bundle]
    fitting: list[Bundle]


def kept_originals(dataset: Dataset) -> list[Bundle]:
    """Return the answers files that this session saved, with their names, which are not stored."""
    kept: dict[int, list[Bundle]] = st.session_state.setdefault("originals", {})
    if not (bundles := kept.get(dataset.id)):
        return []
    # Checking them reads every answer, so it is done again only after a change.
    checked: _Checked | None = st.session_state.get("checked originals")
    if not (checked and checked.dataset == dataset and checked.bundles is bundles):
        stored = {(a.key, a.text) for a in load_answers(dataset)}
        fitting = [
            bundle
            for bundle in bundles
            if all((entry.record.key, entry.record.text) in stored for entry in bundle.answers)
        ]
        checked = st.session_state["checked originals"] = _Checked(dataset, bundles, fitting)
    return checked.fitting


def keep_original(dataset: Dataset, bundle: Bundle) -> None:
    """Keep a saved answers file in the session, in place of those whose answers it has too.

    A name tells nothing, as every paste has the same one, and so may an export of late students.
    """
    if bundle.grids:
        keys = {entry.record.key for entry in bundle.answers}
        others = [
            other
            for other in kept_originals(dataset)
            if not keys.issuperset(entry.record.key for entry in other.answers)
        ]
        st.session_state.originals[dataset.id] = [*others, bundle]
