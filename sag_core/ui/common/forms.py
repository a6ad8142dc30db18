"""Fields and buttons by which a page acts on what is on screen.

A field keeps what was typed for the whole session, under a key that names what it belongs to.
A click reaches the server together with the text before it, which `typing.js` sees to. So a
`submit_button` is drawn after its fields, and the page acts where it returns True.

`st.form` is not used, as it holds text back in the browser, where leaving the page loses it.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from sag_core.errors import SagError
from sag_core.ui.common.session import key_for, on_change, show_error

Choice = TypeVar("Choice", bound=Hashable)
Number = TypeVar("Number", int, float, int | None, float | None)

_DEFAULTS, _CLICKS = "form defaults", "form clicks"
_CLEARED = object()


def _defaults() -> dict[str, Any]:
    """Return the value that each field started with, by its key."""
    defaults: dict[str, Any] = st.session_state.setdefault(_DEFAULTS, {})
    return defaults


def kept(key: str, default: object) -> dict[str, Any]:
    """Return the arguments with which a widget keeps its value while it is not shown.

    The widget follows `default` until the user changes it. Give it no default of its own.
    """
    state, before = st.session_state, _defaults().get(key, default)
    if key not in state or before is _CLEARED or (before != default and state[key] == before):
        state[key] = default
    _defaults()[key] = default
    return {"key": key, "persist_state": "session"}


def clear(prefix: str) -> None:
    """Put the fields whose keys start with `prefix` back to their defaults, when next drawn.

    The prefix ends between words, so "answer 1" does not reach "answer 12".
    """
    start = re.compile(re.escape(prefix) + ("(?![a-zA-Z0-9])" if prefix[-1:].isalnum() else ""))
    _defaults().update({key: _CLEARED for key in _defaults() if start.match(key)})


def text_input(label: str, default: str = "", *, key: str, **widget: Any) -> str:
    """Show a field for one line of text, and return the text."""
    return st.text_input(label, **kept(key, default), **widget) or ""


def text_area(label: str, default: str = "", *, key: str, **widget: Any) -> str:
    """Show a field for several lines of text, and return the text."""
    return st.text_area(label, **kept(key, default), **widget) or ""


def number_input(label: str, default: Number, *, key: str, **widget: Any) -> Number:
    """Show a field for a number, and return it. An empty field stands for `default`."""
    if default is not None:
        widget = {"step": type(default)(1), "placeholder": f"{default:g}", **widget}
    number: Number | None = st.number_input(label, value=None, **kept(key, default), **widget)
    return default if number is None else number


def distinct_labels(
    options: Iterable[Choice], describe: Callable[[Choice], str] = str
) -> Callable[[Choice], str]:
    """Return a list's `format_func`, which numbers the labels that would be the same.

    The browser names a choice by its label, so Streamlit takes two equal labels for one option.
    """
    described = {option: describe(option) for option in options}
    taken, counts = set(described.values()), Counter[str]()
    labels = {}
    for option, text in described.items():
        label = text
        while counts[text] and label in taken:
            counts[text] += 1
            label = f"{text} ({counts[text]})"
        counts[text] = counts[text] or 1
        taken.add(label)
        labels[option] = label
    return labels.__getitem__


def selectbox(
    label: str,
    options: Sequence[Choice],
    default: Choice | None = None,
    *,
    key: str,
    describe: Callable[[Choice], str] = str,
    **widget: Any,
) -> Choice:
    """Show a list of one or more ids, and return the chosen one.

    With no `default` it starts at the first, and stays there when another is put before it.
    """
    default = next(one for one in (default, _defaults().get(key), *options) if one in options)
    if st.session_state.get(key, default) not in options:
        st.session_state[key] = default
    labels = distinct_labels(options, describe)
    chosen: Choice = st.selectbox(
        label, options, format_func=labels, **kept(key, default), **widget
    )
    return chosen


def multiselect(
    label: str,
    options: Sequence[Choice],
    default: Iterable[Choice] = (),
    *,
    key: str,
    describe: Callable[[Choice], str] = str,
    **widget: Any,
) -> list[Choice]:
    """Show a list of ids, and return the chosen ones."""
    before = st.session_state.get(key, [])
    if (still_there := [option for option in before if option in options]) != before:
        st.session_state[key] = still_there
    labels = distinct_labels(options, describe)
    return st.multiselect(label, options, format_func=labels, **kept(key, list(default)), **widget)


@dataclass
class _Table:
    """A data editor's rows, and the edits that its widget has made to them."""

    rows: pd.DataFrame
    version: int
    edits: Mapping[str, Any] | None = None

    def edited(self) -> pd.DataFrame:
        if not self.edits:
            return self.rows
        records = self.rows.to_dict("records")
        for place, cells in self.edits["edited_rows"].items():
            records[int(place)].update(cells)
        records = [row for n, row in enumerate(records) if n not in self.edits["deleted_rows"]]
        rows = pd.DataFrame([*records, *self.edits["added_rows"]], columns=self.rows.columns)
        return rows.astype(self.rows.dtypes)


def data_editor(default: pd.DataFrame, *, key: str, **widget: Any) -> pd.DataFrame:
    """Show a table whose cells can be edited, and return it. Its numbers must be floats."""
    table: _Table = st.session_state.setdefault(key, _Table(default, 0))
    before = _defaults().get(key, default)
    if not isinstance(before, pd.DataFrame) or (
        not before.equals(default) and table.edited().equals(before)
    ):
        table = _Table(default, table.version + 1)
    elif table.edits and f"{key} {table.version}" not in st.session_state:
        # Streamlit drops the edits of a table that is not shown, so they become its rows.
        table = _Table(table.edited(), table.version + 1)
    st.session_state[key], _defaults()[key] = table, default
    widget_key = f"{key} {table.version}"
    remember = on_change(widget_key, lambda edits: setattr(table, "edits", deepcopy(edits)))
    return st.data_editor(table.rows, key=widget_key, on_change=remember, **widget)


def submit_button(
    label: str, *, key: str, shown: object = None, is_harmless: bool = False, **widget: Any
) -> bool:
    """Show a button after its fields, and return whether to act on their values now.

    `key` names the target, and holds nothing that is typed. Never disable the button for a
    field's value, as the page learns of the text only with the click.

    `shown` is whatever else the user agrees to by clicking, such as a number of paid calls. If it
    has changed since the page that was clicked, the page says so and asks for another click,
    unless the action as it now stands `is_harmless`.
    """
    clicks: dict[str, object] = st.session_state.setdefault(_CLICKS, {})
    widget_key = f"submit {key}" if shown is None else f"submit {key} {key_for(shown)}"
    # The click is noted, since Streamlit forgets it if a later message interrupts this run.
    st.button(label, key=widget_key, on_click=clicks.__setitem__, args=(key, shown), **widget)
    if key not in clicks:
        return False
    if clicks.pop(key) == shown or is_harmless:
        return True
    show_error(SagError(f"What “{label}” will do has just changed. Check it, and click again."))
    return False


@contextmanager
def dropping_unused_clicks() -> Iterator[None]:
    """Run a page. A click on a button that the page did not draw again must not act later."""
    try:
        yield
    except Exception:  # not Streamlit's interruptions, after which the page runs again
        st.session_state.get(_CLICKS, {}).clear()
        raise
    st.session_state.get(_CLICKS, {}).clear()
