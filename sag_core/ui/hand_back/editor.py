"""The form that edits one answer's feedback."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.graded_class import GradedClass
from sag_core.errors import ConflictError
from sag_core.records import Answer, AnswerKey
from sag_core.store.grading.feedback import FeedbackLine, save_feedback
from sag_core.ui.common import forms
from sag_core.ui.common.session import guarded, key_for
from sag_core.wording import plural, shortened

_CREDITED, _MISSING, _MISTAKE, _LEFT_OUT = "Credited", "Missing", "Mistake", "Left out"
_WIDTHS = (3, 6, 5)


@dataclass(frozen=True)
class _Editing:
    """An open form: the feedback that its author saw, and the values that it started with."""

    seen: Feedback | None
    """None after a conflict, until the page has shown what is stored now."""
    rows: tuple[tuple[str, FeedbackLine], ...]
    comments: tuple[str, ...]


def _key(graded: GradedClass, answer: Answer) -> str:
    return f"feedback editor {key_for(graded.dataset.id, answer.key)}"


def is_open(graded: GradedClass, answer: Answer) -> bool:
    return _key(graded, answer) in st.session_state


def opened_answers(graded: GradedClass) -> set[AnswerKey]:
    """Return the keys of the answers whose form this session has ever opened."""
    opened: set[AnswerKey] = st.session_state.setdefault(f"edited {graded.dataset.id}", set())
    return opened


def has_unsaved_text(graded: GradedClass, answer: Answer) -> bool:
    """Return whether the answer's form is open, and holds anything but what it started with."""
    key = _key(graded, answer)
    if not (editing := st.session_state.get(key)):
        return False
    rows, comments = _typed(key, editing)
    is_for_others = st.session_state.get(f"{key} to others", False)
    return is_for_others or (rows, comments) != (editing.rows, editing.comments)


def open_editor(graded: GradedClass, feedback: Feedback) -> None:
    """Start from what the teacher wrote, even for another score, and then the other ideas."""
    stored, draft = feedback.stored, feedback.draft
    lines = feedback.lines
    if stored and feedback.is_outdated and stored.lines is not None:
        lines = tuple(line for line in stored.lines if line not in feedback.retired)
    rows = [(_status(line), line) for line in lines]
    ideas = {line.idea for line in lines}
    # A retired line that the teacher brings back is theirs, whatever the model answer says.
    retired = (replace(line, sources=()) for line in feedback.retired)
    others = (*draft.lines, *draft.undecided, *retired)
    rows += [(_LEFT_OUT, line) for line in others if line.idea not in ideas]
    rows.append((_MISSING, FeedbackLine("", False)))
    editing = _Editing(feedback, tuple(rows), stored.comments if stored else ())
    key = _key(graded, feedback.answer)
    st.session_state[key] = editing
    opened_answers(graded).add(feedback.answer.key)
    forms.clear(f"{key} ")


def _status(line: FeedbackLine) -> str:
    return _CREDITED if line.is_credited else _MISTAKE if line.is_mistake else _MISSING


def show_editor(graded: GradedClass, feedback: Feedback) -> None:
    """Show the open form. What is typed in it stays until it is saved or cancelled."""
    key = _key(graded, feedback.answer)
    editing: _Editing = st.session_state[key]
    if not editing.seen:
        editing = st.session_state[key] = replace(editing, seen=feedback)
    seen = editing.seen or feedback
    with st.container(border=True):
        for place, (status, line) in enumerate(editing.rows):
            _show_row(f"{key} {place}", status, line, has_labels=place == 0)
        offered = graded.comments_to_offer(seen.answer.question_id)
        used = list(dict.fromkeys([*editing.comments, *offered]))
        forms.multiselect(
            "Comments that you wrote before",
            used,
            editing.comments,
            describe=lambda text: shortened(text, 120),
            placeholder="Choose any" if used else "None yet",
            select_all=False,
            key=f"{key} comments",
        )
        forms.text_area("A new comment", height=68, key=f"{key} new comment")
        others = graded.same_score(seen)
        to_others = forms.kept(f"{key} to others", False)
        if others:
            label = f"Add the comments to the {plural(len(others), 'other answer')} with this score"
            st.checkbox(label, **to_others)
        with st.container(horizontal=True):
            st.button(
                "Save feedback",
                type="primary",
                # After a conflict it is another button, so a double-click overwrites nothing.
                key=f"{key} save {key_for(seen.score, seen.stored)}",
                on_click=guarded(save),
                args=(graded, seen.answer),
            )
            st.button(
                "Cancel", key=f"{key} cancel", on_click=st.session_state.pop, args=(key, None)
            )


def _show_row(key: str, status: str, line: FeedbackLine, *, has_labels: bool) -> None:
    shown_as, idea, words = st.columns(_WIDTHS, gap="xsmall")
    labels: dict[str, Any] = {"label_visibility": "visible" if has_labels else "collapsed"}
    with shown_as:
        statuses = [_CREDITED, _MISSING, _MISTAKE, _LEFT_OUT]
        forms.selectbox("Shown as", statuses, status, key=f"{key} status", **labels)
    with idea:
        field: Any = forms.text_area if "\n" in line.idea else forms.text_input
        field("Idea", line.idea, key=f"{key} idea", placeholder="Another idea", **labels)
    with words:
        forms.text_input("Student's words", line.words, key=f"{key} words", **labels)


def _typed(
    key: str, editing: _Editing
) -> tuple[tuple[tuple[str, FeedbackLine], ...], tuple[str, ...]]:
    """Return the rows and the comments that the form holds now."""
    state = st.session_state
    rows = tuple(
        (
            state.get(f"{key} {place} status", status),
            replace(
                line,
                idea=state.get(f"{key} {place} idea", line.idea),
                words=state.get(f"{key} {place} words", line.words),
            ),
        )
        for place, (status, line) in enumerate(editing.rows)
    )
    comments = [
        *state.get(f"{key} comments", editing.comments),
        state.get(f"{key} new comment", ""),
    ]
    return rows, tuple(text for text in comments if text.strip())


def save(graded: GradedClass, answer: Answer) -> None:
    """Store what the answer's form holds, and close it. After an error it stays open."""
    key, state = _key(graded, answer), st.session_state
    if not (editing := state.get(key)) or not (seen := editing.seen):
        return
    rows, comments = _typed(key, editing)
    lines = [
        replace(line, is_credited=status == _CREDITED, is_mistake=status == _MISTAKE)
        for status, line in rows
        if status != _LEFT_OUT and line.idea.strip()
    ]
    # Lines that were left as drafted go on following the rubric.
    is_as_drafted = tuple(lines) == seen.draft.lines
    changes = [seen.change(None if is_as_drafted else lines, comments)]
    if state.get(f"{key} to others"):
        changes += [graded.with_comments(other, comments) for other in graded.same_score(seen)]
    try:
        save_feedback(graded.dataset, changes)
    except ConflictError as error:
        state[key] = replace(editing, seen=None)
        raise ConflictError(
            f"{error} It is shown as it is now, above what you typed. Save again to use yours."
        ) from error
    state.pop(key, None)
