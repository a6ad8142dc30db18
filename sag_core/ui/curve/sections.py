"""The parts of the Learning curve page."""

import math
from dataclasses import replace
from datetime import datetime
from functools import partial

import streamlit as st

from sag_core.analysis.curves import why_stopped
from sag_core.errors import SagError
from sag_core.jobs.requests import allowed_calls_of, submit_curve
from sag_core.results.curves import CurveResults, describe_design, recipe_title
from sag_core.rubric import MATCHER_NAMES
from sag_core.settings import CurveDesign
from sag_core.store.datasets import Dataset, count_answers
from sag_core.store.jobs import dismiss_job
from sag_core.store.results.curves import (
    Curve,
    curve_of,
    delete_curve,
    jobs_of,
    jobs_with_design,
    load_points,
)
from sag_core.training.curve import every_recipe, paper_recipes, plan_curve
from sag_core.training.folds import FOLDS
from sag_core.ui.common import forms, frame
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.confirmation import TO_TRASH, confirm_button
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, showing_errors
from sag_core.views.provenance import named
from sag_core.wording import plural

_SIZES = (10, 25, 50, 100, 200, 400, 800)
_NOT_BEGUN = -1
"""Stands for the id of an experiment whose job has not stored it yet."""


def choose_design(dataset: Dataset) -> CurveDesign | None:
    """Ask for a new experiment, and return it; None until a size and a grader are chosen."""
    counts = count_answers(dataset)
    form = f"curve form {dataset.id}"
    left, middle, right = st.columns([3, 3, 1])
    with left:
        questions = forms.multiselect(
            "Questions", list(counts), placeholder="All", key=f"{form} questions"
        )
    # With no test split, a fifth is held out.
    room = min(
        (
            counts[name].graded - (counts[name].test or math.ceil(counts[name].graded / FOLDS))
            for name in questions or counts
        ),
        default=0,
    )
    usual = [size for size in CurveDesign.sizes if size <= room]
    with middle:
        sizes = forms.multiselect(
            "Graded answers",
            _SIZES,
            usual if len(usual) > 1 else [s for s in _SIZES[:3] if s <= room][-2:],
            key=f"{form} sizes",
            help="For each question: all that a grader learns from, its dev answers included.",
        )
    with right:
        seeds = forms.number_input(
            "Seeds", CurveDesign.seeds, key=f"{form} seeds", min_value=1, max_value=20
        )
    recipes = st.pills(
        "Graders",
        every_recipe(),
        selection_mode="multi",
        format_func=recipe_title,
        wrap=True,
        # Those that suit every question, so that choosing a question leaves them as they are.
        **forms.kept(f"{form} graders", paper_recipes(dataset)),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        matcher = st.selectbox(
            "Matcher",
            MATCHER_NAMES,
            index=None,
            placeholder="Automatic",
            width=200,
            **forms.kept(f"{form} matcher", None),
        )
        is_paper = st.toggle(
            "The paper's recipe",
            help="Levenshtein cues, an attention weight of 1, and a model for each threshold.",
            **forms.kept(f"{form} paper", False),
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
        matcher=matcher,
    )


@st.cache_data(
    ttl=60, max_entries=32, show_spinner="Working out the cost…", hash_funcs={Dataset: repr}
)
def _preview(dataset: Dataset, design: CurveDesign) -> tuple[str, int | None]:
    """Return the experiment's cost and its calls to expensive graders, or an error and None."""
    try:
        plan = plan_curve(dataset, design)
        return plan.describe(), plan.calls
    except SagError as error:
        return str(error), None


def _submit(dataset: Dataset, design: CurveDesign, allowed_calls: int) -> None:
    """Queue the experiment once, however often it is clicked, in place of its ended jobs."""
    earlier = jobs_with_design(dataset, design)
    if not any(job.is_active for job in earlier):
        submit_curve(dataset, design, allowed_calls)
        for job in earlier:
            dismiss_job(job)
    st.session_state[_followed_key(dataset)] = design


def offer_starting(dataset: Dataset, design: CurveDesign, *, is_busy: bool) -> None:
    """Show the experiment's cost, and a button. If that was pressed, queue the experiment."""
    message, calls = _preview(dataset.shareable, design)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_asked = forms.submit_button(
            "Run the experiment",
            key=f"curve {dataset.id}",
            shown=calls or None,
            type="primary",
            icon=":material/play_arrow:",
            disabled=is_busy,
        )
        cost = escape_markdown(message)
        st.markdown(f":orange[{cost}]" if calls is None else cost)
    if not is_asked:
        return
    with showing_errors():
        if calls is None:
            raise SagError("The experiment has not started. First see to the warning above.")
        _submit(dataset, design, calls)
        st.rerun()


def _describe(curve: Curve) -> str:
    design = curve.design
    parts = [
        datetime.fromtimestamp(curve.created).strftime("%d %b %Y, %H:%M:%S"),
        f"{plural(len(design.recipes), 'grader')} at {', '.join(map(str, design.sizes))}",
        plural(design.seeds, "seed"),
        named("question", design.question_ids, 3),
        f"recipe: {describe_design(design)}",
    ]
    return " · ".join(filter(None, parts))


def _followed_key(dataset: Dataset) -> str:
    """Return the key of the design that was run last here, until the user chooses an experiment."""
    return f"followed design {dataset.id}"


def _choose_curve(dataset: Dataset, curves: list[Curve]) -> Curve | None:
    """Show the list of experiments, and return the chosen one. None for one that has not begun."""
    by_id = {curve.id: curve for curve in curves}
    key, labels = f"experiment {dataset.id}", {curve.id: _describe(curve) for curve in curves}
    design = st.session_state.get(_followed_key(dataset))
    if design and (jobs := jobs_with_design(dataset, design)):
        followed = curve_of(jobs[-1], curves)
        st.session_state[key] = followed.id if followed else _NOT_BEGUN
        if not followed:
            labels = {_NOT_BEGUN: "The new experiment", **labels}
    chosen = forms.selectbox(
        "Experiment",
        list(labels),
        key=key,
        describe=labels.__getitem__,
        on_change=st.session_state.pop,
        args=(_followed_key(dataset), None),
    )
    return by_id.get(chosen)


def _offer_resuming(curve: Curve, label: str) -> None:
    allowed_calls = max(map(allowed_calls_of, jobs_of(curve)), default=0)
    st.button(
        f"{label}, with up to {plural(allowed_calls, 'call')}" if allowed_calls else label,
        key=f"resume_curve_{curve.id}",
        help="If the answers, the rubric or an encoder have changed, it starts a new one.",
        disabled=curve.dataset.is_read_only,
        on_click=guarded(_submit),
        args=(curve.dataset, curve.design, allowed_calls),
    )


def show_results(dataset: Dataset, curves: list[Curve]) -> None:
    """Show the chosen experiment's state, tables and charts."""
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        curve = _choose_curve(dataset, curves)
    if not curve:
        frame.empty("This experiment has not begun, so it has no results yet.")
    points = load_points(curve)
    finished, planned = len(points), len(curve.fingerprints)
    unscored = sum(result.no_scores.count for results in points.values() for result in results)
    stopped = why_stopped(curve) if finished < planned or unscored else ""
    with row:
        if stopped and not curve.caveat:
            _offer_resuming(curve, "Resume" if finished < planned else "Try the failed calls again")
        confirm_button(
            "Delete",
            target=f"curve {curve.id}",
            question=f"Delete the experiment of **{escape_markdown(_describe(curve))}**? "
            f"{TO_TRASH}",
            confirm="Delete this experiment",
            action=partial(delete_curve, curve),
            disabled=curve.dataset.is_read_only,
        )
    if curve.caveat:
        st.warning(f"{curve.caveat} Run a new one to compare graders on equal terms.")
    if stopped and finished < planned:
        st.warning(
            f"This experiment {stopped} with {finished} of its {plural(planned, 'model')} finished."
        )
    elif finished < planned:
        st.info(f"{finished} of {planned} models are finished, so these figures will change.")
    with st.spinner("Resampling…"):
        shareable = replace(curve, dataset=curve.dataset.shareable)
        cards = Cards(CurveResults(shareable), shareable, finished, unscored, stopped)
        cards.applies("qwk")
    cards.show_rest(with_table=True)
