"""The Audit page's section on seeds: its figures, and the button that trains more of them."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from sag_core.analysis.method_versions import recomputing
from sag_core.analysis.stability import Stability, compared_methods, needed_cases, stability_of
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.jobs.requests import TrainRequest, names_in_training, submit_training
from sag_core.results.stability import StabilityResults
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import from_json
from sag_core.store.jobs import Job, list_jobs
from sag_core.store.results.runs import Run
from sag_core.training.calls import describe_calls
from sag_core.training.recipe_options import settings_to_train_again
from sag_core.training.seeds import (
    MOST_SEEDS,
    check_repeatable,
    differ_only_in_seed,
    missing_seeds,
    plan_seed,
    seed_run_name,
    seed_runs,
)
from sag_core.training.trainer import is_attached
from sag_core.ui.common import frame, jobs
from sag_core.ui.common.cache import cache_key_of, cached_for_run
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded
from sag_core.wording import duration, plural

_SEEDS_AT_ONCE = 2


def stored_stability(run: Run) -> Stability:
    """Return the run's stability, from the seeds and the word weights that are stored so far."""
    runs = seed_runs(run)
    if not (explainers := _explainers(runs)):
        return Stability(runs)
    key = repr([cache_key_of(explainer) for explainer in explainers])
    return _figures(key, explainers, compared_methods(run))


def _explainers(runs: Sequence[Run]) -> list[Explainer]:
    """Return an explainer for each of several seeds, with each method's present version."""
    return [recomputing(frame.explainer_of(run.dataset, run)) for run in runs if len(runs) > 1]


def show_stability(run: Run, found: Stability) -> None:
    """Show how the run's figures vary with the seed, and offer to train more seeds."""
    if is_attached(run.record.settings.grader):
        return
    with st.card("Does the seed matter?", border=True):
        st.markdown(escape_markdown(found.verdict))
        if training := _seed_jobs(run):
            for job in training:
                jobs.show_job(run.dataset, job, place="seeds")
        elif not found.is_identical:
            _offer_seeds(run, len(found.runs))
        for explainer in _explainers(found.runs):
            if not jobs.wait_for_weights(explainer, compared_methods(run), needed_cases(explainer)):
                break
    cards = Cards(StabilityResults(found))
    for name in cards.results.names():
        cards.show(name, key=name)


@st.cache_resource(max_entries=32, show_spinner="Comparing the seeds…")
def _figures(key: str, _explainers: Sequence[Explainer], _methods: Sequence[str]) -> Stability:
    return stability_of(_explainers, _methods)


def _seed_jobs(run: Run) -> list[Job]:
    """Return the trainings of the run's other seeds that are under way, failed or cancelled."""
    unfinished = [j for j in list_jobs(run.dataset) if j.kind == "train" and j.state != "done"]
    return [
        job
        for job in unfinished
        if differ_only_in_seed(from_json(TrainRequest, job.payload).settings, _settings(run))
    ]


def _settings(run: Run) -> TrainSettings:
    return settings_to_train_again(run.record.settings)


def _cost_of_a_seed(run: Run) -> tuple[float, int] | str:
    """Return the seconds and the calls that one more seed takes, or why there cannot be one."""
    try:
        check_repeatable(run)
        plan = plan_seed(run, run.record.settings.seed)
        return plan.cost().seconds, plan.calls
    except SagError as error:
        return str(error)


def _offer_seeds(run: Run, trained: int) -> None:
    if (more := min(_SEEDS_AT_ONCE, MOST_SEEDS - trained)) < 1:
        return
    if isinstance(cost := cached_for_run(_cost_of_a_seed, run), str):
        st.caption(escape_markdown(cost))
        return
    seconds, calls = cost
    label = f"Train {plural(more, 'more seed')}"
    note = f"It takes about {duration(more * seconds)}. Each seed becomes a run of its own."
    if run.record.call_cost:
        label += f", with {plural(more * calls, 'call')}"
        note = describe_calls(run.record.call_cost, more * calls)
    st.button(
        label,
        key=f"seeds {run.id} {trained} {calls}",
        icon=":material/casino:",
        on_click=guarded(_train_seeds),
        args=(run, trained + more, calls),
    )
    st.caption(escape_markdown(note))


def _train_seeds(run: Run, seeds: int, calls_each: int) -> None:
    """Queue a training for each missing seed. A second click, or a second tab's, adds none."""
    if _seed_jobs(run):
        return
    check_repeatable(run)
    for seed in missing_seeds(run, seeds):
        name = seed_run_name(run, seed, names_in_training(run.dataset))
        settings = replace(_settings(run), seed=seed)
        submit_training(run.dataset, settings, name, allowed_calls=calls_each)
