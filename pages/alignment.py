import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.available_methods import has_cues
from sag_core.results.alignment import AlignmentResults
from sag_core.ui.alignment import filters, sections
from sag_core.ui.common import frame
from sag_core.ui.common.attached import show_if_scores_only
from sag_core.ui.common.cache import cache_key_of
from sag_core.ui.common.cards import Cards
from sag_core.ui.compare import controls
from sag_core.ui.compare.current_scores import explainer_on_chosen_scores
from sag_core.wording import plural

context = frame.begin(
    "Alignment", "How well each method's words agree with the marked ones, on the test answers."
)
explainer = explainer_on_chosen_scores(context)

with st.container(horizontal=True):
    place_of_methods = st.container(width="stretch")
    with st.popover("Filters", icon=":material/filter_list:"):
        alignment = Alignment(explainer, filters.choose_options(explainer))
    with place_of_methods:
        methods = controls.choose_methods(
            explainer,
            context.chosen_run,
            with_baselines=False,
            gold=alignment.gold.kind,
            label_visibility="collapsed",
        )
    sections.report_button(alignment, methods)
filters.show_filters(explainer, alignment.options)
controls.show_fallback_matcher(explainer)
show_if_scores_only(context.chosen_run)
if count := len(alignment.held_out.unscored):
    st.caption(f"No figure includes the {plural(count, 'test answer')} that got no score.")

if alignment.gold.kind == "rubric":
    if not has_cues(explainer):
        frame.empty(
            "Alignment needs highlights or a rubric, and these answers have neither.",
            "data",
            "Upload annotations or a rubric",
        )
    if not context.chosen_run:
        frame.empty(
            "Alignment needs highlights, or a run to hold against the rubric's cues.",
            "data",
            "Upload annotations",
        )
    st.info(
        "The rubric's cues stand in for highlights here. These figures say nothing about people.",
        icon=":material/checklist:",
    )
if not alignment.pairs:
    message = f"There is nothing to measure: {alignment.why_empty()}."
    if alignment.options.leaves_pairs_out or alignment.options.polarity:
        frame.empty(message)
    frame.empty(message, "data", "Upload annotations")

cards = Cards(
    AlignmentResults(alignment, methods), cache_key_of(explainer), alignment.options, methods
)
if cards.wait_for_weights():
    controls.offer_recomputing(explainer, methods, alignment.cases)
sections.show_verdict(cards)
sections.show_sections(cards)
