"""Setting up a study on the Studies page."""

from collections import Counter
from typing import Any, get_args

import streamlit as st

from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import METHODS
from sag_core.records import Language
from sag_core.studies.highlights import highlight_methods, highlights_notice
from sag_core.studies.page_text import PAGE_LANGUAGES, page_text
from sag_core.studies.protocol import KIND_TITLES, Design, Protocol, StudyKind
from sag_core.studies.registry import create_study, unused_study_name
from sag_core.studies.setup import plan_study, with_highlights
from sag_core.text import rules_of
from sag_core.ui.common import forms, frame
from sag_core.ui.common.attached import show_if_scores_only
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import showing_errors
from sag_core.wording import plural

CHOSEN_STUDY, LAST_CREATED = "chosen study", "last created study"
"""Keys in the session's state, each for a study's id."""
_GRADERS, _EACH = "Graders for each answer", "Answers for each participant"
_PURPOSES = {
    "annotation": "Participants practise, then score answers and mark the words that mattered. "
    "Their marks feed the Alignment page.",
    "highlights": "Half of the participants see highlights, on answers that no "
    "earlier study showed. Do they grade better, or faster?",
}


def choose_design(context: frame.Context) -> Design:
    """Show the form of a new study, and return its design. The numbers start at the paper's."""
    form = f"study form {context.dataset.id}"
    kind: StudyKind = st.segmented_control(
        "Kind",
        get_args(StudyKind),
        required=True,
        format_func=KIND_TITLES.__getitem__,
        label_visibility="collapsed",
        **forms.kept(f"{form} kind", "annotation"),
    )
    st.caption(_PURPOSES[kind])
    is_study_1 = kind == "annotation"
    if not is_study_1:
        show_if_scores_only(context.chosen_run)
    names = list(context.explainer.questions)
    graded = [name for name in names if context.explainer.grades(name)]
    questions = forms.multiselect(
        "Questions", names, (graded or names)[:3], key=f"{form} questions"
    )

    def count(label: str, default: int, lowest: int, highest: int) -> int:
        key = f"{form} {kind} {label}"
        return forms.number_input(label, default, key=key, min_value=lowest, max_value=highest)

    more: dict[str, Any] = {}
    with st.grid(3, vertical_alignment="bottom"):
        a_level = count("Answers from each score level", 5 if is_study_1 else 3, 1, 500)
        participants = count("Participants", 20 if is_study_1 else 10, 1, 500)
        seed = count("Seed", 0, 0, 2**32 - 1)
        usual = _GRADERS if is_study_1 else _EACH
        fixed = forms.selectbox(
            "Workload is set by", [_GRADERS, _EACH], usual, key=f"{form} {kind} workload"
        )
        load = count(fixed, 10 if fixed == _GRADERS else 24, 1, 5000)
        if is_study_1:
            more["practice_answers"] = count(
                "Practice answers a question", Design.practice_answers, 0, 20
            )
        else:
            methods = highlight_methods(context.chosen_run)
            more["method"] = forms.selectbox(
                "Highlights by",
                methods,
                methods[0],
                key=f"{form} method",
                describe=lambda name: METHODS[name].title,
            )
    more["graders_an_answer" if fixed == _GRADERS else "answers_each"] = load
    top_up = st.checkbox(
        "Top up a level from dev if it has too few test answers",
        **forms.kept(f"{form} top up", False),
    )
    language = _choose_language(context, f"{form} language")
    consent = forms.text_area(
        "Consent text", page_text(language)("consent.default"), key="consent text", height="content"
    )
    st.caption("Add who runs the study, and whatever else your ethics board asks for.")
    design = Design(
        kind,
        tuple(questions),
        a_level,
        participants,
        consent,
        top_up_from_dev=top_up,
        seed=seed,
        language=language,
        **more,
    )
    if not is_study_1:
        st.caption(f"The highlighted group is told: {escape_markdown(highlights_notice(design))}")
    return design


def _choose_language(context: frame.Context, key: str) -> Language:
    """Show the choice of the pages' language. It starts at the answers', if the pages have that."""
    counts = Counter(question.language for question in context.explainer.questions.values())
    language: Language = st.segmented_control(
        "Language of the participants' pages",
        PAGE_LANGUAGES,
        required=True,
        format_func=lambda language: rules_of(language).name,
        **forms.kept(key, max(PAGE_LANGUAGES, key=counts.__getitem__)),
    )
    return language


def _range_text(counts: list[int], noun: str) -> str:
    most = plural(max(counts), noun)
    return most if min(counts) == max(counts) else f"{min(counts):,} to {most}"


def describe_protocol(protocol: Protocol) -> str:
    """Return a sentence on the study's size and each participant's workload."""
    graders = Counter(index for seat in protocol.seats for index in seat.items)
    return (
        f"{plural(len(protocol.items), 'answer')} and "
        f"{plural(len(protocol.seats), 'participant')}: "
        f"{_range_text([len(seat.items) for seat in protocol.seats], 'answer')} each, and "
        f"{_range_text(list(graders.values()), 'grader')} an answer."
    )


def _show_plan(context: frame.Context, design: Design) -> Protocol | None:
    """Show what the design comes to and return its protocol, or show why it cannot work."""
    try:
        if not design.question_ids:
            raise SagError("Choose at least one question.")
        protocol = plan_study(context.dataset, design, context.chosen_run)
    except SagError as error:
        st.warning(escape_markdown(str(error)), icon=":material/info:")
        return None
    st.markdown(escape_markdown(" ".join([describe_protocol(protocol), *protocol.notes])))
    return protocol


def offer_creating(context: frame.Context, design: Design) -> None:
    """Show what the design comes to, the study's name, and the button that creates it."""
    dataset, protocol = context.dataset, _show_plan(context, design)
    name_key = f"study form {dataset.id} name"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = forms.text_input(
            "Study name", unused_study_name(dataset), key=name_key, max_chars=60, width=320
        )
        is_asked = forms.submit_button(
            "Create the study",
            key=f"create study {dataset.id}",
            shown=context.chosen_run and context.chosen_run.id,
            type="primary",
        )
    if not is_asked:
        return
    with showing_errors():
        if not protocol:
            raise SagError("The study was not created. First see to the warning above.")
        if design.kind == "highlights":
            with st.spinner("Fixing the highlights…"):
                # Not the page's own, whose stand-in for a missing encoder would stay in the study.
                protocol = with_highlights(protocol, Explainer(dataset, context.run))
        study = create_study(dataset, name, protocol)
        forms.clear(name_key)
        st.session_state[CHOSEN_STUDY] = st.session_state[LAST_CREATED] = study.id
        st.rerun()
