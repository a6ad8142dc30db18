"""The parts of the Overview page."""

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import compare
from sag_core.classroom.gradebook import Gradebook
from sag_core.explain.methods import METHODS, usual_methods
from sag_core.rubric import cue_rubric
from sag_core.store.datasets import count_answers
from sag_core.ui.common import frame, jobs
from sag_core.ui.common.cache import score_report
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.grade.start import begin_adding
from sag_core.ui.overview.real_answers import offer_real_answers
from sag_core.views.markup import highlights_tile, prose_html, tiles_html
from sag_core.views.rows import rows_html
from sag_core.views.scores import headline_tiles


def show_introduction() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Did the grader look at the right words?", anchor=False)
        if st.button(
            "Grade my class",
            icon=":material/grading:",
            help="For teachers: from answers and a model answer to a gradebook and feedback.",
        ):
            begin_adding()
            st.switch_page(frame.page_named("grade"))
    st.markdown(
        "SAG Lens trains a grader on short answers, in any language. "
        "For each answer it then "
        "shows the grader's attention and attributions beside the rubric's cues and people's "
        "highlights, and measures how well they agree."
    )


def show_data_set(context: frame.Context) -> None:
    """Show the chosen data set's counts, the next step to take, and one highlighted answer."""
    dataset, explainer = context.dataset, context.explainer
    by_question, book = count_answers(dataset), Gradebook(dataset)
    counts = by_question.values()
    accepted = sum(book.count_accepted(q) for q, c in by_question.items() if c.graded < c.answers)
    answers, graded = sum(c.answers for c in counts), sum(c.graded for c in counts) + accepted
    is_class = bool(accepted or any(c.reviewed for c in counts))
    with_rubric = sum(bool(question.rubric) for question in explainer.questions.values())
    tiles = [
        ("Questions", f"{len(counts):,}", f"{with_rubric:,} with a rubric"),
        ("Answers", f"{answers:,}", f"{graded:,} graded"),
        highlights_tile(explainer.annotations),
        ("Runs", f"{len(context.run_ids):,}", "trained graders"),
    ]
    if context.chosen_run:
        tiles.append(headline_tiles(score_report(context.chosen_run))[0])
    state, step = st.columns([2, 1])
    with state.card(escape_markdown(dataset.name), border=True):
        st.html(tiles_html(tiles))
        if dataset.is_example:
            with st.container(horizontal=True, vertical_alignment="center"):
                frame.show_badge(dataset)
                if context.workspace.may_download_data:
                    offer_real_answers(context.workspace)
    step_card = step.card("Next step", border=True)
    is_training = jobs.show_training(dataset)
    with step_card:
        advice, page, action = _next_step(
            context, answers, graded, with_rubric, is_training, is_class
        )
        st.markdown(advice)
        frame.link(page, action)
        if dataset.is_example:
            frame.link("data", "Upload your own answers")
    _show_example_answer(context)


def _next_step(
    context: frame.Context,
    answers: int,
    graded: int,
    with_rubric: int,
    is_training: bool,
    is_class: bool,
) -> tuple[str, str, str]:
    """Return what to do next: a sentence, the page to do it on, and the label of the link."""
    if not answers:
        return "This data set has no answers yet.", "data", "Upload answers"
    if graded < answers and not context.dataset.is_read_only and not context.dataset.is_example:
        return "Some answers have no score yet.", "grade", "Grade them"
    if is_class and graded == answers and not context.dataset.is_read_only:
        return "Every answer has its final score.", "grade", "Hand them back"
    if context.run_ids:
        return "See where the grader looked, answer by answer.", "compare", "Open Compare"
    if is_training:
        return "A grader is training. The cues are ready now.", "compare", "Open Compare"
    if graded or with_rubric:
        return "There is enough here to build a grader.", "train", "Train a grader"
    return "A grader needs scores, or a rubric to follow.", "rubric", "Write a rubric"


def _show_example_answer(context: frame.Context) -> None:
    """Show one answer with its highlights, to make clear what the product is for."""
    explainer = context.explainer
    names = list(context.chosen_run.record.questions if context.chosen_run else explainer.questions)
    cases = explainer.cases(names[:1]) if names else []
    marked = [case for case in cases if explainer.gold().of(case)]
    if not cases:
        return
    case = (marked or [case for case in cases if case.answer.score] or cases)[0]
    if context.dataset.is_example and not context.dataset.is_read_only:
        jobs.wait_for_weights(explainer, usual_methods(context.chosen_run), [case])
    ready = [
        m
        for m in usual_methods(context.chosen_run)
        if METHODS[m].kind != "evidence" and not explainer.missing(m, [case])
    ]
    methods = [m for m in ready if METHODS[m].kind != "rubric" or cue_rubric(case.question)]
    comparison = compare(Alignment(explainer), case, methods)
    if comparison.rows:
        with st.card("One answer, from every side", border=True):
            if case.question.prompt:
                st.html(prose_html("Question", case.question.prompt, case.question.language))
            st.html(rows_html(comparison, scored=bool(comparison.marked)))
