"""The parts of the Train page."""

from functools import partial
from typing import Any, cast

import streamlit as st

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.jobs.requests import names_in_training, submit_training
from sag_core.options import COMMON_OPTIONS, Option, OptionValue
from sag_core.results.training import TrainingResults
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset
from sag_core.store.handle import Workspace
from sag_core.store.results.runs import Run, delete_run, unused_run_name
from sag_core.training.plan import SHARED_ADVICE, plan_training
from sag_core.training.preview import first_prompt, has_prompt
from sag_core.training.recipe_options import (
    approve_addresses,
    graders_for,
    listed_choices,
    make_settings,
    options_for,
)
from sag_core.training.trainer import get_trainer
from sag_core.ui.common import forms, frame
from sag_core.ui.common.cache import cached_for_run, score_report
from sag_core.ui.common.cards import Cards
from sag_core.ui.common.choices import want
from sag_core.ui.common.confirmation import TO_TRASH, confirm_button
from sag_core.ui.common.exhibits import show_chart
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import showing_errors
from sag_core.ui.failed_calls import offer_retry
from sag_core.views.markup import tiles_html
from sag_core.views.provenance import run_provenance
from sag_core.views.scores import headline_tiles
from sag_core.wording import first_few, moment, plural

_NOTES_SHOWN = 5
_HASHES: dict[Any, Any] = {Dataset: repr, TrainSettings: repr}


def choose_settings(context: frame.Context) -> TrainSettings | None:
    """Ask for the grader, the questions and the options. Return None if a value is wrong."""
    workspace = context.workspace
    graders = graders_for(workspace)
    grader = st.segmented_control(
        "Grader", graders, required=True, wrap=True, **forms.kept("grader", TrainSettings.grader)
    )
    st.caption(escape_markdown(get_trainer(grader).help))
    questions = forms.multiselect(
        "Questions",
        list(context.explainer.questions),
        placeholder="All",
        key=f"train {context.dataset.id}",
    )
    options = options_for(workspace, grader)
    values = {o.name: option_widget(grader, o, workspace) for o in options if o.is_basic}
    more = [option for option in options if not option.is_basic]
    with st.expander("More settings", type="compact"):
        values |= {o.name: option_widget(grader, o, workspace) for o in more if o.is_long}
        with st.grid(2):
            values |= {o.name: option_widget(grader, o, workspace) for o in more if not o.is_long}
    try:
        return make_settings(grader, questions, **values)
    except SagError as error:
        st.warning(escape_markdown(str(error)))
        return None


def option_widget(grader: str, option: Option, workspace: Workspace) -> OptionValue:
    """Draw the widget that suits the option's type, and return its value."""
    label = escape_markdown(option.label or option.words.capitalize())
    # A common option keeps its value when another grader is chosen.
    is_common = option in COMMON_OPTIONS.values()
    key = f"train_{option.name}" if is_common else f"train_{grader}_{option.name}"
    shown: dict[str, Any] = {"help": escape_markdown(option.help)}
    if option.value_type is bool:
        return st.toggle(label, **forms.kept(key, bool(option.default)), **shown)
    if option.is_long:
        return (
            forms.text_area(label, str(option.default or ""), key=key, height=300, **shown) or None
        )
    listed = listed_choices(workspace, option)
    if listed is not None and (option.is_required or option.is_address):
        if listed:
            return forms.selectbox(label, listed, key=key, **shown)
        st.caption("The operator has listed no server in `SAG_LLM_ENDPOINTS`.")
        return None
    choices = listed or option.choices
    if option.choice_labels:
        shown["format_func"] = dict(zip(option.choices, option.choice_labels, strict=True)).get
    if choices and option.is_basic and option.default is not None:
        chosen: str | None = st.segmented_control(
            label, choices, required=True, **forms.kept(key, str(option.default)), **shown
        )
        return chosen
    if not option.is_required:
        shown["placeholder"] = "Automatic" if option.default is None else str(option.default)
    if choices:
        default = option.default if option.default in choices else None
        return st.selectbox(label, list(choices), None, **forms.kept(key, default), **shown) or None
    if option.value_type is str:
        return forms.text_input(label, str(option.default or ""), key=key, **shown) or None
    if option.value_type is int:
        shown["step"] = int(option.step or 1)
    else:
        shown |= {"step": float(option.step or 0.05), "format": "%g"}
    start = cast("float | None", option.checked(option.default))
    return forms.number_input(label, start, key=key, **shown)


@st.cache_data(ttl=60, max_entries=64, show_spinner="Working out the cost…", hash_funcs=_HASHES)
def _preview(dataset: Dataset, settings: TrainSettings) -> tuple[list[tuple[str, str]], int | None]:
    """Return the messages to show, each with its kind, and the calls to an expensive grader.

    The calls are None if training cannot start.
    """
    try:
        plan = plan_training(dataset, settings)
    except SagError as error:
        return [("warning", str(error))], None
    messages = [("caption", note) for note in first_few(plan.notes, _NOTES_SHOWN)]
    if plan.suggests_shared:
        messages.append(("info", f"{SHARED_ADVICE} Switch it on to see its cost."))
    try:
        return [("markdown", plan.describe()), *messages], plan.calls
    except SagError as error:
        return [("warning", str(error)), *messages], None


@st.cache_data(ttl=60, max_entries=16, show_spinner=False, hash_funcs=_HASHES)
def _prompt(dataset: Dataset, settings: TrainSettings) -> str:
    try:
        return first_prompt(plan_training(dataset, settings))
    except SagError as error:
        return str(error)


def _show_cost(dataset: Dataset, settings: TrainSettings) -> int | None:
    """Show what the training costs. Return its calls, or None if it cannot start."""
    messages, calls = _preview(dataset.shareable, settings)
    for kind, message in messages:
        getattr(st, kind)(escape_markdown(message))
    if calls and has_prompt(settings.grader):
        with st.expander("What is sent for the first answer", type="compact"):
            prompt = _prompt(dataset.shareable, settings)
            st.code(prompt, language=None, wrap_lines=True, height=360)
            if dataset.workspace.may_set_any_option:
                st.caption("To edit the instructions, open More settings.")
    return calls


def start_training(dataset: Dataset, settings: TrainSettings | None) -> None:
    """Show the training's cost, its name, and the button that starts it."""
    calls = _show_cost(dataset, settings) if settings else None
    name_key = f"run name {dataset.id} train"
    unused = unused_run_name(dataset, st.session_state.grader, names_in_training(dataset))
    name = forms.text_input("Run name", unused, key=name_key)
    is_asked = forms.submit_button(
        f"Start training, with {plural(calls, 'call')}" if calls else "Start training",
        key=f"train {dataset.id}",
        shown=calls or None,
        type="primary",
        icon=":material/play_arrow:",
    )
    st.caption("Training goes on if you close this tab.")
    if not is_asked:
        return
    with showing_errors():
        if not settings or calls is None:
            raise SagError("Training has not started. First see to the warning on this page.")
        if read_config().mode == "local":  # elsewhere, the page's user is not the operator
            approve_addresses(dataset.workspace, settings)
        submit_training(dataset, settings, name, allowed_calls=calls)
        forms.clear(name_key)
        want(run=name.strip())
        st.rerun()


def show_run(run: Run) -> None:
    """Show a card with the run's main figures, its dev curve and its settings."""
    record = run.record
    when = moment(run.created)
    card = st.card(
        escape_markdown(run.name),
        caption=f"{escape_markdown(record.settings.grader)} · {when}",
        border=True,
    )
    with card.header_extras:
        confirm_button(
            "Delete",
            target=f"run {run.id}",
            question=f"Delete **{escape_markdown(run.name)}**? The data set stays, and so do "
            f"the scores that this run gave on the Grade page. {TO_TRASH}",
            confirm="Delete this run",
            action=partial(delete_run, run),
            disabled=run.is_read_only,
        )
    with card:
        st.html(tiles_html(headline_tiles(score_report(run))))
        for line in cached_for_run(run_provenance, run).warnings():
            st.caption(escape_markdown(line))
        cards = Cards(TrainingResults(run))
        if curve := cards.exhibit("dev-curve"):
            show_chart(curve, key=f"dev_{run.id}")
        with st.expander("How it was made", type="compact"):
            cards.show_rest()
        for note in record.notes[:_NOTES_SHOWN]:
            st.caption(escape_markdown(note))
        offer_retry(run)
        frame.link("compare", "See where it looked")
