"""The searchable list of answers on the Compare page."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, get_args

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.common_answers import by_grader
from sag_core.analysis.comparison import (
    SHARED_FAILURES,
    Order,
    error_of,
    list_answers,
    no_score_of,
    score_edit_of,
    tested_cases,
    untested_cases,
)
from sag_core.analysis.diagnostics import alignment_by_answer
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS
from sag_core.explain.quotations import placed_quotations
from sag_core.records import AnswerKey
from sag_core.store.results.runs import Run
from sag_core.text import rules_of
from sag_core.ui.common import choices, forms, session
from sag_core.ui.common.cache import cached
from sag_core.ui.common.compared_runs import leaderboard_of
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare.controls import ranking_method
from sag_core.views.writing_systems import isolated
from sag_core.wording import number, shortened

_PAGE_SIZE = 8
_BY_ERROR = ("Grader wrong", SHARED_FAILURES)
_ALIGN_RIGHT = """<style>
.st-key-answer_list [role=radiogroup] div:has(p) { flex-grow: 1; text-align: right; }
</style>"""
_untested_cases = lru_cache(maxsize=8)(untested_cases)


def list_shared_failures() -> None:
    """Have Compare open with the list of answers that most graders get wrong."""
    st.session_state.update(search="", order=SHARED_FAILURES, all_questions=True)


def choose_answer(
    alignment: Alignment, question_id: str, methods: Sequence[str], runs: Sequence[Run]
) -> list[Case]:
    """Return the listed answers, starting with the chosen one. Empty if none is chosen.

    A search and the orders by error list other questions' answers too, and choosing one of those
    changes the page's question. `runs` are those whose shared failures can be listed.
    """
    explainer = alignment.explainer
    search, order, in_all_questions = _choose_listing(explainer, runs)
    jaccards = _jaccards(alignment, methods) if order == "Least aligned" else {}
    question_ids = tuple(explainer.questions) if in_all_questions else (question_id,)
    if in_all_questions and not search and order != SHARED_FAILURES:
        question_ids = tuple(q for q in question_ids if explainer.grades(q) or q == question_id)
    cases = tested_cases(explainer, question_ids)
    if search or not cases or order == SHARED_FAILURES:
        cases = [*cases, *_untested_cases(explainer, question_ids)]
    if order == SHARED_FAILURES and not (cases := _shared_failures(cases, runs)):
        st.caption("There is no answer here that most graders get wrong.")
        return []
    # A link may name an answer that the run was not tested on, or that the search hides.
    every = (*_untested_cases(explainer, (question_id,)), *tested_cases(explainer, [question_id]))
    by_id = {case.answer.answer_id: case for case in every}
    choices.check_present("answer", list(by_id))
    listed = list_answers(list(filter(alignment.passes, cases)), search, order, jaccards)
    is_new_list = st.session_state.pop("is_new_answer_list", False)
    if not listed:
        where = "" if len(question_ids) == len(explainer.questions) else " to this question"
        passing = " that passes the filters" if alignment.options.quality else ""
        found = f"{passing} holds that text" if search else " passes the filters"
        st.caption(f"No answer{where}{found}.")
        return []

    here = [case for case in listed if case.answer.question_id == question_id]
    if is_new_list and (order in _BY_ERROR or not here) and listed[0] not in here:
        _open(listed[0])
        st.rerun()
    if not here:
        what = "hold that text" if search else "are in this list"
        st.caption(f"Only answers to other questions {what}.")
        _show_page(explainer, listed, None, question_id, jaccards)
        return []
    first = _default_answer(alignment, here) if order == "As imported" else here[0]
    chosen = by_id[choices.resolve("answer", list(by_id), first.answer.answer_id)]
    keys = [case.answer.key for case in listed]
    if chosen.answer.key in keys:
        at = keys.index(chosen.answer.key)
    else:
        at, listed = 0, [chosen, *listed]
    _show_previous_and_next(listed, at)
    _show_page(explainer, listed, at, question_id, jaccards)
    return [*listed[at:], *listed[:at]]


def _shared_failures(cases: Sequence[Case], runs: Sequence[Run]) -> list[Case]:
    """Return the cases that most graders get wrong, in the order of the Graders page."""
    by_key = {case.answer.key: case for case in cases}
    keys = (failure.answer.key for failure in leaderboard_of(runs).failures)
    return [by_key[key] for key in keys if key in by_key]


def _choose_listing(explainer: Explainer, runs: Sequence[Run]) -> tuple[str, Order, bool]:
    """Show the list's controls. Returns the search, the order, and whether all questions count."""
    widget: dict[str, Any] = {"on_change": _start_a_new_list, "persist_state": "session"}
    search = forms.text_input(
        "Search",
        key="search",
        type="search",
        placeholder="Search text or id",
        label_visibility="collapsed",
        on_change=_start_a_new_list,
    ).strip()
    orders = [o for o in get_args(Order) if o != SHARED_FAILURES or len(by_grader(runs)) > 1]
    order: Order = st.selectbox(
        "Order", orders, key="order", label_visibility="collapsed", **widget
    )
    # Alignment is computed for the question on screen, so its order stays within that.
    can_span = order in _BY_ERROR or (search and order == "As imported")
    if not can_span or len(explainer.questions) == 1:
        return search, order, False
    return search, order, st.checkbox("All questions", **widget | forms.kept("all_questions", True))


def _start_a_new_list() -> None:
    choices.forget("answer")
    st.session_state.is_new_answer_list = True


def _open(case: Case) -> None:
    choices.want(question=case.answer.question_id, answer=case.answer.answer_id)


def _jaccards(alignment: Alignment, methods: Sequence[str]) -> dict[AnswerKey, float]:
    """Return each answer's Jaccard by the method last clicked on, or else by the first one."""
    wanted = ranking_method()
    for method in sorted(alignment.comparable(methods), key=lambda name: name != wanted):
        if found := cached(alignment_by_answer, alignment, method):
            title = METHODS[method].title
            st.caption(f"By the Jaccard of {title} against {alignment.gold.title}.")
            return {key: jaccard for key, (_, jaccard) in found.items()}
    st.caption("There is nothing to align yet.")
    return {}


def _default_answer(alignment: Alignment, cases: Sequence[Case]) -> Case:
    """Return the answer to open first: a marked or quoted one, else one that scored above 0."""
    marked = (case for case in cases if case.answer.key in alignment.gold.marks)
    scoring = (case for case in cases if case.answer.score)
    quoted = (case for case in cases if _is_quoted(case))
    return next(marked, None) or next(quoted, None) or next(scoring, cases[0])


def _is_quoted(case: Case) -> bool:
    """Return whether the grader quotes any of the answer."""
    return bool(placed_quotations(case))


def _show_page(
    explainer: Explainer,
    listed: Sequence[Case],
    at: int | None,
    question_id: str,
    jaccards: Mapping[AnswerKey, float],
) -> None:
    """Show the page of the list that holds position `at`, as radio buttons."""

    def option(case: Case) -> str:
        # Two questions may use one answer id.
        is_here = case.answer.question_id == question_id
        return case.answer.answer_id if is_here else repr(case.answer.key)

    def open_chosen(name: str) -> None:
        if name in page:
            _open(page[name])

    first = (at or 0) // _PAGE_SIZE * _PAGE_SIZE
    page = {option(case): case for case in listed[first : first + _PAGE_SIZE]}
    names_questions = any(case.answer.question_id != question_id for case in listed)
    st.session_state.answer_list = None if at is None else option(listed[at])
    if rules_of(explainer.questions[question_id].language).direction == "rtl":
        st.html(_ALIGN_RIGHT)
    st.radio(
        "Answer",
        list(page),
        key="answer_list",
        format_func=lambda name: _label(page[name], list(page).index(name)),
        captions=[_caption(explainer, case, jaccards, names_questions) for case in page.values()],
        on_change=session.on_change("answer_list", open_chosen),
        label_visibility="collapsed",
        width="stretch",
    )
    if len(listed) > _PAGE_SIZE:
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            _go_to(f"Back {_PAGE_SIZE}", listed, first - _PAGE_SIZE, type="tertiary", size="small")
            _go_to(
                f"Forward {_PAGE_SIZE}", listed, first + _PAGE_SIZE, type="tertiary", size="small"
            )


def _show_previous_and_next(listed: Sequence[Case], at: int) -> None:
    with st.container(
        horizontal=True,
        vertical_alignment="center",
        horizontal_alignment="distribute",
        gap="xxsmall",
        wrap=False,
    ):
        left, right = ":material/chevron_left:", ":material/chevron_right:"
        button = partial(_go_to, size="small", type="tertiary")
        button("Previous", listed, at - 1, icon=left, key="previous_answer")
        st.caption(f"{at + 1:,} of {len(listed):,}", width="content")
        button("Next", listed, at + 1, icon=right, icon_position="right", key="next_answer")


def _go_to(label: str, listed: Sequence[Case], target: int, **widget: Any) -> None:
    """Show a button that opens the answer at position `target`, disabled if there is none."""
    if 0 <= target < len(listed):
        st.button(label, on_click=_open, args=(listed[target],), **widget)
    else:
        st.button(label, disabled=True, **widget)


def _label(case: Case, place: int) -> str:
    language = case.question.language
    longest = 62 if rules_of(language).separator else 30
    snippet = isolated(shortened(case.answer.text, longest), language)
    # Streamlit tells options apart by their labels, and two answers may start alike.
    return escape_markdown(snippet or "(blank)") + "\u2060" * place


def _caption(
    explainer: Explainer, case: Case, jaccards: Mapping[AnswerKey, float], names_question: bool
) -> str:
    answer = case.answer
    names = answer.key if names_question else (answer.answer_id,)
    parts = [escape_markdown(shortened(name, 16)) for name in names]
    parts.append("ungraded" if answer.score is None else f"true {number(answer.score)}")
    if (edit := score_edit_of(explainer, case)) and edit.before != edit.now:
        word, other = ("now", edit.now) if answer.score == edit.before else ("was", edit.before)
        parts[-1] += f" ({word} {number(other) or 'ungraded'})"
    if case.graded:
        predicted = f"predicted {number(case.graded.prediction.score)}"
        parts.append(f":orange[**{predicted} ✗**]" if error_of(case) else predicted)
        if _is_quoted(case):
            parts.append(":violet[quoted]")
    elif no_score_of(explainer, case):
        parts.append(":orange[**no score**]")
    elif explainer.grades(answer.question_id):
        parts.append("not a test answer")
    if answer.key in jaccards:
        parts.append(f"J {jaccards[answer.key]:.2f}")
    return " · ".join(parts)
