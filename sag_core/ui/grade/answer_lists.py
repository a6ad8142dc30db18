"""The Answers and Students tabs of the Grade page: finding an answer, and changing its score."""

from collections.abc import Mapping, Sequence
from html import escape

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.students import Roster, find_students
from sag_core.classroom.review import Review
from sag_core.records import Answer, AnswerKey
from sag_core.store.datasets import Dataset, load_answers
from sag_core.text.normalize import fold
from sag_core.ui.common import choices, forms
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for, on_change
from sag_core.ui.data.uploads import kept_originals
from sag_core.ui.grade.sections import MARK, open_in_compare, open_tab
from sag_core.ui.grade.steps import mark, sitting_of
from sag_core.views.marking import answer_html, state_html
from sag_core.wording import number, plural, shortened

_PAGE_SIZE = 30
_QUESTIONS_ON_A_PAGE = 10
"""A row needs its question's whole class reviewed, so a list across questions has shorter pages."""
_MOST_SEGMENTS = 6
_ALL, _MARKED, _ACCEPTED, _OPEN = "All", "Marked", "Accepted", "Not final"


def _roster(dataset: Dataset) -> Roster:
    return find_students(load_answers(dataset), kept_originals(dataset))


def student_labels(dataset: Dataset, answer_count: int) -> dict[AnswerKey, str]:
    """What to call each answer's student. Empty if nothing says who wrote what.

    The session keeps them, as finding them reads every question's answers.
    """
    originals = tuple(map(id, kept_originals(dataset)))
    version = dataset.id, answer_count, originals, st.session_state.get("uploads_done")
    if st.session_state.get("student labels version") != version:
        roster = _roster(dataset)
        students = roster.students if roster.is_linked else ()
        st.session_state["student labels"] = {
            answer.key: roster.describe(student.id)
            for student in students
            for answer in student.answers
        }
        st.session_state["student labels version"] = version
    labels: dict[AnswerKey, str] = st.session_state["student labels"]
    return labels


def show_answers(book: Gradebook, review: Review, students: Mapping[AnswerKey, str]) -> None:
    """List the question's answers or, with a search, those of any question that it finds."""
    with st.container(horizontal=True, vertical_alignment="center"):
        typed = forms.text_input(
            "Search",
            key=f"grade search {book.dataset.id}",
            type="search",
            placeholder="Search all questions, by text or student",
            label_visibility="collapsed",
        )
        state = st.segmented_control(
            "Show",
            [_ALL, _MARKED, _ACCEPTED, _OPEN],
            default=_ALL,
            required=True,
            key="grade_state",
            label_visibility="collapsed",
        )
    listed = review.answers
    if search := fold(typed.strip()):
        listed = [
            answer
            for answer in load_answers(book.dataset)
            if any(search in fold(text) for text in (answer.text, students.get(answer.key, "")))
            or search == fold(answer.answer_id)
        ]
    if state != _ALL:
        final = book.final_scores(listed)
        listed = [answer for answer in listed if state == _state_of(answer, final)]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plural(len(listed), "answer"))
        shown = _choose_page(listed)
    reviews = _reviews_of(book, shown, review)
    for answer in shown:
        where = f"Question {shortened(answer.question_id, 40)}" if search else ""
        title = students.get(answer.key, answer.answer_id)
        _show_row(book, reviews[answer.question_id], answer, title, where)


def show_student(book: Gradebook, review: Review) -> None:
    """Show one student's answers to all the questions, and their total."""
    roster = _roster(book.dataset)
    if not roster.is_linked:
        st.info(
            "Names are not stored, so nothing says which answers are one student's. Add the file "
            "that you uploaded under **Hand back** to see them.",
            icon=":material/info:",
        )
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = forms.selectbox(
            "Student",
            list(roster.by_id),
            describe=roster.describe,
            key=f"student {book.dataset.id}",
            label_visibility="collapsed",
            width=360,
        )
        answers = roster.by_id[chosen].answers
        shown = _choose_page(answers)
        st.markdown(_total(book, answers))
    reviews = _reviews_of(book, shown, review)
    for answer in shown:
        of_question = reviews[answer.question_id]
        title = f"Question {shortened(answer.question_id, 40)}"
        _show_row(book, of_question, answer, title, shortened(of_question.question.prompt, 90))


def _choose_page(answers: Sequence[Answer]) -> Sequence[Answer]:
    """Show the choice of a page, if the answers need several, and return that page's answers."""
    has_many = len({answer.question_id for answer in answers}) > _QUESTIONS_ON_A_PAGE
    size = _QUESTIONS_ON_A_PAGE if has_many else _PAGE_SIZE
    if len(answers) <= size:
        return answers
    start = st.selectbox(
        "Page",
        range(0, len(answers), size),
        format_func=lambda n: f"{n + 1:,} to {min(n + size, len(answers)):,}",
        label_visibility="collapsed",
        width=180,
    )
    return answers[start : start + size]


def _total(book: Gradebook, answers: Sequence[Answer]) -> str:
    scores = book.final_scores(answers)
    if open_count := len(answers) - len(scores):
        return f"No total yet: {plural(open_count, 'answer')} with no final score."
    total = round(sum(scores.values()), 6)
    scales = (book.questions[answer.question_id].scale for answer in answers)
    top = sum(scale.highest for scale in scales if scale)
    return f"**Total {number(total)}** of {number(top)}"


def _reviews_of(book: Gradebook, answers: Sequence[Answer], known: Review) -> dict[str, Review]:
    name = known.question.question_id
    others = dict.fromkeys(answer.question_id for answer in answers if answer.question_id != name)
    return {name: known} | (book.reviews(others, with_ideas=True) if others else {})


def _state_of(answer: Answer, final: Mapping[AnswerKey, float]) -> str:
    if answer.score is not None:
        return _MARKED
    return _ACCEPTED if answer.key in final else _OPEN


def _show_row(book: Gradebook, review: Review, answer: Answer, title: str, note: str) -> None:
    """Show an answer beside the control that gives, changes or takes back its mark."""
    question = review.question
    key = f"listed_{key_for(book.dataset.id, answer.key)}"
    with st.container(key=key):
        text, controls = st.columns([2, 1], gap="medium")
    text.html(
        f'<div class="sag-heading"><b>{escape(title)}</b><small>{escape(note)}</small>'
        f"{state_html(review, answer)}</div>"
        + answer_html(question, answer.text, review.findings(answer))
    )
    with controls.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        if question.scale:
            _choose_score(book, review, answer, f"score of {key}")
            st.button(
                "",
                key=f"tick {key}",
                icon=":material/checklist:",
                type="tertiary",
                help="Tick its ideas",
                on_click=_open_for_marking,
                args=(book.dataset, answer),
            )
        open_in_compare(book, answer, "", key)


def _open_for_marking(dataset: Dataset, answer: Answer) -> None:
    sitting_of(dataset, answer.question_id).show(answer.answer_id, is_chosen=True)
    choices.want(question=answer.question_id)
    open_tab(MARK)


def _choose_score(book: Gradebook, review: Review, answer: Answer, key: str) -> None:
    question = review.question
    assert question.scale
    levels = question.scale.levels
    st.session_state[key] = answer.score if answer.score in levels else None
    is_imported = answer.score is not None and not answer.is_reviewed  # so it cannot be cleared
    # The callback is the one from the page as it was drawn, so it names the score that was seen.
    save = on_change(key, guarded(lambda score: mark(book, review, [answer], score)))
    if len(levels) <= _MOST_SEGMENTS and not question.labels:
        st.segmented_control(
            "Score",
            levels,
            format_func=lambda level: escape_markdown(question.score_name(level)),
            required=is_imported,
            key=key,
            on_change=save,
            label_visibility="collapsed",
        )
    else:
        st.selectbox(
            "Score",
            levels,
            index=0 if is_imported else None,
            format_func=question.score_name,
            key=key,
            on_change=save,
            placeholder="Score",
            label_visibility="collapsed",
            width=150,
        )
