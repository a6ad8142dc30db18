"""Previewing what uploaded files would change, and saving that."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import streamlit as st

from sag_core.classroom.same_quiz import SameQuiz, UploadedQuiz
from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Upload
from sag_core.formats.doubts import DoubtError
from sag_core.formats.tools.placing import LABEL_MEANINGS, guess_meaning
from sag_core.records import Question
from sag_core.store.datasets import get_dataset
from sag_core.store.handle import Workspace
from sag_core.store.imports import ImportReport, import_bundle, preview_import
from sag_core.store.merging.matching import ImportOptions
from sag_core.ui.common import choices, forms
from sag_core.ui.common.frame import Context
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.data import columns
from sag_core.ui.data.destination import (
    Destination,
    choose_destination,
    find_class,
    questions_in,
)
from sag_core.ui.data.doubts import Interview
from sag_core.ui.data.earlier_class import choose_earlier_class
from sag_core.ui.data.uploads import keep_original, read_options
from sag_core.views.previews import annotations_html, preview_tables
from sag_core.wording import first_few, plural

_PROBLEMS_SHOWN = 25
_LABELS_OFFERED = 24
_DOUBLE_CLICK_SECONDS = 2
_MEANINGS = dict(
    zip(LABEL_MEANINGS, ("Positive", "Negative", "Just marked", "Leave it out"), strict=True)
)


def show_saved() -> None:
    """Say what was just saved. The rerun of a double-click's second click says it again."""
    if saved := st.session_state.pop("saved", None):
        st.session_state.last_saved = saved, time.monotonic()
    message, first_shown = st.session_state.get("last_saved", ("", 0.0))
    place = st.empty()  # always there, or the fields below would be drawn anew when it goes
    if message and time.monotonic() - first_shown < _DOUBLE_CLICK_SECONDS:
        place.success(escape_markdown(message), icon=":material/check_circle:")


@dataclass(frozen=True)
class _Preview:
    """An import as the page shows it. Save does this, or nothing."""

    bundle: Bundle
    options: ImportOptions
    report: ImportReport


def preview_and_save(
    context: Context,
    uploads: list[Upload],
    answering: Question | None = None,
    *,
    names_in_text: bool | None = None,
) -> None:
    """Show what the uploads would change, and a button that saves just that.

    `answering` is the chosen data set's question that the user says these are answers to.
    `names_in_text` is the field of `ReadOptions`, if the user has been asked that already.
    """
    upload_key = _upload_key(uploads)
    # Unlike `upload_key`, this stays the same while pasted answers are edited.
    form_key = f"{st.session_state.get('uploads_done', 0)} {[upload.name for upload in uploads]}"
    given = read_options(context.workspace, answering.question_id if answering else "")
    destination = preview = None
    with st.card("Preview", border=True):
        # In one container, so that Save is not drawn anew when the preview changes.
        with st.container(), _showing_problems():
            reading = columns.choose_reading(
                uploads, replace(given, names_in_text=names_in_text), upload_key
            )
            interview = Interview(uploads, reading, upload_key) if reading else None
            if not (interview and interview.ask_about_files()):
                return
            bundle = interview.bundle()
            holder, question_id = find_class(context, uploads, interview.reading, bundle)
            destination = choose_destination(context, bundle, answering, holder, form_key)
            if holder and destination.name == holder.name:
                interview.reading = replace(interview.reading, question_id=question_id)
            elif holder:
                st.caption(
                    f":material/info: {escape_markdown(holder.name)} seems to hold this class "
                    "already. The scores given there do not come along."
                )
            quiz = UploadedQuiz(context.workspace, interview.bundle(), destination.name)
            if answering and destination.name != context.dataset.name:
                same: SameQuiz | None = quiz.matched_with(context.dataset, by_id=True)
            else:
                same = choose_earlier_class(quiz, holder, form_key)
            earlier = same.to_take_over() if same else {}
            preview = _preview(context.workspace, interview, destination.name, earlier, upload_key)
            if preview:
                _show_report(preview.report)
        if destination:
            with _showing_problems():
                _offer_saving(context.workspace, destination, preview, form_key)


@contextmanager
def _showing_problems() -> Iterator[None]:
    try:
        yield
    except SagError as error:
        problems = error.problems if isinstance(error, InputError) else (str(error),)
        heading = f"{plural(len(problems), 'problem')}. Nothing was saved."
        st.error(_listed(heading, problems), icon=":material/error:")


def _offer_saving(
    workspace: Workspace, destination: Destination, preview: _Preview | None, form_key: str
) -> None:
    """Show Save. What it would do to a stored data set must have been on screen at the click."""
    name = destination.name
    fingerprint = preview.report.fingerprint if preview and not destination.is_new else None
    unmatched = len(preview.report.unmatched) if preview else 0
    if not forms.submit_button(
        "Save the rest" if unmatched else "Save",
        key=f"save {form_key}",
        shown=(name, fingerprint, unmatched),
        is_harmless=destination.is_new and not (destination.is_default or unmatched),
        type="primary",
        icon=":material/save:",
    ):
        return
    if not preview:
        st.warning("Nothing was saved. See the question or the problem above.")
        return
    options = replace(preview.options, skip_unmatched=bool(unmatched))
    if unmatched and not preview.report.changes:
        raise SagError("None of the annotations matches an answer.")
    saved = import_bundle(workspace, name, preview.bundle, options, previewed=preview.report)
    keep_original(get_dataset(workspace, name), saved.bundle)
    changes = " ".join(saved.changes)
    st.session_state.saved = (
        f"Saved to {name}. {changes}" if changes else f"{name} already holds all of this."
    )
    st.session_state.uploads_done = st.session_state.get("uploads_done", 0) + 1
    choices.want(dataset=name)
    st.rerun()


def _preview(
    workspace: Workspace,
    interview: Interview,
    name: str,
    earlier: Mapping[str, Question],
    upload_key: str,
) -> _Preview | None:
    """Return what the import would do to this data set, or None until each doubt has a reply."""
    if (bundle := interview.bundle()).markups:
        interview.options = _choose_annotation_options(workspace, name, bundle, upload_key)
    # Their boxes are drawn after the preview, which tells whether they matter.
    clear_key, new_key = f"clear {upload_key} {name}", f"new students {upload_key} {name}"
    clears, adds = (st.session_state.get(key, False) for key in (clear_key, new_key))
    interview.options = replace(
        interview.options, clear_empty=clears, new_students=adds, earlier=earlier
    )
    report = None
    try:
        while not report:
            bundle = interview.bundle()
            try:
                report = preview_import(workspace, name, bundle, interview.options)
            except DoubtError as error:
                if interview.has_asked(error.doubts[0]):
                    raise
                if not interview.ask(error.doubts[0], name):
                    return None
    finally:
        if clears or (report and report.clearable):
            st.checkbox("Clear stored scores and other values where a cell is empty", key=clear_key)
        if adds or (report and report.inferred_matches and not interview.options.same_students):
            st.checkbox("Add the rows that match by their text as new students", key=new_key)
    return _Preview(bundle, interview.options, report)


def _upload_key(uploads: Sequence[Upload]) -> str:
    """Return the upload's digest for widgets' keys, so that no choice carries over to the next."""
    digest = hashlib.sha256()
    for upload in uploads:
        digest.update(upload.data)
    return f"{st.session_state.get('uploads_done', 0)} {digest.hexdigest()}"


def _choose_annotation_options(
    workspace: Workspace, name: str, bundle: Bundle, key: str
) -> ImportOptions:
    """Ask what an annotation tool's labels mean, and what to do with doubtful entries."""
    stored = questions_in(workspace, name).values()
    items = [
        *(item for question in stored for item in question.rubric.items),
        *(e.record[1].item_name for e in bundle.rubric),
    ]
    labels = {}
    with st.container(horizontal=True):
        for label in bundle.labels[:_LABELS_OFFERED]:
            meanings = list(dict.fromkeys([guess_meaning(label), *LABEL_MEANINGS, *items]))
            labels[label] = forms.selectbox(
                f"The label **{escape_markdown(label)}** means",
                meanings,
                key=f"meaning {key} {label}",
                describe=lambda m: _MEANINGS.get(m, f"The item {m}"),
                width=240,
            )
    is_doubtful = any(e.record.may_be_unread and not e.record.marks for e in bundle.markups)
    return ImportOptions(
        labels,
        add_answers=bool(stored) and st.checkbox("Add texts that match no answer as new answers"),
        keep_empty=is_doubtful
        and st.checkbox("Empty annotations mean “read it and marked nothing”"),
    )


def _show_report(report: ImportReport) -> None:
    bundle = report.bundle
    nothing = "The data set already holds all of this."
    if report.unmatched:
        nothing = "There is nothing to save."
    st.markdown(" ".join(map(_in_future, report.changes)) or nothing)
    for note in report.notes:
        st.caption(f":material/info: {escape_markdown(note)}")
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
    """Reword a change such as "Added 3 answers." as "Saving will add 3 answers."."""
    verb, _, rest = change.partition(" ")
    verbs = {"Added": "add", "Updated": "update", "Replaced": "replace", "Cleared": "clear"}
    return f"Saving will {verbs.get(verb, verb.lower())} {rest}"


def _listed(heading: str, problems: Sequence[str]) -> str:
    """Return Markdown for a bold heading and a list of the first problems."""
    shown = first_few(problems, _PROBLEMS_SHOWN)
    lines = [f"- {escape_markdown(' '.join(problem.splitlines()))}" for problem in shown]
    return "\n".join([f"**{heading}**", "", *lines])
