import streamlit as st

from sag_core.analysis.versus import (
    caveats,
    common_confusions,
    common_methods,
    contrast_alignment,
    contrast_scores,
    matched_alignments,
)
from sag_core.ui.common import forms, frame, jobs
from sag_core.ui.common.cache import cached_for_run
from sag_core.ui.common.exhibits import show
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare import controls
from sag_core.ui.compare.current_scores import choose_true_scores
from sag_core.views.differences import versus_provenance, what_differs, with_alignments
from sag_core.views.exhibit import with_provenance
from sag_core.views.scores import confusion_chart, contrast_chart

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

contrasts, methods = contrast_scores(first, second), common_methods(first, second)
ours, theirs = matched_alignments(
    frame.explainer_of(context.dataset, first), frame.explainer_of(context.dataset, second), methods
)
are_ready = [jobs.wait_for_weights(side.explainer, methods, side.cases) for side in (ours, theirs)]
if all(are_ready):
    contrasts += contrast_alignment(ours, theirs, methods)
provenance = cached_for_run(versus_provenance, first, second)
chart = contrast_chart(first.name, second.name, contrasts, caveats(first, second))
show(with_provenance(chart, with_alignments(provenance, (ours, theirs), methods)), with_table=True)
controls.show_fallback_matcher(ours.explainer, theirs.explainer)

levels, matrices = common_confusions(first, second)
for column, run, counts in zip(st.columns(2), (first, second), matrices, strict=True):
    with column:
        chart = confusion_chart(levels, counts, title=run.name)
        show(with_provenance(chart, provenance), key=f"confusion {run.id}")
show(what_differs(first, second))
