"""Uploading files: the preview, the problems, and saving."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Upload, read_files
from sag_core.formats.files import JSON_SUFFIXES, SUFFIXES, suffix_of
from sag_core.formats.placing import LABEL_MEANINGS, guess_meaning
from sag_core.formats.sheets import WORKBOOK_SUFFIXES
from sag_core.formats.templates import template_files
from sag_core.store.datasets import list_datasets, load_questions
from sag_core.store.imports import ImportReport, import_bundle, preview_import
from sag_core.store.matching import ImportOptions
from sag_core.store.workspace import Workspace
from sag_core.ui import choices
from sag_core.ui.exhibits import download
from sag_core.ui.text import as_typed
from sag_core.views.previews import annotations_html, preview_tables
from sag_core.wording import plural

_PROBLEMS_SHOWN = 25
_LABELS_OFFERED = 24
_MEANINGS = dict(
    zip(LABEL_MEANINGS, ("Positive", "Negative", "Just marked", "Leave it out"), strict=True)
)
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
        type=[*SUFFIXES, ".txt"],
        accept_multiple_files=True,
        key=f"upload {st.session_state.get('uploads_done', 0)}",
    )
    st.caption(
        "Exports of doccano, Label Studio, Prodigy and brat work too. "
        "Nothing is saved until you have seen the preview."
    )
    return [Upload(file.name, file.getvalue()) for file in files]


def preview_and_save(workspace: Workspace, uploads: list[Upload], chosen: str | None) -> None:
    with st.card("Preview", border=True):
        try:
            name, bundle, options = _read(workspace, uploads, chosen)
            report = preview_import(workspace, name, bundle, options)
        except SagError as error:
            problems = error.problems if isinstance(error, InputError) else (str(error),)
            st.error(
                _listed(f"{plural(len(problems), 'problem')}. Nothing was saved.", problems),
                icon=":material/error:",
            )
            return
        _show_report(bundle, report)
        label = "Save the rest" if report.unmatched else "Save"
        if st.button(label, type="primary", icon=":material/save:", disabled=not report.changes):
            saved = import_bundle(
                workspace, name, bundle, replace(options, skip_unmatched=bool(report.unmatched))
            )
            st.session_state.saved = f"Saved to {name}. {' '.join(saved.changes)}"
            st.session_state.uploads_done = st.session_state.get("uploads_done", 0) + 1
            choices.want(dataset=name)
            st.rerun()


def _read(
    workspace: Workspace, uploads: list[Upload], chosen: str | None
) -> tuple[str, Bundle, ImportOptions]:
    header = annotator = ""
    with st.container(horizontal=True):
        name_slot = st.container(width=360)
        if any(
            suffix_of(upload.name) in (".csv", ".tsv", *WORKBOOK_SUFFIXES) for upload in uploads
        ):
            header = st.text_input("Column that holds the answers", placeholder="text", width=240)
        if any(suffix_of(upload.name) in (*JSON_SUFFIXES, ".ann", ".zip") for upload in uploads):
            annotator = st.text_input(
                "Annotator, if a file names none", placeholder="The file's name", width=240
            )
    bundle = read_files(uploads, {"text": header} if header.strip() else None, annotator.strip())
    with name_slot:
        name = _choose_name(workspace, bundle, chosen)
    return (
        name,
        bundle,
        _choose_options(workspace, name, bundle) if bundle.markups else ImportOptions(),
    )


def _choose_options(workspace: Workspace, name: str, bundle: Bundle) -> ImportOptions:
    stored = [
        q for d in list_datasets(workspace) if d.name == name for q in load_questions(d).values()
    ]
    items = [
        *(item for question in stored for item in question.rubric.items),
        *(e.record[1].item_name for e in bundle.rubric),
    ]
    labels = {}
    with st.container(horizontal=True):
        for label in bundle.labels[:_LABELS_OFFERED]:
            meanings = list(dict.fromkeys([guess_meaning(label), *LABEL_MEANINGS, *items]))
            labels[label] = st.selectbox(
                f"The label **{as_typed(label)}** means",
                meanings,
                format_func=lambda m: _MEANINGS.get(m, f"The item {m}"),
                width=240,
            )
    is_doubtful = any(e.record.may_be_unread and not e.record.marks for e in bundle.markups)
    return ImportOptions(
        labels,
        add_answers=bool(stored) and st.checkbox("Add texts that match no answer as new answers"),
        keep_empty=is_doubtful
        and st.checkbox("Empty annotations mean “read it and marked nothing”"),
    )


def _show_report(bundle: Bundle, report: ImportReport) -> None:
    nothing = (
        "There is nothing to save."
        if report.unmatched
        else "The data set already holds all of this."
    )
    st.markdown(" ".join(map(_in_future, report.changes)) or nothing)
    for note in report.notes:
        st.caption(f":material/info: {as_typed(note)}")
    if report.unmatched:
        heading = (
            f"{plural(len(report.unmatched), 'annotation')} did not match, and will be left out."
        )
        st.warning(_listed(heading, report.unmatched), icon=":material/rule:")
    panes = {
        title: table.to_html() for title, table in preview_tables(bundle, report.questions).items()
    }
    if report.annotations:
        drawn = {"Annotations": annotations_html(report.annotations)}
        panes = panes | drawn if bundle.answers else drawn | panes
    for tab, html in zip(st.tabs(list(panes)) if panes else (), panes.values(), strict=True):
        tab.html(html)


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


def _listed(heading: str, problems: Sequence[str]) -> str:
    lines = [
        f"- {as_typed(' '.join(problem.splitlines()))}" for problem in problems[:_PROBLEMS_SHOWN]
    ]
    lines += [f"- … and {len(problems) - _PROBLEMS_SHOWN:,} more."] * (
        len(problems) > _PROBLEMS_SHOWN
    )
    return "\n".join([f"**{heading}**", "", *lines])
