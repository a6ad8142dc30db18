"""The form that attaches a Hugging Face classifier, regressor or language model."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from sag_core.errors import SagError
from sag_core.graders.external.hugging_face_setup import (
    READINGS,
    Outputs,
    meant_score,
    read_outputs,
)
from sag_core.graders.external.hugging_face_source import is_adapter, read_source
from sag_core.graders.external.llm.prompt import DEFAULT_PROMPT
from sag_core.jobs.requests import names_in_training, submit_training
from sag_core.options import OptionValue
from sag_core.records import Question
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, load_questions
from sag_core.store.results.runs import unused_run_name
from sag_core.training.plan import plan_training
from sag_core.training.recipe_options import make_settings, options_of
from sag_core.training.trainer import encoder_name
from sag_core.ui.common import forms, session
from sag_core.ui.common.choices import want
from sag_core.ui.common.markdown import escape_markdown
from sag_core.wording import disk_size, first_few, number, plural

_GRADER = "attached-model"
_NOTES_SHOWN = 5


def model_form(dataset: Dataset) -> None:
    """Ask for the model and for the settings that its kind takes, and start the job."""
    key = f"attach model {dataset.id}"
    model = forms.text_input(
        "Model",
        key=f"{key} name",
        placeholder="A folder on this machine, or a name on Hugging Face",
        help=_help("model"),
    ).strip()
    settings = None
    if model:
        try:
            chosen = _choose_settings(dataset, model, key)
            _show_preview(dataset, chosen)
            settings = chosen
        except SagError as error:
            st.warning(escape_markdown(str(error)))
    usual_name = unused_run_name(dataset, "model", names_in_training(dataset))
    name = forms.text_input("Run name", usual_name, key=f"{key} run")
    if not forms.submit_button("Attach", key=key, type="primary", icon=":material/link:"):
        return
    with session.showing_errors():
        if not settings:
            cause = "See the message above." if model else "Give the model's folder or name."
            raise SagError(f"Nothing was attached. {cause}")
        submit_training(dataset, settings, name)
        forms.clear(f"{key} ")  # so that a second click attaches nothing more
        want(run=name.strip())
        st.rerun()


def _help(option: str) -> str:
    return escape_markdown(options_of(_GRADER)[option].help)


def _reading_name(reading: str) -> str:
    return (
        "The answer alone" if reading == "answer" else f"The {reading.replace('+', ', then the ')}"
    )


def _choose_settings(dataset: Dataset, model: str, key: str) -> TrainSettings:
    """Ask for this kind of model's settings. Raises SagError while one is wrong or missing."""
    base = ""
    with st.spinner("Reading the model's settings…"):
        needs_base = is_adapter(encoder_name(model))
    if needs_base:
        base = forms.text_input(
            "Base", key=f"{key} base", placeholder="The adapter's own", help=_help("base")
        ).strip()
    source = read_source(encoder_name(model), encoder_name(base) if base else None)
    questions = load_questions(dataset)
    chosen = forms.multiselect(
        "Questions", list(questions), key=f"{key} questions", placeholder="All"
    )
    options: dict[str, OptionValue] = {"model": model, "base": base or None}
    if source.is_language_model:
        st.caption("This is a language model. It is asked for a score, and runs on this machine.")
        options["prompt"] = forms.text_area(
            "Prompt", DEFAULT_PROMPT, key=f"{key} prompt", height="content", help=_help("prompt")
        )
    else:
        graded = [questions[name] for name in chosen or questions]
        options |= _choose_outputs(read_outputs(source), graded, key)
    with st.expander("More settings", type="compact"):
        options["max_length"] = forms.number_input(
            "Max length",
            None,
            key=f"{key} length",
            min_value=1,
            placeholder="Automatic",
            help=_help("max_length"),
        )
    if "labels" in options and not options["labels"]:
        raise SagError("Choose a score for each of the model's labels.")
    return make_settings(_GRADER, chosen, **options)


def _choose_outputs(
    outputs: Outputs, questions: Sequence[Question], key: str
) -> dict[str, OptionValue]:
    """Ask what a classifier or regressor reads, and what its outputs mean."""
    reads = forms.selectbox(
        "It reads",
        READINGS,
        outputs.usual_reading,
        key=f"{key} reads",
        describe=_reading_name,
        help=_help("reads"),
    )
    if outputs.labels:
        return {"reads": reads, "labels": _choose_scores(key, outputs.labels, questions)}
    has_sigmoid = outputs.is_logit or st.toggle(
        "Sigmoid", help=_help("sigmoid"), **forms.kept(f"{key} sigmoid", False)
    )
    usual = "from 0 to 1, after its sigmoid" if has_sigmoid else "the score itself"
    output_range = forms.text_input(
        "Its outputs for the lowest and the highest score",
        key=f"{key} range",
        placeholder=f"Such as -1,1. If this is empty, the output is {usual}.",
    )
    return {"reads": reads, "output_range": output_range, "sigmoid": has_sigmoid}


def _choose_scores(key: str, labels: Sequence[str], questions: Sequence[Question]) -> str | None:
    """Ask for each label's score, and return the scores in order, or None while one is open."""
    scaled = [question for question in questions if question.scale]
    levels = sorted({level for q in scaled if q.scale for level in q.scale.levels})
    if not levels:
        raise SagError("No question has a scale. Import scores, or state max_score.")
    # Score words are shown only where all questions have the same ones.
    named = scaled[0] if len({question.labels for question in scaled}) == 1 else Question("")
    with st.grid(min(len(labels), 4)):
        scores = [
            st.selectbox(
                f"Score for {escape_markdown(label)}",
                levels,
                index=None,
                format_func=forms.distinct_labels(levels, partial(Question.score_name, named)),
                placeholder="Choose",
                **forms.kept(
                    f"{key} label {index} {session.key_for(*labels, *levels)}",
                    meant if (meant := meant_score(label, named)) in levels else None,
                ),
            )
            for index, label in enumerate(labels)
        ]
    return None if None in scores else ",".join(map(number, scores))


@st.cache_data(ttl=60, max_entries=16, hash_funcs={Dataset: repr, TrainSettings: repr})
def _preview(dataset: Dataset, settings: TrainSettings) -> tuple[str, tuple[str, ...]]:
    """Return what attaching will do, and the plan's notes."""
    plan = plan_training(dataset, settings)
    answers, size = plural(len(plan.models[0].test), "answer"), disk_size(plan.cost().disk_bytes)
    return f"The model will score {answers}. The run keeps a copy, of about {size}.", plan.notes


def _show_preview(dataset: Dataset, settings: TrainSettings) -> None:
    summary, notes = _preview(dataset.shareable, settings)
    st.markdown(escape_markdown(summary))
    for note in first_few(notes, _NOTES_SHOWN):
        st.caption(escape_markdown(note))
