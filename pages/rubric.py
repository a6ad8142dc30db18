from dataclasses import replace

import streamlit as st

from sag_core.analysis.coverage import item_coverage, rule_pairs
from sag_core.metrics.agreement import qwk_estimate
from sag_core.store.datasets import count_answers, load_questions
from sag_core.ui.common import frame
from sag_core.ui.common.exhibits import show
from sag_core.ui.rubric import editor, matching
from sag_core.views import rubrics
from sag_core.views.exhibit import with_provenance
from sag_core.views.markup import estimate_tile, tiles_html

context = frame.begin("Rubric", "Edit the keyphrases, and see at once what they match.")
dataset = context.dataset
stored = load_questions(dataset)[frame.choose_question(context, label_visibility="collapsed")]
draft = editor.Draft(dataset, stored)

held_out = (
    "The test split stays out."
    if count_answers(dataset)[stored.question_id].test
    else "With no test split, that also holds for the figures of a run that uses this rubric."
)
left, right = st.columns([5, 2])
with left.card("Keyphrases", border=True):
    question = draft.edit()
    draft.show_buttons(question.rubric)
with right.card("Matching", border=True):
    matcher, threshold = draft.choose_matching() or frame.end()
    matches = matching.matches_of(dataset, question, matcher)
    if question.rubric:
        agreement = qwk_estimate(*rule_pairs(question, matches, threshold))
        st.html(tiles_html([estimate_tile("The rule's QWK", agreement)]))
        st.caption(f"You fit the rubric to these answers, so expect less on new ones. {held_out}")
if not matches:
    frame.empty(
        "This question has no answers outside the test split to try the rubric on.",
        "data",
        "Upload answers",
    )

if question.rubric:
    with st.card("What each keyphrase matches", border=True):
        st.html(rubrics.matches_html(question, matches, threshold))
        st.caption(
            f"On {len(matches):,} answers, with each span's similarity. "
            "The last match in a row is its weakest."
        )
    source = rubrics.rubric_provenance(dataset, question, len(matches), matcher.name, threshold)
    if draft.is_changed:
        source = replace(source, details={**source.details, "Rubric": "with unsaved edits"})
    left, right = st.columns(2)
    with left:
        coverage = rubrics.coverage_chart(item_coverage(question, matches, threshold))
        show(with_provenance(coverage, source))
    with right:
        if any(matched.answer.score is not None for matched in matches):
            show(with_provenance(rubrics.threshold_chart(question, matches, threshold), source))
with st.card(
    "Suggested keyphrases",
    caption="Common in high-scoring answers outside dev and test, and missed by the rubric",
    border=True,
):
    matching.show_suggestions(draft, question, matcher, threshold)
