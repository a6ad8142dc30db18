"""The Train page's tab that makes a run from a grader that was made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from sag_core.analysis.quotes import store_quotation_origins
from sag_core.errors import InputError, SagError
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.tables.predictions import (
    COLUMNS,
    headers_of,
    predictions_template,
    read_predictions,
)
from sag_core.jobs.requests import names_in_training
from sag_core.store.datasets import Dataset, load_answers
from sag_core.store.results.runs import Unscored
from sag_core.training.attaching import (
    Attachment,
    attach_all,
    describe_attachments,
    plan_predictions,
    unused_prefix,
)
from sag_core.ui.common import forms, frame, session
from sag_core.ui.common.choices import choose_list, want
from sag_core.ui.common.downloads import download
from sag_core.ui.common.exhibits import show_long_table
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.data.uploads import choose_files, read_options
from sag_core.ui.train.attach_model import model_form
from sag_core.views.attaching import first_outputs, problems_table, runs_table, unscored_table
from sag_core.views.provenance import about_runs
from sag_core.wording import first_few

_KINDS = ("A file of outputs", "A model", "An LLM", "A Python function")
_OUTPUTS, _MODEL, _LLM, _FUNCTION = _KINDS
_PROBLEMS_SHOWN = 8
_NOTES_SHOWN = 12
_PLANNED = "planned outputs"
_FUNCTION_EXAMPLE = """import sag_core as sag

data = sag.open_dataset({name!r})
run = data.attach("mine", function=my_grader)  # from a list of texts to their scores
run.explain("occlusion")"""


def attach_form(dataset: Dataset) -> None:
    """Show the choice of what to attach, and its form."""
    kind = _OUTPUTS
    if dataset.workspace.may_attach_models:
        kind = st.segmented_control(
            "You have", _KINDS, required=True, **forms.kept("attach", _OUTPUTS)
        )
    if kind == _MODEL:
        model_form(dataset)
    elif kind == _LLM:
        st.markdown(
            "SAG Lens can call a chat model on any OpenAI-compatible server. If yours has graded "
            "these answers already, attach its outputs as a file. An open model with weights "
            "attaches as **A model**, and then has attention and gradients too."
        )
        st.button("Set up the calls", icon=":material/arrow_forward:", on_click=_open_llm_settings)
    elif kind == _FUNCTION:
        st.markdown("Attach it in a notebook or a script. The run then shows here.")
        st.code(_FUNCTION_EXAMPLE.format(name=dataset.name))
    else:
        _outputs_form(dataset)


def _open_llm_settings() -> None:
    st.session_state.update(train_section="Train", grader="llm")


def _outputs_form(dataset: Dataset) -> None:
    uploads = choose_files("A table of one or more graders' scores", key=f"outputs {dataset.id}")
    if not uploads:
        st.session_state.pop(_PLANNED, None)
        _offer_template(dataset)
        return
    try:
        if not (options := _choose_columns(uploads, read_options(dataset.workspace))):
            return
        attachments = _planned(dataset, uploads, options)
    except SagError as error:
        lines = error.problems if isinstance(error, InputError) else [str(error)]
        st.error("\n\n".join(map(escape_markdown, first_few(lines, _PROBLEMS_SHOWN))))
        return
    _show_preview(attachments)
    _offer_attaching(attachments)


def _planned(dataset: Dataset, uploads: Sequence[Upload], options: ReadOptions) -> list[Attachment]:
    """Return the files' runs. The session keeps them, as every click would plan them again."""
    asked, attachments = st.session_state.get(_PLANNED, (None, list[Attachment]()))
    if asked != (dataset, uploads, options):
        source = ", ".join(upload.name for upload in uploads)
        with st.spinner("Reading the outputs…"):
            attachments = plan_predictions(dataset, read_predictions(uploads, options), source)
        st.session_state[_PLANNED] = (dataset, uploads, options), attachments
    return list(attachments)


def _offer_template(dataset: Dataset) -> None:
    def workbook() -> bytes:
        return predictions_template(load_answers(dataset)).to_xlsx()

    with st.container(horizontal=True, vertical_alignment="center"):
        download("Template", "outputs.xlsx", workbook, help="With your answers.")
        st.caption(
            "A table needs `answer_id` and `predicted`. It may have `question_id`, `confidence`, "
            "`rationale`, and `quotes` split by |. With `grader`, `condition` or `repeat`, each "
            "gets a run."
        )


def _choose_columns(uploads: Sequence[Upload], options: ReadOptions) -> ReadOptions | None:
    """Ask for the columns, and return the options; None until the two needed ones are chosen."""
    headers, suggested = headers_of(uploads, options)
    if not headers:
        return options  # the reader says what is wrong with the file
    known = {ours: header for header, ours in headers.items() if ours}
    has_scores = any(ours.startswith(("predicted", "grader:", "repeat:")) for ours in known)
    key = session.key_for(*headers)
    is_readable = has_scores and "answer_id" in known
    # A file that can be read as it is gets no guess, just as from the command.
    defaults = known if is_readable else {ours: h.strip() for ours, h in suggested.items()} | known
    with st.expander("Columns", not is_readable, type="compact"):
        with st.grid(4):
            chosen = {
                ours: forms.selectbox(
                    f"`{ours}`",
                    ["", *headers],
                    defaults.get(ours, ""),
                    describe=lambda header: header or "None",
                    key=f"outputs {ours} {key}",
                )
                for ours in COLUMNS
            }
        by_grader = forms.multiselect(
            "Or, in place of `predicted`, a column for each grader",
            [header for header, ours in headers.items() if not ours],
            key=f"outputs of graders {key}",
        )
    if by_grader:
        chosen["predicted"] = known.get("predicted", "")
    if not (chosen["answer_id"] and (chosen["predicted"] or by_grader or has_scores)):
        st.caption("Choose the columns that hold each answer's id and its predicted score.")
        return None
    changed = {ours: header for ours, header in chosen.items() if header != known.get(ours, "")}
    return replace(options, columns=changed | {f"grader:{header}": header for header in by_grader})


def _show_preview(attachments: Sequence[Attachment]) -> None:
    first = attachments[0]
    st.markdown(f"**{escape_markdown(describe_attachments(attachments))}**")
    for sentence in first.skipped:
        st.warning(escape_markdown(sentence))
    st.html(first_outputs(attachments).to_html())
    notes = about_runs({one.label.run_name(""): one.plan.notes for one in attachments})
    st.caption(escape_markdown(" ".join(first_few(notes, _NOTES_SHOWN))))
    if problems := [problem for one in attachments for problem in one.outputs.problems]:
        show_long_table(problems_table(problems), "preview problems")
    if len(attachments) > 1:
        show_long_table(runs_table(attachments), "preview runs")
    elif unscored := [one for one in first.tested if isinstance(one, Unscored)]:
        show_long_table(unscored_table(unscored), "preview unscored")


def _offer_attaching(attachments: Sequence[Attachment]) -> None:
    dataset, are_several = attachments[0].plan.dataset, len(attachments) > 1
    training = names_in_training(dataset)
    name_key = f"run name {dataset.id} outputs"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        prefix = forms.text_input(
            "Start the runs' names with" if are_several else "Run name",
            unused_prefix(attachments, "outputs", training),
            key=name_key,
            width=320,
        )
        is_asked = forms.submit_button(
            "Attach",
            key=f"attach outputs {dataset.id}",
            shown=describe_attachments(attachments),
            type="primary",
            icon=":material/link:",
        )
    if not is_asked:
        return
    try:
        for name in (one.label.run_name(prefix) for one in attachments):
            if name in training:
                raise SagError(f"A run “{name}” is being trained already.")
        with st.spinner("Storing the runs…"):
            runs = attach_all(attachments, prefix)
            store_quotation_origins(runs)
    except SagError as error:
        st.error(escape_markdown(str(error)))
        return
    st.session_state.uploads_done = st.session_state.get("uploads_done", 0) + 1
    del st.session_state[_PLANNED]
    forms.clear(name_key)
    want(run=runs[0].name)
    if are_several:
        choose_list("runs", [])
        choose_list("tab", [])
        st.switch_page(frame.page_named("versus"))
    st.rerun()
