"""The class that the tab shows, kept in the session from one click to the next.

Reviewing every question of a large class takes many seconds, and the tab's clicks change no score.
"""

from collections.abc import Sequence

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.graded_class import GradedClass, questions_with_ideas
from sag_core.classroom.live_grader import is_read
from sag_core.formats import Bundle
from sag_core.records import Answer
from sag_core.store.datasets import list_datasets
from sag_core.store.grading.reviews import count_proposals

_KEY = "class to hand back"


class KeptClass:
    """Every question's review, and what the tab has made of them so far."""

    def __init__(self, book: Gradebook) -> None:
        self._dataset = book.dataset
        # Counted first, so that what a job stores meanwhile is not missed.
        self._stored = _stored_state(book)
        with st.spinner("Putting every student's scores and ideas together", show_time=True):
            self.reviews = book.reviews(with_ideas=True)
        self._graders = book.graders  # a first review chooses one
        self.is_read = all(
            is_read(book.dataset, self.reviews[name].question, self.reviews[name].answers)
            for name in questions_with_ideas(self.reviews)
        )
        """Whether all answers are compared with their ideas. Until then, it is not kept."""
        self._graded: GradedClass | None = None
        self._sources: tuple[object, ...] = ()
        self.totals_html = ""

    def is_current(self, book: Gradebook) -> bool:
        """Return whether the gradebook would give the same reviews."""
        return self.is_read and (self._stored, self._graders) == (_stored_state(book), book.graders)

    def graded_class(self, originals: Sequence[Bundle], unnamed: Sequence[Answer]) -> GradedClass:
        """Return the class with the names from these files, and its feedback as it is stored."""
        if self._graded and self._sources == (originals, unnamed):
            self._graded = self._graded.with_stored_edits()
        else:
            self._graded = GradedClass(self._dataset, self.reviews, originals, unnamed=unnamed)
            self._sources, self.totals_html = (originals, unnamed), ""
        return self._graded


def kept_class(book: Gradebook) -> KeptClass:
    """Return the session's class, after reviewing it again if it is out of date."""
    kept: KeptClass | None = st.session_state.get(_KEY)
    if not (kept and kept.is_current(book)):
        kept = st.session_state[_KEY] = KeptClass(book)
    return kept


def _stored_state(book: Gradebook) -> object:
    # The other data sets count too, as a question can learn from an earlier class.
    datasets = [book.dataset, *list_datasets(book.dataset.workspace)]
    return datasets, book.runs, count_proposals(book.dataset)
