"""One student's feedback as it will be printed, and the forms that edit it."""

import streamlit as st

from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.graded_class import GradedClass
from sag_core.classroom.hand_back.students import Student
from sag_core.records import AnswerKey
from sag_core.store.grading.feedback import save_feedback
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for
from sag_core.ui.hand_back import editor
from sag_core.views.feedback import feedback_html
from sag_core.wording import plural, shortened


def show_student(graded: GradedClass) -> None:
    """Show the box that chooses a student, and that student's feedback."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        student = _choose_student(graded)
        _offer_rewording(graded)
    for feedback in map(graded.feedback, student.answers):
        with st.container(gap="xsmall"):
            st.html(feedback_html(feedback, graded.headings))
            if editor.is_open(graded, feedback.answer):
                editor.show_editor(graded, feedback)
            else:
                _offer_editing(graded, feedback)


def _choose_student(graded: GradedClass) -> Student:
    """Show the list of students and the buttons that go on, which save what was typed first."""
    roster = graded.roster
    ids = list(roster.by_id)
    # A box keeps showing its old label, so new names need a new box.
    box = f"hand back student {key_for(graded.dataset.id, [s.label for s in graded.students])}"
    chosen = forms.selectbox(
        "Feedback for", ids, describe=lambda key: shortened(roster.describe(key), 80), key=box
    )

    def go_to(target: AnswerKey) -> None:
        for answer in roster.by_id[chosen].answers:
            if editor.has_unsaved_text(graded, answer):
                editor.save(graded, answer)
        st.session_state[box] = target

    place = ids.index(chosen)
    following = ids[place + 1 :] + ids[:place]
    to_check = (key for key in following if _needs_a_look(graded, roster.by_id[key]))
    for label, target, help in (
        ("Next", next(iter(following), None), None),
        ("Next to check", next(to_check, None), "Feedback that is still open, or held back."),
    ):
        st.button(
            label, disabled=target is None, help=help, on_click=guarded(go_to), args=(target,)
        )
    return roster.by_id[chosen]


def _needs_a_look(graded: GradedClass, student: Student) -> bool:
    return any(
        feedback.is_open or feedback.is_outdated or feedback.retired
        for feedback in map(graded.feedback, student.answers)
    )


def _offer_editing(graded: GradedClass, feedback: Feedback) -> None:
    if feedback.score is None:
        st.caption("This answer gets feedback once its score is final.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Edit feedback",
            icon=":material/edit:",
            type="tertiary",
            key=f"edit feedback {key_for(graded.dataset.id, feedback.answer.key)}",
            on_click=editor.open_editor,
            args=(graded, feedback),
        )
        if feedback.stored and feedback.is_outdated:
            score = escape_markdown(feedback.question.score_name(feedback.stored.score))
            st.caption(f":orange[What you wrote for the score {score} is held back.]")
        elif feedback.retired:
            count = plural(len(feedback.retired), "edited line")
            st.caption(f":orange[Held back, as the question's ideas have changed: {count}.]")
        elif feedback.is_open:
            st.caption(":orange[It is unclear why this lost marks.]")


def _offer_rewording(graded: GradedClass) -> None:
    """Show the form that changes a comment on every answer that has it."""
    comments = graded.comments()
    with st.popover("Comments", icon=":material/chat:", type="tertiary", disabled=not comments):
        if not comments:
            return
        old = forms.selectbox(
            "Comment",
            comments,
            describe=lambda text: shortened(text, 80),
            key=f"comment to reword {graded.dataset.id}",
            width=420,
        )
        key = f"reword {key_for(graded.dataset.id, old)}"

        def save() -> None:
            save_feedback(graded.dataset, graded.reworded(old, st.session_state[f"{key} text"]))
            forms.clear(f"{key} ")

        forms.text_area("New wording", old, key=f"{key} text", width=420)
        count = plural(len(graded.reworded(old, old)), "answer")
        st.button(f"Reword on {count}", key=f"{key} save", on_click=guarded(save))
