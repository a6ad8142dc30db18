from dataclasses import replace

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import compare, tested_cases, untested_cases
from sag_core.explain.methods import ATTENTION_HEADS, METHODS, fits
from sag_core.ui.alignment.filters import chosen_options, show_filters
from sag_core.ui.audit.counterfactuals import show_counterfactuals
from sag_core.ui.audit.examples import show_opened_example
from sag_core.ui.common import choices, frame, jobs
from sag_core.ui.common.attached import show_if_scores_only
from sag_core.ui.common.compared_runs import compared_runs
from sag_core.ui.compare import controls
from sag_core.ui.compare.answer_list import choose_answer
from sag_core.ui.compare.current_scores import explainer_on_chosen_scores
from sag_core.ui.compare.graders import show_graders
from sag_core.ui.compare.what_if import show_what_if
from sag_core.ui.grade.in_compare import proposal_row

# So many of the next listed answers get their weights before the question's other answers.
COMPUTED_AHEAD = 24

context = frame.begin("Compare", "The same words, as each method and annotator sees them.")
explainer = explainer_on_chosen_scores(context)
options = replace(chosen_options(explainer), question_ids=())  # this page has its own question
explainer = explainer.counting_negations(options.count_negations)

with st.container(horizontal=True, vertical_alignment="center"):
    question_id = frame.choose_question(context, label_visibility="collapsed")
    run = context.chosen_run if explainer.grades(question_id) else None
    view = st.segmented_control(
        "View",
        ["Heat", "Top K"],
        default="Heat",
        required=True,
        key="view",
        persist_state="session",
        label_visibility="collapsed",
    )
    with st.popover("Rows", icon=":material/tune:"):
        methods = controls.choose_methods(explainer, run, with_baselines=True)
        head = controls.choose_head(run)

show_filters(explainer, options)
cases = explainer.cases([question_id])
if not (tested_cases(explainer, [question_id]) or untested_cases(explainer, [question_id])):
    choices.check_present("answer", [])
    frame.empty("This question has no answers to show.", "data", "Upload answers")
gold = options.gold or explainer.gold_kinds([question_id])[0]
alignment = Alignment(explainer, replace(options, gold=gold, question_ids=(question_id,)))
# The list's order and What if are cached, so they must not see `evidence` before its job ends.
ready = [name for name in methods if name != "evidence" or not explainer.needs_evidence_job()]

is_current = bool(explainer.run and explainer.run.uses_current_scores)
runs = [replace(one, uses_current_scores=is_current) for one in compared_runs(context.runs)]

left, right = st.columns([1, 3], gap="medium")
with left:
    listed = choose_answer(alignment, question_id, ready, runs)
with right:
    controls.show_question(explainer.questions[question_id])
    if listed:
        case = listed[0]
        show_graders(alignment, case, runs, heat=view == "Heat")
        edit = show_opened_example(run, case)
        if case.graded:
            wanted = [*methods, ATTENTION_HEADS.name] if head else methods
            if jobs.wait_for_weights(explainer, wanted, [case], [*listed[:COMPUTED_AHEAD], *cases]):
                controls.offer_recomputing(explainer, methods, [case])
        else:
            methods, head = [name for name in methods if fits(METHODS[name], None)], None
            jobs.wait_for_weights(explainer, methods, [case])
        annotated = [kind for kind in ("human", "model") if explainer.gold(kind).of(case)]
        if annotated and not options.gold:
            alignment = Alignment(explainer, replace(options, gold=annotated[0]))
        comparison = compare(alignment, case, methods, controls.head_rows(explainer, case, head))
        if proposed := proposal_row(context.dataset, alignment, comparison):
            comparison = replace(comparison, rows=[proposed, *comparison.rows])
        controls.show_comparison(explainer, comparison, heat=view == "Heat")
        controls.show_fallback_matcher(explainer)
        show_if_scores_only(run)
        if proposed:
            frame.link("grade", "Back to grading")
        if run and (case.graded or not proposed):
            controls.show_place_in_run(explainer, case)
        if not (run or proposed):
            st.caption(
                "Attention and attributions join these rows once a run that grades this "
                "question is chosen."
            )
            if not context.runs and not jobs.show_training(context.dataset):
                frame.link("train", "Train a grader")
        if not proposed and controls.ranking_method():
            frame.link("alignment", "Back to Alignment")
        controls.show_overlaps(explainer, comparison)
        show_counterfactuals(run, case)
        show_what_if(alignment, case, ready, heat=view == "Heat", edit=edit)
