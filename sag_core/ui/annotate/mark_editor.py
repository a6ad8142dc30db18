"""One answer's marks in one browser tab: saved after each change, and kept if a save fails."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from sag_core.records import Polarity
from sag_core.store.contents.drafts import Marks
from sag_core.studies.page_text import ENGLISH, PageText
from sag_core.text import Passage
from sag_core.ui.annotate.highlighter import drawn_spans, highlighter, seen_spans
from sag_core.ui.common.session import guarded
from sag_core.views.rows import spans_html
from sag_core.wording import number

Write = Callable[[Marks, Marks | None], Marks | None]
"""Takes the marks and those that their author saw, and returns those that are now stored."""


@dataclass(frozen=True)
class MarkStore:
    """The functions that load marks, save a draft and finish it. None means nothing stored."""

    load: Callable[[], Marks | None]
    save: Write
    finish: Write


def _do_nothing() -> None:
    """Do nothing: the default after finishing, for a page that finds its next screen itself."""


def _combined(mine: Marks, other: Marks) -> Marks:
    """Return both sets of marks. Where they overlap, or both have a score, `mine` win."""
    apart = [
        o for o in other.spans if all(o.end <= m.start or m.end <= o.start for m in mine.spans)
    ]
    spans = sorted([*mine.spans, *apart], key=lambda span: span.start)
    return Marks(tuple(spans), other.score if mine.score is None else mine.score)


class MarkEditor:
    """The highlighter and its buttons for one answer.

    It holds the marks on screen, and the stored ones that their author last saw.
    """

    def __init__(
        self, name: str, passage: Passage, store: MarkStore, marks: Marks | None, text: PageText
    ) -> None:
        self.name, self._passage, self._store, self._text = name, passage, store, text
        self._mine, self._seen, self._stored = marks or Marks(), marks, store.load()
        self._is_saved = marks == self._stored
        self._asks_if_empty = False
        self._version = 0
        # Streamlit starts a new run of the page before the last one has stopped.
        self._lock = threading.RLock()

    @classmethod
    def open(
        cls,
        name: str,
        passage: Passage,
        store: MarkStore,
        marks: Marks | None,
        text: PageText = ENGLISH,
    ) -> "MarkEditor":
        """Return the session's editor of that name. A new one starts with `marks`."""
        if name not in st.session_state:
            st.session_state[name] = cls(name, passage, store, marks, text)
        editor: MarkEditor = st.session_state[name]
        editor._refresh()
        return editor

    @property
    def _key(self) -> str:
        """The key of the widgets. A new one makes the browser drop the marks that it holds."""
        return f"{self.name}_{self._version}"

    def _refresh(self) -> None:
        """Take up marks that were saved elsewhere, unless there are unsaved ones here."""
        with self._lock:
            self._stored = self._store.load()
            if self._is_saved and self._stored != self._seen:
                self._restart(self._stored or Marks(), self._stored)

    def _restart(self, mine: Marks, seen: Marks | None) -> None:
        self._mine, self._seen = mine, seen
        self._version += 1

    def _entered(self) -> Marks:
        spans = drawn_spans(self._key, self._passage)
        score = st.session_state.get(f"score {self._key}", self._mine.score)
        return Marks(self._mine.spans if spans is None else spans, score)

    def _write(self, write: Write, marks: Marks) -> None:
        self._mine, self._is_saved, self._asks_if_empty = marks, False, False
        self._seen = write(marks, self._seen)
        self._is_saved = True

    def save(self) -> None:
        """Save what has been entered, if it has changed."""
        with self._lock:
            if (entered := self._entered()) != self._mine:
                self._write(self._store.save, entered)

    def _finish(self, key: str, then: Callable[[], None], *, may_be_empty: bool = False) -> None:
        with self._lock:
            if key != self._key:  # the click was on marks that have been replaced since
                return
            self.save()
            is_newly_empty = self._mine == Marks() and self._seen != Marks()
            if is_newly_empty and not may_be_empty:
                self._asks_if_empty = True
                return
            self._write(self._store.finish, self._mine)
        then()

    def _resolve(self, marks: Marks, other: Marks | None) -> None:
        """End a conflict: save `marks` in place of `other`, which the author has now seen."""
        with self._lock:
            self._seen = self._store.save(marks, other)
            self._is_saved = True
            self._restart(marks, self._seen)

    def show(self, items: Mapping[str, Polarity] | None = None) -> None:
        """Show the highlighter, with a pen for each of the rubric's `items`."""
        is_new = self._key not in st.session_state
        highlighter(
            self._passage,
            self._mine.spans,
            key=self._key,
            stored=self._seen.spans if self._seen else (),
            is_saved=self._is_saved,
            on_change=guarded(self.save),
            text=self._text,
            items=items,
        )
        # Marks drawn while the server was down arrive in a new session, before it has a callback.
        if is_new and self._entered() != self._mine:
            spans = seen_spans(self._key, self._passage)
            if spans is not None and spans != self._mine.spans:
                self._seen = Marks(spans, self._mine.score)
            guarded(self.save)()
            st.rerun()

    def show_score(self, label: str, levels: Sequence[float]) -> None:
        score = self._mine.score
        st.segmented_control(
            label,
            levels if score is None else sorted({*levels, score}),  # the scale may have changed
            default=score,
            format_func=number,
            key=f"score {self._key}",
            on_change=guarded(self.save),
        )

    def show_finish_button(
        self, label: str, then: Callable[[], None] = _do_nothing, **button: Any
    ) -> None:
        """Show the button that makes the marks count, and calls `then` if it did."""
        finish = guarded(partial(self._finish, self._key, then))
        st.button(label, type="primary", key=f"finish {self._key}", on_click=finish, **button)

    def show_questions(self, then: Callable[[], None] = _do_nothing) -> None:
        """Ask what the author has to decide, if any: whose marks to keep, or to mark nothing."""
        if not self._is_saved and self._stored != self._seen:
            self._show_conflict(self._stored)
        elif self._asks_if_empty:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                st.markdown(self._text("marks.ask_if_empty"), width="stretch")
                st.button(
                    self._text("marks.confirm_empty"),
                    type="primary",
                    key=f"nothing {self._key}",
                    on_click=guarded(partial(self._finish, self._key, then, may_be_empty=True)),
                    shortcut="Y",
                )

    def _show_conflict(self, stored: Marks | None) -> None:
        other = stored or Marks()
        choices = {
            self._text("marks.keep_both"): _combined(self._mine, other),
            self._text("marks.keep_mine"): self._mine,
            self._text("marks.keep_other"): other,
        }
        with st.container(border=True, key="other_marks"):
            if other.score is None:
                st.markdown(self._text("marks.saved_elsewhere"))
            else:
                st.markdown(
                    self._text("marks.saved_elsewhere_with_score", score=number(other.score))
                )
            st.html(spans_html(self._passage, other.spans))
            with st.container(horizontal=True):
                for label, marks in choices.items():
                    resolve = guarded(partial(self._resolve, marks, stored))
                    st.button(label, key=f"{label} {self._key} {hash(stored)}", on_click=resolve)
