"""The forms for the title, the gradebooks' maximum and the headings that students read."""

from dataclasses import replace

import streamlit as st

from sag_core.classroom.hand_back.graded_class import GradedClass, check_settings
from sag_core.classroom.hand_back.headings import default_headings
from sag_core.errors import ConflictError, SagError
from sag_core.store.grading.feedback import HandBackSettings, load_settings, save_settings
from sag_core.ui.common import forms
from sag_core.ui.common.session import guarded, key_for, show_error
from sag_core.wording import number

_HEADINGS = {
    "credited": "Heading of the credited ideas",
    "missing": "Heading of the missing ideas",
    "mistakes": "Heading of the mistakes",
    "compare": "Heading of the model answer",
    "any_of": "Above a list of which # entries are missing",
    "total": "Word for the total",
}
_TEXTS = ("title", *_HEADINGS)


def ask_for_out_of(graded: GradedClass) -> None:
    """Ask what the grade is out of on the platform, which keeps its own maximum."""
    key = f"gradebook maximum {graded.dataset.id}"
    stated = f" Your file says {number(graded.stated_maximum)}." if graded.stated_maximum else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "**What is this grade out of in Canvas or Moodle?** "
            f"The totals here are out of {number(graded.points_possible)}.{stated}",
            width="content",
        )
        out_of = forms.number_input(
            "Out of, in your gradebook",
            None,
            key=key,
            step=1.0,
            format="%g",
            placeholder="Out of",
            label_visibility="collapsed",
            width=140,
        )
        is_clicked = forms.submit_button("Make the gradebook files", key=key)
    if not is_clicked:
        return
    try:
        if out_of is None:
            raise SagError("Type what the grade is out of first.")
        check_settings(settings := replace(graded.settings, out_of=out_of))
        save_settings(graded.dataset, graded.settings, settings)
    except SagError as error:
        show_error(error)
        return
    forms.clear(key)
    st.rerun()


def _typed(key: str, seen: HandBackSettings) -> HandBackSettings:
    """Return the settings that the form holds now."""
    state = st.session_state
    texts = {name: state.get(f"{key} {name}", getattr(seen, name)).strip() for name in _TEXTS}
    out_of = state.get(f"{key} out of")
    return HandBackSettings(out_of=seen.out_of if out_of is None else out_of, **texts)


def show_settings(graded: GradedClass) -> None:
    """Show a button that opens the form for the title, the maximum and the headings."""
    dataset, state = graded.dataset, st.session_state
    key = f"hand back settings {dataset.id}"
    seen: HandBackSettings = state.setdefault(f"{key} seen", graded.settings)
    is_changed = _typed(key, seen) not in (seen, graded.settings)
    if not is_changed and seen != graded.settings:
        seen = state[f"{key} seen"] = graded.settings
        forms.clear(f"{key} ")

    def save() -> None:
        check_settings(new := _typed(key, seen))
        try:
            save_settings(dataset, seen, new)
        except ConflictError as error:
            now = state[f"{key} seen"] = load_settings(dataset)
            raise ConflictError(
                f"{error} The title is now “{now.title or dataset.name}”. Save again to use yours."
            ) from error

    # Always there: if it pushed the form along, a field would lose what is being typed into it.
    st.caption(":orange[Not saved yet:]" if is_changed else "", width="content")
    with st.popover(
        "Title and wording", icon=":material/tune:", type="tertiary", key=f"{key} form"
    ):
        forms.text_input(
            "Title",
            seen.title,
            placeholder=dataset.name,
            key=f"{key} title",
            help="Canvas fills the assignment of this name, or else makes a new one.",
            width=380,
        )
        forms.number_input(
            "Out of",
            seen.out_of,
            key=f"{key} out of",
            step=1.0,
            format="%g",
            help="What the grade is out of in Canvas or Moodle. Their files are scaled to it.",
        )
        defaults = default_headings(graded.language)._asdict()
        for name, label in _HEADINGS.items():
            typed, default = getattr(seen, name), defaults[name]
            forms.text_input(label, typed, placeholder=default, key=f"{key} {name}")
        st.button(
            "Save settings", type="primary", key=f"{key} {key_for(seen)}", on_click=guarded(save)
        )
