"""The data set, runs, question and answer: they outlive a page switch, and are in the URL."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from sag_core.ui.common.forms import distinct_labels
from sag_core.ui.common.session import on_change
from sag_core.wording import shortened

_TITLES = {"dataset": "data set", "run": "run", "question": "question", "answer": "answer"}
_NAMES = tuple(_TITLES)
_OPTIONAL = ("runs", "pair", "by", "tab")
"""The choices of the Graders page, which a URL has only once they are made. Each is a list."""
_BETWEEN = "\0"
_DEPENDENTS = {"dataset": (*_NAMES[1:], *_OPTIONAL), "question": _NAMES[3:]}
# These stay on screen until the user chooses, so that a colleague's cannot take over the page.
_HELD = ("dataset", "run")


def _wanted() -> dict[str, str]:
    """Return what the user has asked for, by name. A new session takes it from the URL."""
    if "wanted" not in st.session_state:
        st.session_state.wanted = {
            name: st.query_params[name] for name in _NAMES if name in st.query_params
        }
        st.session_state.shown = st.session_state.wanted | {
            name: _BETWEEN.join(st.query_params.get_all(name))
            for name in _OPTIONAL
            if name in st.query_params
        }
        st.session_state.linked = dict(st.session_state.wanted)
    wanted: dict[str, str] = st.session_state.wanted
    return wanted


def _missing() -> dict[str, tuple[str, str]]:
    """Return the choices that were not found, by name, each with a sentence that says so."""
    missing: dict[str, tuple[str, str]] = st.session_state.setdefault("missing", {})
    return missing


def _drop_dependents(name: str) -> None:
    for dependent in _DEPENDENTS.get(name, ()):
        for choices in (_wanted(), st.session_state.shown, st.session_state.get("linked", {})):
            choices.pop(dependent, None)


def want(**choices: str) -> None:
    """Ask for a data set, run, question or answer, and drop the choices that depend on it.

    A choice that is not there yet, such as a run in training, is kept for later.
    """
    wanted = _wanted()
    for name, chosen in choices.items():
        if chosen != st.session_state.shown.get(name):
            _drop_dependents(name)
        st.session_state.get("linked", {}).pop(name, None)
    wanted.update(choices)
    _missing().clear()


def check_present(name: str, options: Sequence[str]) -> None:
    """Note it for `missing_notices` if the choice of a link, or the one on screen, is gone."""
    wanted = _wanted().get(name)
    linked = st.session_state.get("linked", {}).pop(name, None)
    held = st.session_state.shown.get(name) if name in _HELD else None
    if wanted in options or not (lost := linked or held) or lost in options:
        return
    what = f"{_TITLES[name]} “{shortened(lost, 80)}”"
    sentence = (
        f"The link names the {what}, which is not here." if linked else f"The {what} is gone."
    )
    _missing()[name] = lost, sentence
    st.session_state.shown.pop(name, None)
    _drop_dependents(name)


def missing_notices() -> list[str]:
    """Return what was not found and what is shown in its place, as sentences."""
    notices = []
    for name, (lost, sentence) in _missing().items():
        if (shown := st.session_state.shown.get(name)) != lost:
            instead = f" This page shows “{shortened(shown, 80)}” instead." if shown else ""
            notices.append(sentence + instead)
    return notices


def enter_page(page: str) -> None:
    """Drop the notices of what was not found once the user has moved on to another page."""
    if st.session_state.get("page shown") != page:
        st.session_state["page shown"] = page
        _missing().clear()


def resolve(name: str, options: Sequence[str], default: str | None = None) -> str:
    """Return the wanted option if it is among `options`, else the default, else the first."""
    check_present(name, options)
    wanted = _wanted().get(name)
    if name in _HELD and wanted not in options:
        wanted = st.session_state.shown.get(name)
    value = wanted if wanted in options else options[0] if default is None else default
    st.session_state.shown[name] = value
    return str(value)


def forget(name: str) -> None:
    """Drop a choice, so that its default applies again."""
    _wanted().pop(name, None)


def chosen_list(name: str) -> list[str]:
    """Return one of the choices in `_OPTIONAL`. It is empty while its default applies."""
    _wanted()
    return list(filter(None, st.session_state.shown.get(name, "").split(_BETWEEN)))


def choose_list(name: str, values: Sequence[str]) -> None:
    """Set one of the optional choices of `chosen_list`."""
    _wanted()
    st.session_state.shown.pop(name, None)
    if values:
        st.session_state.shown[name] = _BETWEEN.join(values)


def publish() -> None:
    """Write the choices on screen into the URL."""
    _wanted()
    shown = {name: value.split(_BETWEEN) for name, value in st.session_state.shown.items()}
    if {name: st.query_params.get_all(name) for name in st.query_params} != shown:
        st.query_params.from_dict(shown)


def selector(
    name: str,
    label: str,
    options: Sequence[str],
    *,
    default: str | None = None,
    describe: Callable[[str], str] = str,
    **widget: Any,
) -> str:
    """Show a select box for the choice `name`, and return its value."""
    key = f"choice_{name}"
    st.session_state[key] = value = resolve(name, options, default)
    st.selectbox(
        label,
        options,
        key=key,
        format_func=distinct_labels(options, describe),
        on_change=on_change(key, lambda chosen: want(**{name: chosen})),
        **widget,
    )
    return value
