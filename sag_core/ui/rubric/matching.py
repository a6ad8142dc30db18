"""What the rubric on screen matches, and the keyphrases that it could add."""

from functools import lru_cache

import streamlit as st

from sag_core.analysis.coverage import AnswerMatches, match_answers
from sag_core.records import Question
from sag_core.results.rubric import RubricResults
from sag_core.rubric import Matcher
from sag_core.store.datasets import Dataset, load_answers, load_questions
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.rubric.editor import Draft
from sag_core.views.writing_systems import isolated
from sag_core.wording import shortened


def matches_of(dataset: Dataset, question: Question, matcher: Matcher) -> list[AnswerMatches]:
    """Return what the rubric on screen matches among the question's answers, cached."""
    is_edited = question.rubric != load_questions(dataset)[question.question_id].rubric
    if is_edited:
        dataset.workspace.check_rubric(len(question.rubric.rows))
    return _matches(dataset.shareable, question, matcher)


@lru_cache(maxsize=16)
def _matches(dataset: Dataset, question: Question, matcher: Matcher) -> list[AnswerMatches]:
    return match_answers(question, load_answers(dataset, [question.question_id]), matcher)


def show_suggestions(draft: Draft, cards: Cards[RubricResults]) -> None:
    """Show phrases that the rubric misses, each with a button that adds it to the draft."""
    question = cards.results.question
    with st.spinner("Reading the high-scoring answers…"):
        suggestions = cards.figure(RubricResults.suggestions)
    if not suggestions:
        st.caption("No phrase stands out among the high-scoring answers that the rubric misses.")
    with st.grid(2):
        for suggestion in suggestions:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.button(
                    "Add",
                    key=f"add {suggestion.phrase}",
                    icon=":material/add:",
                    size="small",
                    on_click=draft.add,
                    args=(suggestion.phrase,),
                )
                phrase = isolated(suggestion.phrase, question.language)
                example = isolated(shortened(suggestion.example, 300), question.language)
                st.markdown(
                    f"**{escape_markdown(phrase)}**  \n:gray[:small[in "
                    f"{suggestion.high_share:.0%} of high-scoring "
                    f"answers and {suggestion.low_share:.0%} of the rest]]",
                    help=escape_markdown(example),
                )
