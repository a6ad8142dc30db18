"""The form that asks the teacher why a group of like answers lost marks."""

from dataclasses import replace

import streamlit as st

from sag_core.classroom.hand_back.graded_class import GradedClass
from sag_core.classroom.hand_back.open_groups import OpenGroup
from sag_core.errors import SagError
from sag_core.store.grading.feedback import FeedbackLine, save_feedback
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for
from sag_core.views.feedback import idea_html, lines_html
from sag_core.wording import number, plural, shortened

_CREDITED, _MISSING = "Credited", "Missing"


def ask_about_open_groups(graded: GradedClass) -> None:
    """Show one open group at a time, if there is any."""
    if not (groups := graded.open_groups):
        return
    position = f"open group {graded.dataset.id}"
    place = st.session_state.get(position, 0) % len(groups)
    group = groups[place]
    key = f"{position} {key_for(group.members[0].answer.key, group.score)}"
    count = sum(len(one.members) for one in groups)
    with st.card("Before you download: why did these lose marks?", border=True):
        st.caption(
            f"That is unclear for {plural(count, 'answer')}, in {plural(len(groups), 'group')} of "
            "like answers. Until you say, each gets what is sure, and the model answer."
        )
        st.markdown(_title(group))
        left, right = st.columns(2, gap="medium")
        with left, st.container(height="content" if len(group.texts) < 5 else 330, border=False):
            for text in group.texts:
                copies = sum(member.answer.text == text for member in group.members)
                label = escape_markdown(" ".join(text.split()) or "(blank)")
                st.checkbox(
                    label + (f" :gray[× {copies}]" if copies > 1 else ""),
                    **forms.kept(f"{key} answer {key_for(text)}", True),
                )
        with right:
            if sure := [replace(line, words="") for line in group.members[0].lines]:
                st.html(lines_html(sure, group.question, graded.headings))
            for line in group.undecided:
                _ask_about(line, group, f"{key} idea {key_for(line.idea)}")
            if offered := graded.comments_to_offer(group.question.question_id):
                forms.multiselect(
                    "Comments that you wrote before",
                    offered,
                    describe=lambda text: shortened(text, 120),
                    placeholder="Choose any",
                    select_all=False,
                    key=f"{key} reused",
                )
            forms.text_area("What was missing or wrong", height=68, key=f"{key} comment")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Save for the ticked answers",
                type="primary",
                key=f"{key} save {key_for([member.answer.key for member in group.members])}",
                on_click=guarded(_save),
                args=(graded, group, key),
            )
            st.button(
                "Skip",
                key=f"{key} skip",
                disabled=len(groups) < 2,
                on_click=st.session_state.__setitem__,
                args=(position, place + 1),
            )
            st.caption(f"Group {place + 1} of {len(groups)}. Untick an answer that is different.")


def _title(group: OpenGroup) -> str:
    question = group.question
    assert question.scale
    score = question.score_name(group.score)
    score += "" if question.labels else f" / {number(question.scale.highest)}"
    asked = shortened(" ".join(question.prompt.split()), 160) or f"Question {question.question_id}"
    return f"**{escape_markdown(score)}** · {escape_markdown(asked)}"


def _ask_about(line: FeedbackLine, group: OpenGroup, key: str) -> None:
    """Show an idea, and the choice between credited and missing. Neither leaves it out."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(idea_html(line.idea, group.question))
        st.segmented_control(
            escape_markdown(shortened(line.idea, 80)),
            [_CREDITED, _MISSING],
            label_visibility="collapsed",
            **forms.kept(key, None),
        )


def _save(graded: GradedClass, group: OpenGroup, key: str) -> None:
    state = st.session_state
    chosen = {line.idea: state.get(f"{key} idea {key_for(line.idea)}") for line in group.undecided}
    credited = [idea for idea, status in chosen.items() if status == _CREDITED]
    missing = [idea for idea, status in chosen.items() if status == _MISSING]
    typed = state.get(f"{key} comment", "").strip()
    comments = [text for text in (*state.get(f"{key} reused", ()), typed) if text]
    members = [
        m for m in group.members if state.get(f"{key} answer {key_for(m.answer.text)}", True)
    ]
    if not members:
        raise SagError("Nothing was saved: tick the answers that this is for.")
    if not (missing or comments or (credited and members[0].missing + members[0].mistakes)):
        raise SagError(
            "Nothing was saved: choose an idea that is missing, or write what was wrong."
        )
    save_feedback(graded.dataset, [m.settled(credited, missing, comments) for m in members])
    forms.clear(f"{key} ")
