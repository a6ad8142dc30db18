"""Uploading files: the preview, the problems, and saving."""

from pathlib import PurePath

import streamlit as st

from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Upload, read_files
from sag_core.formats.reading import JSON_SUFFIXES, TABLE_SUFFIXES
from sag_core.formats.templates import template_files
from sag_core.store.datasets import list_datasets
from sag_core.store.imports import import_bundle, preview_import
from sag_core.store.workspace import Workspace
from sag_core.ui import choices
from sag_core.ui.exhibits import download
from sag_core.ui.text import as_typed
from sag_core.views.previews import preview_tables
from sag_core.wording import plural

_PROBLEMS_SHOWN = 25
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


def choose_files() -> list[Upload]:
    if saved := st.session_state.pop("saved", None):
        st.success(as_typed(saved), icon=":material/check_circle:")
    files = st.file_uploader(
        "Answers, questions, a rubric or annotations, in any mix",
        type=[*TABLE_SUFFIXES, ".txt", *JSON_SUFFIXES],
        accept_multiple_files=True,
        key=f"upload {st.session_state.get('uploads_done', 0)}",
    )
    st.caption(
        "Each file is recognised by its columns. Nothing is saved until you have seen the preview."
    )
    return [Upload(file.name, file.getvalue()) for file in files]


def preview_and_save(workspace: Workspace, uploads: list[Upload], chosen: str | None) -> None:
    with st.card("Preview", border=True):
        try:
            with st.container(horizontal=True):
                slot = st.container(width=420)
                header = st.text_input(
                    "Column that holds the answers", placeholder="text", width=260
                ).strip()
            bundle = read_files(uploads, {"text": header} if header else None)
            with slot:
                name = _choose_name(workspace, bundle, chosen)
            report = preview_import(workspace, name, bundle)
        except SagError as error:
            _show_problems(error)
            return
        st.markdown(
            " ".join(map(_in_future, report.changes)) or "The data set already holds all of this."
        )
        for note in report.notes:
            st.caption(f":material/info: {as_typed(note)}")
        tables = preview_tables(bundle, report.questions)
        for tab, table in zip(st.tabs(list(tables)), tables.values(), strict=True):
            tab.html(table.to_html())
        if st.button("Save", type="primary", icon=":material/save:", disabled=not report.changes):
            st.session_state.saved = (
                f"Saved to {name}. {' '.join(import_bundle(workspace, name, bundle).changes)}"
            )
            st.session_state.uploads_done = st.session_state.get("uploads_done", 0) + 1
            choices.want(dataset=name)
            st.rerun()


def _in_future(change: str) -> str:
    verb, _, rest = change.partition(" ")
    verbs = {"Added": "add", "Updated": "update", "Replaced": "replace", "Cleared": "clear"}
    return f"Saving will {verbs.get(verb, verb.lower())} {rest}"


def _choose_name(workspace: Workspace, bundle: Bundle, chosen: str | None) -> str:
    """By default answers start a new data set, and the other tables join the chosen one."""
    known = [dataset.name for dataset in list_datasets(workspace)]
    stem = PurePath(bundle.files[0]).stem[:80]
    fresh = next(
        name
        for n in range(1, len(known) + 2)
        if (name := f"{stem} {n}" if n > 1 else stem) not in known
    )
    options = [fresh, *known]
    name = st.selectbox(
        "Into the data set",
        options,
        index=options.index(chosen) if chosen and not bundle.answers else 0,
        format_func=lambda name: name if name in known else f"{name} (new)",
        accept_new_options=True,
        help="Type a name to make a new one.",
    )
    return str(name).strip()


def _show_problems(error: SagError) -> None:
    problems = error.problems if isinstance(error, InputError) else (str(error),)
    lines = [
        f"- {as_typed(' '.join(problem.splitlines()))}" for problem in problems[:_PROBLEMS_SHOWN]
    ]
    lines += [f"- … and {len(problems) - _PROBLEMS_SHOWN:,} more."] * (
        len(problems) > _PROBLEMS_SHOWN
    )
    heading = f"**{plural(len(problems), 'problem')}. Nothing was saved.**"
    st.error("\n".join([heading, "", *lines]), icon=":material/error:")
