"""The highlighter: drag over words to mark them. It needs no build step and no CDN."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

import streamlit as st

from sag_core.records import Span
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


def highlighter(
    passage: Passage,
    spans: Sequence[Span],
    save: Callable[[list[Span]], None],
    *,
    key: str,
    items: Sequence[str] = (),
) -> None:
    """`save` is called with all the spans after each change. Offsets are code points throughout."""
    pens = [
        {"name": "Positive", "polarity": "positive", "item": None, "colour": BLUE},
        {"name": "Negative", "polarity": "negative", "item": None, "colour": ORANGE},
        *(
            {
                "name": item,
                "polarity": "positive",
                "item": item,
                "colour": ITEM_COLOURS[index % len(ITEM_COLOURS)],
            }
            for index, item in enumerate(items)
        ),
    ]
    # Undo can bring back an imported span whose item is no longer in the rubric.
    known = st.session_state.setdefault(f"items of {key}", {None, *items})
    known.update(span.item for span in spans)

    def changed() -> None:
        if (
            sent := _valid_spans(st.session_state[key].get("spans"), passage, list(known))
        ) is not None:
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
