"""The highlighter: drag over words to mark them. It needs no build step and no CDN."""

from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import cycle
from typing import Any

import streamlit as st

from sag_core.records import Polarity, Span
from sag_core.text import Passage
from sag_core.views.exhibit import BLUE, ORANGE, YELLOW
from sag_core.views.rows import ITEM_COLOURS


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


_HTML, _CSS, _JS = map(_asset, ("highlighter.html", "highlighter.css", "highlighter.js"))


def _valid_spans(sent: Any, passage: Passage, items: Sequence[str | None]) -> list[Span] | None:
    """None if the browser sent anything but spans of this text."""
    try:
        spans = [Span(span["start"], span["end"], span["polarity"], span["item"]) for span in sent]
    except (TypeError, KeyError):
        return None
    are_valid = all(
        type(span.start) is type(span.end) is int
        and 0 <= span.start < span.end <= len(passage.text)
        and span.polarity in (None, "positive", "negative")
        and span.item in items
        for span in spans
    )
    return spans if are_valid and len(spans) <= 10 * len(passage.text) else None


def drawn_spans(key: str, passage: Passage) -> list[Span] | None:
    """What the browser last sent. A button's callback runs before the highlighter's own."""
    state = st.session_state.get(key) or {}
    return _valid_spans(
        state.get("spans"), passage, list(st.session_state.get(f"items of {key}", [None]))
    )


def highlighter(
    passage: Passage,
    spans: Sequence[Span],
    save: Callable[[list[Span]], None],
    *,
    key: str,
    items: Mapping[str, Polarity] | None = None,
) -> None:
    """`save` is called with all the spans after each change. Offsets are code points throughout."""
    pens = [
        {"name": "Positive", "polarity": "positive", "item": None, "colour": BLUE},
        {"name": "Negative", "polarity": "negative", "item": None, "colour": ORANGE},
        *(
            {"name": item, "polarity": polarity, "item": item, "colour": colour}
            for (item, polarity), colour in zip((items or {}).items(), cycle(ITEM_COLOURS))
        ),
    ]
    is_new = f"items of {key}" not in st.session_state
    # Undo can bring back an imported span whose item is no longer in the rubric.
    known = st.session_state.setdefault(f"items of {key}", set())
    known.update([None, *(items or ()), *(span.item for span in spans)])

    def changed() -> None:
        if (sent := drawn_spans(key, passage)) is not None:
            save(sent)

    data = {
        "id": key,
        "text": passage.text,
        "language": passage.language,
        "words": [[word.start, word.end] for word in passage.words],
        "spans": [vars(span) for span in spans],
        "pens": pens,
        "otherColour": YELLOW,
    }
    mount = st.components.v2.component("highlighter", html=_HTML, css=_CSS, js=_JS)
    mount(key=key, data=data, on_spans_change=changed)
    # Marks drawn while the server was down arrive in a new session, before it has a callback.
    if is_new and drawn_spans(key, passage) not in (None, list(spans)):
        changed()
        st.rerun()
