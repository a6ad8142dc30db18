"""Letting a class's proposals start from an LLM, in one step on the Grade page."""

from collections.abc import Callable, Mapping

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.whole_class import calls_for_class, open_questions
from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.jobs.requests import class_trainings, names_in_training, submit_training
from sag_core.settings import TrainSettings
from sag_core.store.results.runs import unused_run_name
from sag_core.training.calls import describe_calls
from sag_core.training.plan import Plan, plan_training
from sag_core.training.preview import first_prompt
from sag_core.training.recipe_options import (
    approve_addresses,
    graders_for,
    make_settings,
    options_for,
)
from sag_core.ui.common import forms, jobs
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import showing_errors
from sag_core.ui.train.sections import option_widget
from sag_core.wording import plural

_RECIPE = "llm"


def may_ask(book: Gradebook) -> bool:
    """Return whether an LLM is open to the workspace, and none is at work on the class."""
    is_at_work = any(job.is_active for job in class_trainings(book.dataset))
    return _RECIPE in graders_for(book.dataset.workspace) and not is_at_work


def show_jobs(book: Gradebook) -> None:
    """Show how far the LLM has come with the class, or why it failed."""
    for job in class_trainings(book.dataset):
        jobs.show_job(book.dataset, job, place="class")


def show_form(book: Gradebook, close: Callable[[], None]) -> None:
    """Ask for the server and the model, say what is sent to them, and start on a click."""
    dataset = book.dataset
    with st.card("Start from an LLM's scores", border=True):
        st.markdown(
            "It reads each answer once. Your marks then correct it, and show how far to trust it. "
            "Marks and accepted scores stay as they are."
        )
        options = [option for option in options_for(dataset.workspace, _RECIPE) if option.is_basic]
        with st.grid(2):
            values = {o.name: option_widget(_RECIPE, o, dataset.workspace) for o in options}
        plan = _show_cost(book, values)
        calls, is_asked = calls_for_class(plan) if plan else 0, False
        with st.container(horizontal=True):
            if plan:
                label, key = f"Make {plural(calls, 'call')}", f"ask an llm {dataset.id}"
                is_asked = forms.submit_button(
                    label, key=key, shown=(calls, values), type="primary"
                )
            else:
                st.button("Continue", type="primary")  # it sends what was typed
            st.button("Cancel", key="cancel asking an llm", on_click=close)
        if not (plan and is_asked):
            return
        with showing_errors():
            if read_config().mode == "local":  # elsewhere, the page's user is not the operator
                approve_addresses(dataset.workspace, plan.settings)
            name = unused_run_name(dataset, _RECIPE, names_in_training(dataset))
            submit_training(dataset, plan.settings, name, allowed_calls=calls, is_for_class=True)
            close()
            st.rerun()


def _show_cost(book: Gradebook, values: Mapping[str, object]) -> Plan | None:
    """Show what the calls cost and send, and return their plan. None if they cannot be made."""
    if not all(values.values()):
        st.caption(
            "Give the URL of an OpenAI-compatible server, and a model's name there. Any key is "
            "read from `SAG_LLM_KEY`. Nothing is sent until you have seen the number of calls."
        )
        return None
    try:
        plan = plan_training(book.dataset, _settings(book, values))
        assert plan.call_cost
        cost = describe_calls(plan.call_cost, calls_for_class(plan))
        prompt = first_prompt(plan)
    except SagError as error:
        st.warning(escape_markdown(str(error)))
        return None
    st.markdown(escape_markdown(f"It grades {plural(len(plan.questions), 'question')}. {cost}"))
    with st.expander("What is sent for the first answer", type="compact"):
        st.code(prompt, language=None, wrap_lines=True, height=300)
    return plan


def _settings(book: Gradebook, values: Mapping[str, object]) -> TrainSettings:
    if not (names := open_questions(book)):
        raise SagError("Every question is marked or has accepted scores. Reopen one first.")
    # The marks give each proposal its confidence, so no call is spent on that.
    return make_settings(_RECIPE, names, **values, confidence=False)
