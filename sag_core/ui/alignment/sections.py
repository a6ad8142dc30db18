"""The parts of the Alignment page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.errors import SagError
from sag_core.explain.methods import METHODS
from sag_core.jobs.requests import ExplainRequest, ensure_explaining, find_explaining
from sag_core.results.alignment import AlignmentResults
from sag_core.results.report import report_html
from sag_core.results.scores import ScoreResults
from sag_core.store.results.runs import Run, run_by_id
from sag_core.training.grading import why_not_callable
from sag_core.ui.common import choices, exhibits, frame, jobs
from sag_core.ui.common.cache import cached, score_report
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.downloads import download
from sag_core.ui.common.exhibits import show
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.compare import controls


def report_button(alignment: Alignment, methods: Sequence[str]) -> None:
    if seen := alignment.explainer.run:
        # The explainer may be one that all visitors share, but the report is read as this one.
        run = replace(frame.current().run, uses_current_scores=seen.uses_current_scores)
        download(
            "Report",
            f"{run.name}.html",
            partial(_report_now, run, alignment.options, methods),
            reads_store_on_click=True,
            disabled=any(alignment.explainer.missing(m, alignment.cases) for m in methods),
            help="One HTML file with the scores, these charts, the audit and the settings.",
        )


def _report_now(seen: Run, options: AlignOptions, methods: Sequence[str]) -> bytes:
    """Return the report from what is stored now, as someone may have been erased since."""
    if not (stored := run_by_id(seen.dataset.workspace, seen.id)):
        raise SagError(f"The run “{seen.name}” has been deleted.")
    run = replace(stored, uses_current_scores=seen.uses_current_scores)
    explainer = frame.explainer_of(run.dataset, run)
    scores = ScoreResults(run, explainer, score_report(run))
    return report_html(scores, AlignmentResults(Alignment(explainer, options), methods)).encode()


def show_verdict(cards: Cards[AlignmentResults]) -> None:
    """Show the verdict, with its first sentence in bold."""
    first, *rest = cards.figure(AlignmentResults.verdict)
    exhibits.show_verdict([first, " ".join(rest)])


def show_methods(cards: Cards[AlignmentResults]) -> None:
    """Show how well each method, and each annotator, agrees with the marks."""
    cards.show("methods", with_table=True)
    cards.show_rest(besides=["verdict"])


def _choose_method(cards: Cards[AlignmentResults]) -> str:
    results = cards.results
    options = cached(Alignment.measurable, results.alignment, results.computed_methods) or [
        "random"
    ]
    return st.selectbox(
        "Method",
        options,
        format_func=lambda name: METHODS[name].title,
        width=280,
        key=f"one {options}",
        persist_state="session",
    )


def show_groups(cards: Cards[AlignmentResults]) -> None:
    """Show Tables 1 and 2 of Zeng et al."""
    cards.show("table-1")
    cards.show_rest("By group", part=_choose_method(cards))


def show_disagreements(cards: Cards[AlignmentResults]) -> None:
    """Show the answers and the words on which one method and the marks differ."""
    method = _choose_method(cards)
    left, right = st.columns([3, 2])
    with left:
        if answers := cards.exhibit(f"answers:{method}"):
            caption = f"{answers.caption} Click one to open it in Compare."
            show(
                replace(answers, caption=caption),
                key="answers",
                on_select="rerun",
                selection_mode="points",
            )
    with right:
        cards.show(f"disputed-words:{method}")
    cards.show_rest("Disagreements", part=method)
    if points := st.session_state.get("chart_answers", {}).get("selection", {}).get("points"):
        question_id, answer_id = points[0]["customdata"]
        st.session_state.search = ""  # a leftover search could hide that answer
        controls.carry_over([method, *cards.results.methods])
        choices.want(question=question_id, answer=answer_id)
        st.switch_page(frame.page_named("compare"))


def show_k(cards: Cards[AlignmentResults]) -> None:
    """Show how K, the number of selected words, is set, and what other values would give."""
    cards.show_row("k-regression", "k-curve")
    cards.show_rest("Choice of K")


def show_heads(cards: Cards[AlignmentResults]) -> None:
    """Show the alignment of each attention head, once a job has computed their weights."""
    if not cards.applies("heads"):
        frame.empty("Layers and heads belong to a bert run.", "train", "Train a grader")
    cards.show_rest("Layers and heads")


def show_faithfulness(cards: Cards[AlignmentResults]) -> None:
    """Show the word deletion test, and offer it for the answers that lack it."""
    run, tests = frame.current().run, cards.results.faithfulness
    alignment, methods = cards.results.alignment, cards.results.computed_methods
    # A retry replaces stored results, which the version of the page's cards does not notice.
    cards.show("faithfulness", tests.summary(), with_table=True)
    cards.show_rest("Faithfulness")
    if tests.is_computed():
        return
    if not run.record.scores_new_text:
        st.caption(escape_markdown(f"This test deletes words. {why_not_callable(run)}"))
        return
    failed = tests.no_scores()
    st.markdown(
        escape_markdown(failed.describe("answer"))
        or "Looking right and being what the model used are different things. This test deletes "
        f"each method's top words from {len(alignment.cases):,} answers and grades them again."
    )
    keys = tuple(case.answer.key for case in alignment.cases)
    request = ExplainRequest(run.id, tuple(methods), keys, faithfulness=True)
    calls = tests.calls()
    if find_explaining(run, request) or (
        confirm_calls(run, calls, "faithfulness")
        if calls
        else st.button(
            "Try the failed answers again" if failed else "Test faithfulness", type="primary"
        )
    ):
        jobs.show_job(run.dataset, ensure_explaining(run, request, calls))


def show_sections(cards: Cards[AlignmentResults]) -> None:
    """Show the tabs, with the one open that was open when the user left the page."""
    if "section" not in st.session_state:  # Streamlit forgets a widget that is not on the page
        st.session_state.section = st.session_state.get("last section", next(iter(SECTIONS)))
    tabs = st.tabs(list(SECTIONS), key="section", on_change="rerun")
    st.session_state["last section"] = st.session_state.section
    for tab, show_section in zip(tabs, SECTIONS.values(), strict=True):
        if tab.open:
            with tab:
                show_section(cards)


SECTIONS = {
    "Methods": show_methods,
    "By group": show_groups,
    "Disagreements": show_disagreements,
    "Choice of K": show_k,
    "Layers and heads": show_heads,
    "Faithfulness": show_faithfulness,
}
