"""The parts of the Learning curve page."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import streamlit as st

from sag_core.analysis.learning import summarize_curve
from sag_core.errors import SagError
from sag_core.jobs.requests import submit_curve
from sag_core.settings import CurveDesign
from sag_core.store.curves import Curve, delete_curve, load_points
from sag_core.store.datasets import Dataset, count_answers
from sag_core.training.curve import every_recipe, paper_recipes, plan_curve
from sag_core.ui.exhibits import show
from sag_core.ui.session import guarded
from sag_core.ui.text import as_typed
from sag_core.views.exhibit import Exhibit
from sag_core.views.learning import curve_exhibits, recipe_title
from sag_core.wording import plural

_SIZES = (10, 25, 50, 100, 200, 400, 800)


def choose_design(dataset: Dataset) -> CurveDesign | None:
    counts = count_answers(dataset)
    left, middle, right = st.columns([3, 3, 1])
    questions = left.multiselect(
        "Questions", list(counts), placeholder="All", key=f"curve {dataset.id}"
    )
    # What is left beside the test answers and the dev answers.
    room = min(
        (counts[name].graded * 0.8 - CurveDesign.dev_size for name in questions or counts),
        default=0,
    )
    usual = [size for size in CurveDesign.sizes if size <= room]
    sizes = middle.multiselect(
        "Training answers",
        _SIZES,
        usual if len(usual) > 1 else [s for s in _SIZES[:3] if s <= room][-2:],
    )
    seeds = right.number_input("Seeds", 1, 20, CurveDesign.seeds)
    recipes = st.pills(
        "Graders",
        every_recipe(),
        selection_mode="multi",
        default=paper_recipes(dataset, questions),
        format_func=recipe_title,
        wrap=True,
    )
    is_paper = st.toggle(
        "The paper's recipe",
        help="Levenshtein cues, an attention weight of 1, and a model for each threshold.",
    )
    if not (sizes and recipes):
        st.caption("Choose at least one size and one grader.")
        return None
    return CurveDesign(
        tuple(recipes),
        tuple(sorted(sizes)),
        seeds,
        question_ids=tuple(questions),
        preset="paper" if is_paper else "default",
    )


@st.cache_data(
    ttl=60, max_entries=32, show_spinner="Working out the cost…", hash_funcs={Dataset: repr}
)
def _preview(dataset: Dataset, design: CurveDesign) -> tuple[str, bool]:
    try:
        plan = plan_curve(dataset, design)
        return plan.describe(), True
    except SagError as error:
        return str(error), False


def start(dataset: Dataset, design: CurveDesign, *, is_busy: bool) -> None:
    message, can_start = _preview(dataset.shareable, design)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Run the experiment",
            type="primary",
            icon=":material/play_arrow:",
            disabled=is_busy or not can_start,
            on_click=guarded(submit_curve),
            args=(dataset, design),
        )
        st.markdown(as_typed(message) if can_start else f":orange[{as_typed(message)}]")


@lru_cache(maxsize=8)
def _exhibits(curve: Curve, finished: int) -> list[Exhibit]:
    return curve_exhibits(summarize_curve(curve))


def show_results(curves: list[Curve]) -> None:
    def describe(curve: Curve) -> str:
        when = datetime.fromtimestamp(curve.created).strftime("%d %b %Y, %H:%M:%S")
        sizes = ", ".join(map(str, curve.design.sizes))
        return (
            f"{when} · {plural(len(curve.design.recipes), 'grader')} at {sizes} · "
            f"{plural(curve.design.seeds, 'seed')}"
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        curve = curves[
            st.selectbox(
                "Experiment", range(len(curves)), format_func=lambda index: describe(curves[index])
            )
        ]
        finished = len(load_points(curve))
        if finished < len(curve.fingerprints):
            st.button("Resume", on_click=guarded(submit_curve), args=(curve.dataset, curve.design))
        with st.popover("Delete", icon=":material/delete:", key=f"delete_curve_{curve.id}"):
            st.button(
                "Delete this experiment",
                type="primary",
                on_click=guarded(delete_curve),
                args=(curve,),
            )
    if finished < len(curve.fingerprints):
        st.info(
            f"{finished} of {len(curve.fingerprints)} models are finished, "
            "so these figures will change."
        )
    with st.spinner("Resampling…"):
        exhibits = _exhibits(replace(curve, dataset=curve.dataset.shareable), finished)
    for exhibit in exhibits:
        show(exhibit, with_table=True)
