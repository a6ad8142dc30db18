"""The list of answers that most graders get wrong, each of which opens in Compare."""

from math import ceil

import streamlit as st

from sag_core.analysis.shared_failures import SharedFailure
from sag_core.results.leaderboard import LeaderboardResults, failures_caption
from sag_core.ui.common import choices, frame
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.exhibits import table_menu
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import key_for
from sag_core.ui.compare.answer_list import list_shared_failures
from sag_core.views.graders import failure_html

_PAGE_SIZE = 10


def show_shared_failures(cards: Cards[LeaderboardResults]) -> None:
    """Show a card with a page of the shared failures, and the download of all."""
    results, exhibit = cards.results, cards.exhibit("shared-failures")
    if not (exhibit and exhibit.table):
        st.info(failures_caption(results), icon=":material/info:")
        return
    card = st.card(exhibit.title, border=True)
    with card.header_extras:
        table_menu(exhibit.table, exhibit.title, "shared-failures")
    questions, page = results.board.common.runs[0].record.questions, 1
    with card:
        st.markdown(escape_markdown(exhibit.caption))
        rows = st.container(gap=None, key="shared_failures")
        if (pages := ceil(len(results.failures) / _PAGE_SIZE)) > 1:
            key = f"page of failures {key_for(*results.provenance.recipes, pages)}"
            page = st.pagination(pages, key=key, persist_state="session")
        st.caption(escape_markdown(results.provenance.source()))
    for failure in results.failures[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]:
        with rows.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(failure_html(failure, questions[failure.answer.question_id]), width="stretch")
            key = f"open failure {key_for(*failure.answer.key)}"
            if st.button(
                "Compare", key=key, icon=":material/arrow_forward:", icon_position="right"
            ):
                _open_in_compare(results, failure)


def _open_in_compare(results: LeaderboardResults, failure: SharedFailure) -> None:
    on_screen, board = frame.current().chosen_run, results.board
    if not on_screen or on_screen.id not in {run.id for run in board.common.runs}:
        choices.want(run=board.standings[0].grader.runs[0].name)
    list_shared_failures()
    choices.want(question=failure.answer.question_id, answer=failure.answer.answer_id)
    st.switch_page(frame.page_named("compare"))
