import streamlit as st

from sag_core.results.versus import VersusResults
from sag_core.ui.common import forms, frame
from sag_core.ui.common.cache import cache_key_of
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare import controls
from sag_core.ui.compare.current_scores import choose_true_scores

context = frame.begin(
    "Two runs", "Is one grader really better? Both are measured on the answers that both held out."
)
first = context.run
others = {run.id: run for run in context.runs if run.id != first.id}
if not others:
    frame.empty(
        "This data set has one run. Train or attach another to hold against it.",
        "train",
        "Train a grader",
    )
other_id = forms.selectbox(
    f"Hold **{escape_markdown(first.name)}** against",
    list(others),
    key=f"against {first.id}",
    describe=lambda run_id: others[run_id].name,
    width=420,
)
first, second = choose_true_scores(first, others[other_id])

explainers = [frame.explainer_of(context.dataset, run) for run in (first, second)]
cards = Cards(VersusResults(first, second, explainers), *map(cache_key_of, explainers))
cards.wait_for_weights()
cards.show("differences", with_table=True)
controls.show_fallback_matcher(*explainers)
for column, side, run in zip(st.columns(2), ("first", "second"), (first, second), strict=True):
    with column:
        cards.show(f"confusion:{side}", key=f"confusion {run.id}")
cards.show_rest()
