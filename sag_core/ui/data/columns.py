"""The step in which the user says which column is which."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from sag_core.formats import ReadOptions, Upload
from sag_core.formats.column_preview import Outline, outline
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.people.personal import personal_columns
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.data.doubts import choose_encoding
from sag_core.views.previews import sheet_rows
from sag_core.wording import shortened

_FIELDS = {
    "text": "Answer",
    "score": "Score",
    "question_id": "Question",
    "answer_id": "Answer's id",
    "score2": "Second rater's score",
}
_ROW_AN_ANSWER, _ROW_A_STUDENT = "One row an answer", "One row a student, one column a question"
_ROW_A_QUESTION = "One row a question"
_QUESTION_FIELDS = {"prompt": "Question", "reference": "Model answer", "max_score": "Points"}
_EXPORTS = {"Moodle": "Moodle", "Canvas": "Canvas", "New Quizzes": "Canvas"}
_MOST_LABELS = 20


def choose_reading(uploads: Sequence[Upload], options: ReadOptions, key: str) -> ReadOptions | None:
    """Ask for the encoding and the columns, and return the options. None until enough is chosen.

    `key` names the upload.
    """
    options = choose_encoding(uploads, options)
    if not (found := outline(uploads, options)):
        return options
    if platform := _EXPORTS.get(found.kind or ""):
        st.caption(f":material/check_circle: This is a {platform} export.")
    elif not found.kind:
        st.markdown(f"Which columns of **{escape_markdown(found.sheet.name)}** hold the answers?")
    with st.expander("Columns", expanded=not found.kind, type="compact"):
        st.html(sheet_rows(found.sheet).to_html())
        shapes = [_ROW_AN_ANSWER, _ROW_A_STUDENT]
        if platform:
            shapes.insert(0, f"As {platform} lays them out")
        elif not found.kind and not options.ignore_scores:
            shapes.append(_ROW_A_QUESTION)
        shape = st.segmented_control("The file has", shapes, default=shapes[0], required=True)
        if shape == _ROW_AN_ANSWER:
            found, chosen = _choose_fields(found)
            options = replace(options, columns=chosen)
        elif shape == _ROW_A_QUESTION:
            chosen = _choose_question_fields(found)
            return replace(options, columns=chosen) if "prompt" in chosen else None
        elif shape == _ROW_A_STUDENT:
            options = _choose_questions(found, options, key)
    is_detected = found.kind and shape == shapes[0]
    if not (is_detected or options.answer_columns or options.columns.get("text")):
        return None
    scored_in = options.score_columns or [
        options.columns.get("score", found.header_of("score") or "")
    ]
    words = [] if options.ignore_scores else found.score_words(scored_in)
    needed = {word for word in words if not means_no_score(word)}
    if 1 < len(words) <= _MOST_LABELS:
        with st.container(horizontal=True):
            order, unused = st.container(), st.container(width=300)
        with unused:
            more = forms.text_input(
                "Labels that nobody got",
                key=f"more labels {key}",
                placeholder="Separated by commas",
            )
        further = [label.strip() for label in more.split(",") if label.strip()]
        with order:
            labels = forms.multiselect(
                "The scores are words. Pick them in order, from the lowest to the highest",
                list(dict.fromkeys([*words, *further])),
                key=f"labels {key}",
                select_all=False,
            )
        if not needed.union(further) <= set(labels):
            return None
        options = replace(options, score_labels=tuple(labels))
    return options if options.ignore_scores else _choose_what_to_store(found, options, key)


def _choose_what_to_store(found: Outline, options: ReadOptions, key: str) -> ReadOptions:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        leave_out = forms.multiselect(
            "Other columns not to store",
            found.headers,
            key=f"leave out {key}",
            describe=_short,
            placeholder="None",
            width=360,
        )
        keeps = bool(personal_columns(found.sheet)) and st.checkbox(
            "Store the names and e-mail addresses too",
            help="The grade sheet has them either way: it takes them from your upload.",
        )
    return replace(options, keep_personal=keeps, leave_out=tuple(leave_out))


def _column_box(label: str, found: Outline, default: str | None, **widget: Any) -> str:
    options = ["", *found.headers]
    labels = forms.distinct_labels(options, _short)
    chosen: str = st.selectbox(label, options, options.index(default or ""), labels, **widget)
    return chosen


def _short(header: str) -> str:
    return shortened(header, 60) or "None"


def _choose_fields(found: Outline) -> tuple[Outline, dict[str, str]]:
    """Ask for each field's column.

    Returns the sheet as it is understood once the answers' column is known, and the choices that
    differ from that.
    """
    chosen = {}
    with st.container(horizontal=True):
        for ours, label in _FIELDS.items():
            detected = found.header_of(ours)
            if (theirs := _column_box(label, found, detected)) != (detected or ""):
                chosen[ours] = theirs
                found = found.with_text_in(theirs) if ours == "text" else found
    return found, chosen


def _choose_question_fields(found: Outline) -> dict[str, str]:
    with st.container(horizontal=True):
        chosen = {
            ours: _column_box(label, found, found.header_of(ours), key=f"column of {ours}")
            for ours, label in _QUESTION_FIELDS.items()
        }
    return {ours: theirs for ours, theirs in chosen.items() if theirs}


def _choose_questions(found: Outline, options: ReadOptions, key: str) -> ReadOptions:
    answers = forms.multiselect(
        "Columns of answers", found.headers, key=f"answer columns {key}", describe=_short
    )
    with st.container(horizontal=True):
        scores = []
        for header in answers:
            label = f"Scores of {escape_markdown(shortened(header, 30))}"
            scores.append(_column_box(label, found, None, key=f"scores of {header}", width=260))
    return replace(
        options, answer_columns=tuple(answers), score_columns=tuple(scores) if any(scores) else ()
    )
