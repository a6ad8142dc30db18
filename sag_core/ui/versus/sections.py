"""The Graders page: the choice of graders, their table and charts, and the detail on two runs."""

from dataclasses import replace
from functools import partial
from typing import Any, get_args

import streamlit as st

from sag_core.analysis.common_answers import by_grader
from sag_core.analysis.leaderboard import Averaging
from sag_core.results.leaderboard import LeaderboardResults
from sag_core.results.versus import VersusResults
from sag_core.store.results.runs import Run
from sag_core.ui.common import choices, frame
from sag_core.ui.common.cache import cache_key_of
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.compared_runs import chosen_graders
from sag_core.ui.common.exhibits import show
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import on_change
from sag_core.ui.compare import controls
from sag_core.ui.versus.shared_failures import show_shared_failures
from sag_core.wording import shortened

_TABS = _ALL, _FAILURES, _PAIR = "All graders", "Shared failures", "Two runs"


def choose_graders(context: frame.Context) -> Averaging:
    """Show the choice of graders and of the QWK to rank them by, and return the latter."""
    names, chosen = sorted(by_grader(context.runs), key=str.casefold), chosen_graders(context.runs)
    if gone := [name for name in choices.chosen_list("runs") if name not in chosen]:
        listed = shortened(", ".join(f"“{name}”" for name in gone), 200)
        st.warning(escape_markdown(f"Not here, so left out: {listed}."), icon=":material/link_off:")
    has_questions = any(len(run.record.questions) > 1 for run in context.runs)
    by: Averaging = "mean" if has_questions and choices.chosen_list("by") == ["mean"] else "pooled"
    st.session_state.update(compared_graders=chosen, ranked_by=by)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.multiselect(
            "Graders",
            names,
            key="compared_graders",
            placeholder=f"All {len(names)} graders" if names[1:] else names[0],
            label_visibility="collapsed",
            on_change=on_change("compared_graders", lambda new: choices.choose_list("runs", new)),
        )
        if has_questions:
            st.segmented_control(
                "Rank by",
                get_args(Averaging),
                format_func=lambda kind: f"{kind.capitalize()} QWK",
                key="ranked_by",
                required=True,
                label_visibility="collapsed",
                on_change=on_change("ranked_by", lambda new: choices.choose_list("by", [new])),
            )
    return by


def show_sections(cards: Cards[LeaderboardResults]) -> None:
    """Show the tabs, or with up to two runs all of them in a row."""
    board = cards.results.board
    runs = [run for standing in board.standings for run in standing.grader.runs]
    if len(runs) <= 2:
        cards.show("graders")
        if runs[1:]:
            _show_pair(runs[0], runs[1])
        if cards.results.failures:
            show_shared_failures(cards)
        cards.show_rest(besides=["verdict", "ranking", "shared-failures"])
        return
    st.session_state.graders_tab = next((t for t in choices.chosen_list("tab") if t in _TABS), _ALL)
    changed = on_change("graders_tab", lambda tab: choices.choose_list("tab", [tab]))
    everyone, failures, pair = st.tabs(_TABS, key="graders_tab", on_change=changed)
    if everyone.open:
        with everyone:
            _show_all(cards)
    elif failures.open:
        with failures:
            show_shared_failures(cards)
    else:
        with pair:
            _show_pair(*_choose_pair(cards.results, runs))


def _show_all(cards: Cards[LeaderboardResults]) -> None:
    def open_pair(chart_state: Any) -> None:
        if points := chart_state["selection"]["points"]:
            standings = cards.results.board.standings
            clicked = [one for one in standings[1:] if one.name == points[0]["customdata"][0]]
            pair = [*standings[:1], *clicked, *standings[1:]][:2]
            choices.choose_list("pair", [one.grader.runs[0].name for one in pair])
            choices.choose_list("tab", [_PAIR])

    charts = {
        name: found for name in ("ranking", "against-raters") if (found := cards.exhibit(name))
    }
    for column, name in zip(st.columns(len(charts) or 1), charts, strict=False):
        caption = f"{charts[name].caption} Click a grader's marker to hold it against the best."
        with column:
            show(
                replace(charts[name], caption=caption),
                key=name,
                on_select=on_change(f"chart_{name}", open_pair),
                selection_mode="points",
            )
    with st.container(key="whole_tables"):
        cards.show_rest(besides=["verdict", "shared-failures"])


def _choose_pair(results: LeaderboardResults, runs: list[Run]) -> list[Run]:
    """Show the choice of two runs, which is by default of the two best graders, and return them."""
    by_name = {run.name: run for run in runs}
    leading = [standing.grader.runs[0].name for standing in results.board.standings]
    wanted = [name for name in choices.chosen_list("pair") if name in by_name]
    pair = list(dict.fromkeys([*wanted, *leading, *by_name]))[:2]

    def remember(side: int, name: str) -> None:
        chosen = [name, pair[1]] if side == 0 else [pair[0], name]
        choices.choose_list("pair", pair[::-1] if chosen[0] == chosen[1] else chosen)

    for side, (column, label) in enumerate(zip(st.columns(2), ("Hold", "Against"), strict=True)):
        st.session_state[key := f"pair {side}"] = pair[side]
        changed = on_change(key, partial(remember, side))
        column.selectbox(label, list(by_name), key=key, on_change=changed)
    st.caption("These intervals are for one comparison, so they are shorter than the verdict's.")
    return [by_name[name] for name in pair]


def _show_pair(first: Run, second: Run) -> None:
    context = frame.current()
    # The leaderboard may be one that all visitors share, but jobs are started as this one.
    own = {run.id: run for run in context.runs}
    runs = [replace(own[r.id], uses_current_scores=r.uses_current_scores) for r in (first, second)]
    explainers = [frame.explainer_of(context.dataset, run) for run in runs]
    cards = Cards(VersusResults(runs[0], runs[1], explainers), *map(cache_key_of, explainers))
    cards.wait_for_weights()
    cards.show("differences", with_table=True)
    controls.show_fallback_matcher(*explainers)
    for column, side, run in zip(st.columns(2), ("first", "second"), runs, strict=True):
        with column:
            cards.show(f"confusion:{side}", key=f"confusion {run.id}")
    cards.show_rest()
