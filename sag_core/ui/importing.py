"""Uploading files: the preview, the problems, and saving."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from sag_core import limits
from sag_core.config import read_config
from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Entry, ReadOptions, Upload, read_files
from sag_core.formats.files import JSON_SUFFIXES, SUFFIXES, suffix_of
from sag_core.formats.placing import LABEL_MEANINGS, guess_meaning
from sag_core.formats.questions import COLUMNS as QUESTION_COLUMNS
from sag_core.formats.templates import template_files
from sag_core.grading.review import TAKEN_FROM
from sag_core.records import Question
from sag_core.store.datasets import (
    Dataset,
    get_dataset,
    list_datasets,
    load_answers,
    load_questions,
)
from sag_core.store.imports import ImportReport, import_bundle, preview_import
from sag_core.store.matching import ImportOptions
from sag_core.store.workspace import Workspace
from sag_core.ui import choices, mapping, session
from sag_core.ui.exhibits import download
from sag_core.ui.frame import Context
from sag_core.ui.text import as_typed
from sag_core.views.previews import annotations_html, preview_tables
from sag_core.wording import plural

_PROBLEMS_SHOWN = 25
_LABELS_OFFERED = 24
_ORIGINALS_KEPT = 4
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


def choose_files(label: str, key: str = "upload") -> list[Upload]:
    files = st.file_uploader(
        label,
        type=[*SUFFIXES, ".txt"],
        accept_multiple_files=True,
        key=f"{key} {st.session_state.get('uploads_done', 0)}",
        max_upload_size=read_options(session.workspace()).megabytes,
    )
    return [Upload(file.name, file.getvalue()) for file in files]


def show_saved() -> None:
    if saved := st.session_state.pop("saved", None):
        st.success(as_typed(saved), icon=":material/check_circle:")


def read_options(workspace: Workspace, question_id: str = "") -> ReadOptions:
    if not workspace.is_visitor:
        return ReadOptions(question_id=question_id)
    rows = read_config().quota.rows
    return ReadOptions(question_id=question_id, megabytes=limits.DEMO_FILE_MEGABYTES, rows=rows)


def originals(dataset: Dataset) -> list[Bundle]:
    """The answers files that this browser session saved, with their names. They are not stored."""
    kept: dict[int, list[Bundle]] = st.session_state.setdefault("originals", {})
    stored = {(a.key, a.text) for a in load_answers(dataset)} if dataset.id in kept else set()
    return [
        bundle
        for bundle in kept.get(dataset.id, [])
        if all((entry.record.key, entry.record.text) in stored for entry in bundle.answers)
    ]


def _keep_original(dataset: Dataset, bundle: Bundle) -> None:
    if len(bundle.grids) == 1:
        others = [other for other in originals(dataset) if other.files != bundle.files]
        st.session_state.originals[dataset.id] = [*others, bundle][-_ORIGINALS_KEPT:]


def preview_and_save(
    context: Context, uploads: list[Upload], answering: Question | None = None
) -> None:
    """`answering` is the chosen data set's question that the user says these are answers to."""
    workspace = context.workspace
    with st.card("Preview", border=True):
        try:
            if not (bundle := _read(workspace, uploads, answering)):
                return
            name = _choose_name(context, bundle, answering)
            if answering and name != context.dataset.name:
                _bring_questions(context, bundle)
            options = (
                _choose_options(workspace, name, bundle) if bundle.markups else ImportOptions()
            )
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
            _keep_original(get_dataset(workspace, name), bundle)
            st.session_state.saved = f"Saved to {name}. {' '.join(saved.changes)}"
            st.session_state.uploads_done = st.session_state.get("uploads_done", 0) + 1
            choices.want(dataset=name)
            st.rerun()


def _read(workspace: Workspace, uploads: list[Upload], answering: Question | None) -> Bundle | None:
    given = read_options(workspace, answering.question_id if answering else "")
    if not (options := mapping.choose_reading(uploads, given)):
        return None
    if any(suffix_of(upload.name) in (*JSON_SUFFIXES, ".ann", ".zip") for upload in uploads):
        label = "Annotator, if a file names none"
        annotator = st.text_input(label, placeholder="The file's name", width=360).strip()
        options = replace(options, annotator=annotator)
    return read_files(uploads, options)


def _bring_questions(context: Context, bundle: Bundle) -> None:
    """So that the chosen data set's rubrics and graders serve the new one."""
    answered = {entry.record.question_id for entry in bundle.answers}
    with_rubric = {entry.record[0] for entry in bundle.rubric}
    for name, question in context.explainer.questions.items():
        if name in answered:
            levels = question.scale.levels if question.scale else ()
            stated = replace(question, levels=levels, extra={TAKEN_FROM: context.dataset.name})
            bundle.questions.append(
                Entry(stated, context.dataset.name, frozenset(QUESTION_COLUMNS))
            )
            rows = () if name in with_rubric else question.rubric.rows
            bundle.rubric += [Entry((name, row), context.dataset.name) for row in rows]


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


def _choose_name(context: Context, bundle: Bundle, answering: Question | None) -> str:
    """By default answers start a new data set, and the other tables join the chosen one."""
    known = [dataset.name for dataset in list_datasets(context.workspace)]
    chosen = context.chosen_dataset
    if not chosen or (chosen.is_example and not chosen.is_prepared):
        joins = None
    elif bundle.answers:
        joins = chosen.name if answering and not chosen.is_prepared else None
    else:
        joins = chosen.name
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
        index=options.index(joins) if joins else 0,
        format_func=lambda name: name if name in known else f"{name} (new)",
        accept_new_options=True,
        width=360,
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
