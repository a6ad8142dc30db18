"""The parts of the Compare page beside the answer list."""

from collections.abc import Sequence

import streamlit as st

from sag_core.analysis.available_methods import default_methods, offered_methods
from sag_core.analysis.comparison import Comparison, why_no_prediction
from sag_core.analysis.held_out import load_training_questions
from sag_core.analysis.method_versions import describe_outdated, outdated_methods, recomputing
from sag_core.explain.attention import one_head
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import ATTENTION_HEADS, BASELINES, METHODS, fits
from sag_core.records import Question
from sag_core.store.results.runs import Run
from sag_core.training.grading import why_not_callable
from sag_core.ui.common import forms, jobs
from sag_core.ui.common.cache import cached_for_run
from sag_core.ui.common.exhibits import table_menu
from sag_core.ui.common.markdown import escape_markdown
from sag_core.views.alignment_provenance import comparison_provenance
from sag_core.views.markup import guide_html, prose_html, tiles_html, tiles_in_run
from sag_core.views.rows import describe_figures, overlap_html, rows_html
from sag_core.views.tables import Cell, ResultTable

HeadChoice = tuple[int, int | None]
_CARRIED = "carried methods"


def carry_over(methods: Sequence[str]) -> None:
    """Have Compare open with these methods, and rank its answers by the first when asked to."""
    st.session_state[_CARRIED] = methods
    st.session_state.ranking_method = methods[0]


def ranking_method() -> str | None:
    """Return the method whose chart on Alignment last led to Compare, if one has."""
    method: str | None = st.session_state.get("ranking_method")
    return method


def choose_methods(
    explainer: Explainer,
    run: Run | None,
    *,
    with_baselines: bool,
    gold: str | None = None,
    label_visibility: str = "visible",
) -> list[str]:
    """Show the methods to pick from, and return the picked ones in the order of `METHODS`.

    The choice outlasts a page switch, and holds for all runs that offer the same methods.
    """
    options = [*offered_methods(explainer, run), *(BASELINES if with_baselines else ())]
    defaults = default_methods(explainer, run, gold)
    key = f"methods {options} {defaults}"
    if with_baselines and (carried := st.session_state.pop(_CARRIED, None)):
        st.session_state[key] = [name for name in options if name in carried]
    picked = st.pills(  # type: ignore[call-overload]
        "Methods",
        options,
        selection_mode="multi",
        format_func=lambda name: METHODS[name].title,
        label_visibility=label_visibility,
        wrap=True,
        **forms.kept(key, defaults),
    )
    return [name for name in options if name in picked]


def show_fallback_matcher(*explainers: Explainer) -> None:
    """Say so while another matcher's cues stand in for those of the chosen one."""
    for notice in sorted({explainer.stand_in_notice() for explainer in explainers} - {""}):
        st.caption(escape_markdown(notice))


def offer_recomputing(explainer: Explainer, methods: Sequence[str], cases: Sequence[Case]) -> None:
    """Say which methods' weights are an earlier release's, and offer to compute them again."""
    if not (run := explainer.run) or not (outdated := outdated_methods(explainer, methods)):
        return
    key = f"recompute {run.id} {outdated}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(describe_outdated(explainer, outdated), width="content")
        if not why_not_callable(run) and st.button("Compute with Captum", type="tertiary"):
            st.session_state[key] = True
    if st.session_state.get(key):
        jobs.wait_for_weights(recomputing(explainer), outdated, cases)


def choose_head(run: Run | None) -> HeadChoice | None:
    """Show the choice of an attention layer and head. Returns (layer, head), or None.

    A head of None stands for the layer's mean.
    """
    if not run or not fits(ATTENTION_HEADS, run):
        return None
    shape = run.record.models[0].chosen
    left, right = st.columns(2)
    layers, heads = (range(1, int(shape[name]) + 1) for name in ("layers", "heads"))
    layer = left.selectbox(
        "Add attention of layer", layers, index=None, placeholder="None", key=f"layer {layers}"
    )
    head = right.selectbox(
        "Head",
        heads,
        index=None,
        placeholder="Mean of all",
        disabled=not layer,
        key=f"head {heads}",
    )
    return (layer, head) if layer else None


def head_rows(
    explainer: Explainer, case: Case, choice: HeadChoice | None
) -> list[tuple[str, Explanation | None]]:
    """Return the chosen head's (subtitle, explanation), as `compare` takes further rows."""
    if not choice:
        return []
    layer, head = choice
    every_head = explainer.explain(ATTENTION_HEADS.name, [case])[0]
    subtitle = f"layer {layer}, " + (f"head {head}" if head else "all heads")
    return [(subtitle, every_head and one_head(every_head, layer, head))]


def show_question(question: Question) -> None:
    if question.prompt:
        st.html(prose_html("Question", question.prompt, question.language))
    if question.reference or question.rubric or question.material or question.criteria_columns:
        st.expander("Reference and rubric", type="compact").html(
            guide_html(question, with_prompt=False)
        )


def show_comparison(explainer: Explainer, comparison: Comparison, *, heat: bool) -> None:
    with st.container(border=True):
        st.html(tiles_html(tiles_in_run(explainer, comparison.case)))
        st.html(rows_html(comparison, heat=heat))
        hint = "Point at a word for its weight, or at a row's name for what it is."
        st.caption(escape_markdown(f"{describe_figures(comparison)} {hint}"))
        st.caption(escape_markdown(comparison_provenance(explainer, comparison).source()))


def show_place_in_run(explainer: Explainer, case: Case) -> None:
    """Say why the answer is in none of the run's overall figures, if it is not."""
    assert explainer.run
    if not case.graded:
        st.caption(escape_markdown(why_no_prediction(explainer, case)))
    elif case.answer.question_id in cached_for_run(load_training_questions, explainer.run):
        st.caption(
            "This question has only training answers. A model that did not see this one scored "
            "it, but it is in no overall figure."
        )


def show_overlaps(explainer: Explainer, comparison: Comparison) -> None:
    titles, overlaps = comparison.overlaps()
    if len(titles) > 1:
        card = st.card("Overlap between rows", border=True)
        rows: list[list[Cell]] = [
            [title, *row] for title, row in zip(titles, overlaps, strict=True)
        ]
        table = ResultTable(["Row", *titles], rows, comparison_provenance(explainer, comparison))
        with card.header_extras:
            table_menu(table, "Overlap between rows", "overlap")
        with card:
            st.html(overlap_html(titles, overlaps))
            st.caption(
                "The Jaccard of each two rows' selected words: 1 is the same words, "
                "0 none in common."
            )
