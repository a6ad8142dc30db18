import streamlit as st

from sag_core.classroom import ordering
from sag_core.classroom.gradebook import Gradebook
from sag_core.store.datasets import count_answers
from sag_core.ui.common import choices, frame
from sag_core.ui.common.scrolling import begin_screen
from sag_core.ui.data import importing
from sag_core.ui.grade import (
    answer_lists,
    checking,
    model_answers,
    regrading,
    review_queue,
    sections,
    start,
)
from sag_core.ui.hand_back import kept_class, show_hand_back
from sag_core.views.marking import model_answer_html

context = frame.current()
counts = count_answers(context.dataset) if context.chosen_dataset else {}
names = start.questions_to_grade(context, counts)
is_adding = start.is_adding() or not names
frame.begin(
    "Grade", "Mark a few answers, and get proposals for the rest.", with_badge=not is_adding
)
sections.add_style()
importing.show_saved()
if is_adding:
    start.ask_for_answers(context, can_go_back=bool(names))
    frame.end()

dataset, book = context.dataset, Gradebook(context.dataset)
name = choices.resolve("question", list(book.questions), names[0])
if name in (bare := model_answers.without_model_answer(book, counts)):
    begin_screen(f"model answers {dataset.id}")
    model_answers.ask_for_model_answers(book, bare, name)
    st.button("Add other answers", type="tertiary", on_click=start.begin_adding)
    frame.end()

begin_screen(f"grading {dataset.id}")
is_handing_back = st.session_state.get(sections.TAB_KEY) == sections.HAND_BACK
kept = kept_class(book) if is_handing_back else None
review = kept.reviews[name] if kept else book.review(name)
with st.container(horizontal=True, vertical_alignment="center"):
    frame.choose_question(context, name, label_visibility="collapsed")
    with st.popover("Grader", icon=":material/tune:"):
        regrading.choose_grader(book, review, context.chosen_run)
    st.button("Add answers", icon=":material/upload:", on_click=start.begin_adding)
with st.container():
    regrading.show_regrading(book, review)
    model_answers.offer_recomputing(book, review)
    if counts[name].is_marked_here:  # or opening a corpus here would have all of it read
        regrading.wait_for_grader(book, review, [q for q in names if q not in bare])

students = answer_lists.student_labels(dataset, sum(count.answers for count in counts.values()))
tabs = st.tabs(sections.TABS, key=sections.TAB_KEY, on_change="rerun")
title, tab = next((t, tab) for t, tab in zip(sections.TABS, tabs, strict=True) if tab.open)
with tab:
    if title == sections.ANSWERS:
        answer_lists.show_answers(book, review, students)
    elif title == sections.STUDENTS:
        answer_lists.show_student(book, review)
    elif title == sections.MODEL_ANSWER:
        model_answers.edit_model_answer(dataset, review)
    elif title == sections.HAND_BACK:
        show_hand_back(context, book, kept or kept_class(book))
    elif title == sections.CHECKING:
        checking.show_checking(book, review, ordering.queue(review))
    else:
        queue = ordering.queue(review)
        left, right = st.columns([5, 3])
        with left.container(border=True, key="marking"):
            if turn := review_queue.current_turn(dataset, review, queue):
                review_queue.show_turn(book, review, turn, students)
            else:
                checking.show_finished(book, review, names)
        with right.container(border=True):
            checking.show_progress(book, review, queue)
        right.container(border=True, key="guide").html(model_answer_html(review.question))
