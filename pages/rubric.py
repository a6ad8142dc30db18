import streamlit as st

from sag_core.results.rubric import RubricResults
from sag_core.store.datasets import count_answers, load_questions
from sag_core.ui.common import frame
from sag_core.ui.common.cards import Cards
from sag_core.ui.rubric import editor, matching
from sag_core.views import rubrics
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
    results = RubricResults(dataset, question, matcher, threshold, matches, draft.is_changed)
    cards = Cards(results, dataset.shareable, question, matcher.name, threshold, draft.is_changed)
    if question.rubric:
        agreement = cards.figure(RubricResults.rule_qwk)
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
cards.show_row("coverage", "thresholds")
cards.show_rest(besides=["rule", "matches", "suggestions"])
with st.card(
    "Suggested keyphrases",
    caption="Common in high-scoring answers outside dev and test, and missed by the rubric",
    border=True,
):
    matching.show_suggestions(draft, cards)
