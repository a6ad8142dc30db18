"""Which data set an upload goes into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import PurePath

import streamlit as st

from sag_core.formats import Bundle, ReadOptions, Upload, read_files
from sag_core.records import Question
from sag_core.store.contents.reuploads import find_dataset_with_answers, likeliest_question
from sag_core.store.datasets import Dataset, list_datasets, load_questions
from sag_core.store.handle import Workspace
from sag_core.ui.common import forms
from sag_core.ui.common.frame import Context
from sag_core.ui.common.markdown import escape_markdown


@dataclass(frozen=True)
class Destination:
    """The data set that an upload is to go into."""

    name: str
    is_new: bool
    is_default: bool


def find_class(
    context: Context, uploads: Sequence[Upload], reading: ReadOptions, bundle: Bundle
) -> tuple[Dataset | None, str]:
    """Return the data set that holds these answers already, and the question that they answer.

    That is the id to read the files with, where they name none.
    """
    workspace = context.workspace
    chosen = context.chosen_dataset.name if context.chosen_dataset else ""
    holder = find_dataset_with_answers(workspace, bundle, chosen)
    asked = {entry.record.question_id for entry in bundle.answers}
    if holder or reading.question_id or len(asked) != 1:
        return holder, reading.question_id
    # The first time, the user may have said which question the file answers.
    question_id = likeliest_question(workspace, bundle)
    if not question_id or question_id in asked:
        return None, ""
    bundle = read_files(uploads, replace(reading, question_id=question_id))
    return find_dataset_with_answers(workspace, bundle, chosen), question_id


def questions_in(workspace: Workspace, name: str) -> dict[str, Question]:
    """Return the questions of the data set with this name; none if it does not exist yet."""
    found = [dataset for dataset in list_datasets(workspace) if dataset.name == name]
    return load_questions(found[0]) if found else {}


def choose_destination(
    context: Context,
    bundle: Bundle,
    answering: Question | None,
    holder: Dataset | None,
    form_key: str,
) -> Destination:
    """Ask which data set the upload goes into.

    By default, answers join the `holder` of their class or start a new data set, and other tables
    join the chosen one.
    """
    known = [dataset.name for dataset in list_datasets(context.workspace)]
    chosen = context.chosen_dataset
    if holder:
        joins = holder.name
    elif not chosen or (chosen.is_example and not chosen.is_read_only):
        joins = None
    elif bundle.answers:
        joins = chosen.name if answering and not chosen.is_read_only else None
    else:
        joins = chosen.name
    stem = PurePath(bundle.files[0]).stem[:80]
    names = chain([stem], (f"{stem} {number}" for number in count(2)))
    fresh = next(name for name in names if name not in known)
    default, key = joins or fresh, f"into {form_key}"

    def take_chosen() -> None:
        st.session_state[key] = st.session_state[f"choose {key}"] or st.session_state[key]
        st.session_state[f"choose {key}"] = None

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = forms.text_input("Into the data set", default, key=key, width=360).strip()
        if known:
            st.selectbox(
                "Stored data sets",
                known,
                index=None,
                placeholder="Or choose a stored one",
                label_visibility="collapsed",
                width=260,
                key=f"choose {key}",
                on_change=take_chosen,
            )
    if name:
        is_stored = "exists already. To start a new one, type another name."
        st.caption(f"**{escape_markdown(name)}** {is_stored if name in known else 'is new.'}")
    return Destination(name, is_new=name not in known, is_default=name == default)
