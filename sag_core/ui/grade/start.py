"""The first step of the Grade page: uploading or pasting a class's answers."""

from collections.abc import Mapping
from dataclasses import replace

import streamlit as st

from sag_core.classroom.pasting import Layout, detect_layout, pasted_upload
from sag_core.formats import Upload
from sag_core.records import Question
from sag_core.store.datasets import QuestionCounts
from sag_core.ui.common import forms, frame
from sag_core.ui.data import importing
from sag_core.ui.data.uploads import choose_files
from sag_core.wording import shortened

_ADDING = "adding_answers"
_SAVE_STAYS_IN_VIEW = """<style>.st-key-class_preview [class*="st-key-submit-save-"] {
  align-self: flex-end; bottom: 1rem; position: sticky; z-index: 5;
}</style>"""


def begin_adding() -> None:
    """Have the Grade page ask for answers, until some are saved."""
    st.session_state[_ADDING] = st.session_state.get("uploads_done", 0)


def is_adding() -> bool:
    return bool(st.session_state.get(_ADDING) == st.session_state.get("uploads_done", 0))


def questions_to_grade(context: frame.Context, counts: Mapping[str, QuestionCounts]) -> list[str]:
    """Return the chosen data set's questions that are graded here, or none if it is no class.

    A class that came with all its scores is still corrected and handed back here.
    """
    if not context.chosen_dataset or context.dataset.is_read_only:
        return []
    names = [name for name, count in counts.items() if count.is_marked_here]
    if names or context.dataset.is_example:
        return names
    return [name for name, count in counts.items() if count.answers]


def ask_for_answers(context: frame.Context, *, can_go_back: bool) -> None:
    """Show the boxes for a file and for pasted answers, and the preview of what they hold."""
    st.html(_SAVE_STAYS_IN_VIEW)
    left, right = st.columns(2)
    with left.card("Upload the answers", border=True, height="stretch"):
        uploads = choose_files("An export from Moodle, Canvas or a form, or your own spreadsheet")
    names_in_text = None
    if not uploads:
        with right.card("Or paste them", border=True, height="stretch"):
            uploads, names_in_text = _pasted()
    if uploads:
        with st.container(key="class_preview"):
            question = _choose_question(context)
            importing.preview_and_save(context, uploads, question, names_in_text=names_in_text)
    else:
        st.caption(
            "Next you give a model answer for each question, and get a proposal for every answer. "
            "Students' names are not stored."
        )
    if can_go_back:
        st.button(
            "Back to grading",
            icon=":material/arrow_back:",
            type="tertiary",
            on_click=st.session_state.pop,
            args=(_ADDING, None),
        )


def _pasted() -> tuple[list[Upload], bool | None]:
    """Show the box for pasted answers, and return them as a file.

    With it comes False if the user has said that no names stand before the answers, or else None.
    """
    key = f"paste {st.session_state.get('uploads_done', 0)}"
    label = "One answer a line, or cells from a spreadsheet"
    text = forms.text_area(label, key=key)
    st.button("Read them")  # a click sends the text
    if not text.strip():
        return [], None
    layout = detect_layout(text)
    key = f"{key} {layout}"
    label = "The first row is headings" if layout.is_table else "The first line is a heading"
    is_header = st.checkbox(label, **forms.kept(f"header {key}", layout.has_header))
    layout = replace(layout, has_header=is_header)
    has_names = layout.separator and not layout.is_table
    if has_names and not st.checkbox(
        "Each line starts with a student's name, which is not stored",
        **forms.kept(f"names {key}", True),
    ):
        return [pasted_upload(text, Layout(has_header=is_header))], False
    return [pasted_upload(text, layout)], None


def _choose_question(context: frame.Context) -> Question | None:
    """Ask whether these answer a question of the chosen data set, and return that one."""
    chosen = context.chosen_dataset
    if not chosen or chosen.is_example or not (questions := context.explainer.questions):
        return None
    name = forms.selectbox(
        "These are answers to",
        [None, *questions],
        key=f"answers to {chosen.id} {st.session_state.get('uploads_done', 0)}",
        describe=lambda name: (
            f"{context.dataset.name}, question {name} {shortened(questions[name].prompt, 60)}"
            if name
            else "New questions"
        ),
        placeholder="New questions",
        help="A file that names its questions can hold any of that data set's.",
    )
    return questions[name] if name else None
