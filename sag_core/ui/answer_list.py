"""The searchable list of answers on the Compare page."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import Order, error_of, list_answers
from sag_core.analysis.diagnostics import alignment_by_answer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS
from sag_core.records import AnswerKey
from sag_core.ui import choices, session
from sag_core.ui.results import kept
from sag_core.ui.text import as_typed
from sag_core.wording import number, shortened

_PAGE = 8


def choose_answer(
    alignment: Alignment, cases: Sequence[Case], methods: Sequence[str]
) -> list[Case]:
    """The listed answers, starting with the chosen one. Empty if the search finds none."""
    from_the_top: dict[str, Any] = {
        "on_change": choices.forget,
        "args": ("answer",),
        "persist_state": "session",
    }
    search = st.text_input(
        "Search",
        key="search",
        type="search",
        placeholder="Search text or id",
        label_visibility="collapsed",
        **from_the_top,
    )
    order: Order = st.selectbox(
        "Order", get_args(Order), key="order", label_visibility="collapsed", **from_the_top
    )
    jaccards: dict[AnswerKey, float] = {}
    if order == "Least aligned":
        if ranked_by := next(iter(alignment.comparable(methods)), None):
            jaccards = {
                key: value
                for key, (_, value) in kept(alignment_by_answer, alignment, ranked_by).items()
            }
        why = (
            f"By the Jaccard of {METHODS[ranked_by].title} against {alignment.reference.title}."
            if ranked_by and jaccards
            else "There is nothing to align yet."
        )
        st.caption(why)
    listed = list_answers(cases, search or "", order, jaccards)
    if not listed:
        st.caption("No answer holds that text.")
        return []
    ids = [case.answer.answer_id for case in listed]
    marked = (
        case.answer.answer_id for case in listed if case.answer.key in alignment.reference.marks
    )
    scoring = (case.answer.answer_id for case in listed if case.answer.score)
    telling = next(marked, None) or next(scoring, None)  # a zero has little to show
    at = ids.index(choices.resolve("answer", ids, telling if order == "As imported" else None))
    _steps(ids, at)
    first = at - at % _PAGE
    page = {case.answer.answer_id: case for case in listed[first : first + _PAGE]}
    st.session_state.answer_list = ids[at]
    st.radio(
        "Answer",
        list(page),
        key="answer_list",
        format_func=lambda name: _label(page[name], list(page).index(name)),
        captions=[_caption(case, jaccards) for case in page.values()],
        on_change=session.on_change("answer_list", lambda chosen: choices.want(answer=chosen)),
        label_visibility="collapsed",
        width="stretch",
    )
    if len(ids) > _PAGE:
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            _go_to(f"Back {_PAGE}", ids, first - _PAGE, type="tertiary", size="small")
            _go_to(f"Forward {_PAGE}", ids, first + _PAGE, type="tertiary", size="small")
    return [*listed[at:], *listed[:at]]


def _steps(ids: Sequence[str], at: int) -> None:
    with st.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute", wrap=False
    ):
        _go_to(
            "Previous",
            ids,
            at - 1,
            icon=":material/chevron_left:",
            size="small",
            key="previous_answer",
        )
        st.caption(f"{at + 1:,} of {len(ids):,}", width="content")
        _go_to(
            "Next",
            ids,
            at + 1,
            icon=":material/chevron_right:",
            icon_position="right",
            size="small",
            key="next_answer",
        )


def _go_to(label: str, ids: Sequence[str], target: int, **widget: Any) -> None:
    exists = 0 <= target < len(ids)
    wanted = {"answer": ids[target]} if exists else {}
    st.button(label, disabled=not exists, on_click=choices.want, kwargs=wanted, **widget)


def _label(case: Case, place: int) -> str:
    snippet = shortened(case.answer.text, 30 if case.question.language == "ja" else 62)
    # Streamlit tells options apart by their labels, and two answers may start alike.
    return as_typed(snippet or "(blank)") + "\u2060" * place


def _caption(case: Case, jaccards: Mapping[AnswerKey, float]) -> str:
    answer = case.answer
    parts = [
        as_typed(shortened(answer.answer_id, 16)),
        "ungraded" if answer.score is None else f"true {number(answer.score)}",
    ]
    if case.graded:
        predicted = f"predicted {number(case.graded.prediction.score)}"
        parts.append(f":orange[**{predicted} ✗**]" if error_of(case) else predicted)
    if answer.key in jaccards:
        parts.append(f"J {jaccards[answer.key]:.2f}")
    return " · ".join(parts)
