"""What the tabs of the Grade page share: its style, the reading job and the way to Compare."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.live_grader import is_read
from sag_core.classroom.proposals import matcher_of
from sag_core.classroom.review import Review
from sag_core.errors import QuotaError
from sag_core.graders.reference import why_ungradable
from sag_core.jobs.reading import ensure_matcher, ensure_reading
from sag_core.records import Answer, Question
from sag_core.store.datasets import Dataset
from sag_core.store.jobs import Job
from sag_core.ui.common import choices, frame, jobs
from sag_core.ui.common.markdown import escape_markdown

TABS = MARK, ANSWERS, STUDENTS, MODEL_ANSWER, CHECKING, HAND_BACK = (
    "Mark",
    "Answers",
    "Students",
    "Model answer",
    "How many must I check?",
    "Hand back",
)
TAB_KEY = "grade_section"
_READ_AHEAD = 12


def add_style() -> None:
    st.html(f"<style>{files(__package__).joinpath('grade.css').read_text('utf-8')}</style>")


def open_tab(title: str) -> None:
    st.session_state[TAB_KEY] = title


def wait_for_readings(book: Gradebook, review: Review, following: list[str], place: str) -> bool:
    """Whether the question's answers are compared with its model answer. If not, a job is on it.

    The job goes on to the `following` questions, so that they are ready when the teacher is.
    """
    dataset, question = book.dataset, review.question

    def start() -> Job:
        ahead = (q for q in following[:_READ_AHEAD] if not why_ungradable(book.questions[q]))
        return ensure_reading(dataset, [question.question_id, *ahead])

    return _wait(dataset, start, lambda: is_read(dataset, question, review.answers), place)


def wait_for_matcher(dataset: Dataset, question: Question, place: str) -> bool:
    """Return whether the model of the question's matcher is there. If not, a job downloads it."""

    def is_ready() -> bool:
        return bool(matcher_of(question, download=False))

    return _wait(dataset, lambda: ensure_matcher(dataset, question), is_ready, place)


def _wait(
    dataset: Dataset, start: Callable[[], Job], is_ready: Callable[[], bool], place: str
) -> bool:
    if is_ready():
        return True
    try:
        jobs.show_job(dataset, start(), is_ready, place=place)
    except QuotaError as error:  # marking by hand goes on
        st.warning(escape_markdown(str(error)), icon=":material/hourglass_top:")
    return False


def open_in_compare(book: Gradebook, answer: Answer, label: str, key: str) -> None:
    """Show the button that opens the answer on the Compare page."""
    if st.button(
        label,
        key=f"compare {key}",
        icon=":material/ink_highlighter:",
        type="tertiary",
        help=None if label else "Open in Compare",
    ):
        choices.want(question=answer.question_id, answer=answer.answer_id)
        run = book.run_of(answer.question_id)
        if run and run.dataset.id == book.dataset.id:
            choices.want(run=run.name)
        st.switch_page(frame.page_named("compare"))
