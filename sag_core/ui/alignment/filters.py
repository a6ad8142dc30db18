"""The filters of the Alignment page, which hold on the Compare page too."""

from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from sag_core.analysis.alignment import Alignment, AlignOptions, Quality
from sag_core.analysis.available_methods import has_cues
from sag_core.explain.explainer import Explainer
from sag_core.explain.gold import GOLD_TITLES
from sag_core.records import Polarity
from sag_core.ui.common.markdown import escape_markdown
from sag_core.views.alignment_provenance import describe_filters

_NO_FILTERS: dict[str, object] = {
    "questions": [],
    "annotators human": [],
    "annotators model": [],
    "polarity": None,
    "quality": None,
    "types": False,
    "stops": False,
    "negations": False,
}


def _filter_key(explainer: Explainer, name: str) -> str:
    return f"{name} {explainer.dataset.id} {explainer.run and explainer.run.id}"


def choose_options(explainer: Explainer) -> AlignOptions:
    """Show the controls for the gold marks and the filters, and return what is chosen."""

    def widget(name: str) -> dict[str, Any]:
        return {"key": _filter_key(explainer, name), "persist_state": "session"}

    kinds = Alignment(explainer).gold_kinds()
    if len(kinds) > 1 and not has_cues(explainer):
        kinds.remove("rubric")
    gold = st.selectbox(
        "Held against",
        kinds,
        format_func=lambda k: GOLD_TITLES[k].capitalize(),
        **widget(f"gold {kinds}"),
    )
    questions = list(explainer.run.record.questions if explainer.run else explainer.questions)
    question_ids = st.multiselect("Questions", questions, placeholder="All", **widget("questions"))
    names = sorted({a.annotator for a in explainer.annotations if a.source == gold})
    annotators = st.multiselect(
        "Annotators",
        names,
        placeholder="All",
        disabled=not names,
        **widget(f"annotators {gold}"),
    )
    left, right = st.columns(2)
    polarity = left.selectbox(
        "Polarity", get_args(Polarity), index=None, placeholder="All", **widget("polarity")
    )
    quality = right.selectbox(
        "Quality", get_args(Quality), index=None, placeholder="All", **widget("quality")
    )
    options = AlignOptions(
        gold,
        tuple(question_ids),
        tuple(annotators),
        polarity,
        quality,
        word_types=st.checkbox("Count a repeated word once", **widget("types")),
        stop_words_compete=st.checkbox(
            "Take the top K first, then drop stop words", **widget("stops")
        ),
        count_negations=st.checkbox(
            "Count negations as content words",
            help="The paper drops “not” and “no” as stop words, though they can decide a score.",
            **widget("negations"),
        ),
    )
    # Compare picks the best marks for each answer, unless others were asked for.
    kept = replace(options, gold=None if gold == kinds[0] else gold)
    st.session_state[_filter_key(explainer, "options")] = kept
    return options


def chosen_options(explainer: Explainer) -> AlignOptions:
    """Return what was last chosen on the Alignment page, with no gold marks unless changed."""
    options: AlignOptions = st.session_state.get(_filter_key(explainer, "options"), AlignOptions())
    return options


def show_filters(explainer: Explainer, options: AlignOptions) -> None:
    """Name the filters that are on, since their menu is closed and they outlast a page switch."""

    def clear() -> None:
        cleared = AlignOptions(chosen_options(explainer).gold)
        for name, value in (_NO_FILTERS | {"options": cleared}).items():
            st.session_state[_filter_key(explainer, name)] = value

    if filters := describe_filters(options):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f":material/filter_list: **Filters:** {escape_markdown(filters)}", width="stretch"
            )
            st.button("Clear filters", on_click=clear, type="tertiary")
