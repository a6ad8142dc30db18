"""The highlighter: drag over words to mark them. It needs no build step and no CDN."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import cycle
from typing import Any

import streamlit as st

from sag_core.records import Polarity, Span
from sag_core.studies.page_text import PageText
from sag_core.text import Passage
from sag_core.views.exhibit import BLUE, ORANGE, YELLOW
from sag_core.views.shading import ITEM_COLOURS
from sag_core.views.writing_systems import direction_of, language_tag


@cache
def _asset(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text("utf-8")


def show_highlighter(
    package: str,
    kind: str,
    passage: Passage,
    data: Mapping[str, object],
    *,
    key: str,
    on_change: Callable[[], None],
) -> None:
    """Show a kind of highlighter, whose .html, .css and .js files in `package` extend the base's.

    What the browser sends is under "marks" in the session's `key`.
    """
    css, js = (
        _asset(__name__, f"highlighter.{ending}") + _asset(package, f"{kind}.{ending}")
        for ending in ("css", "js")
    )
    text = {
        "id": key,
        "text": passage.text,
        "language": language_tag(passage.text, passage.language),
        "direction": direction_of(passage.text, passage.language),
        "words": [[word.start, word.end] for word in passage.words],
    }
    mount = st.components.v2.component(kind, html=_asset(package, f"{kind}.html"), css=css, js=js)
    mount(key=key, data={**text, **data}, on_marks_change=on_change)


def _valid_spans(sent: Any, passage: Passage, items: Sequence[str | None]) -> list[Span] | None:
    """Return the spans that the browser sent; None if it sent anything but spans of this text."""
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


def _sent(key: str, name: str, passage: Passage) -> tuple[Span, ...] | None:
    sent = (st.session_state.get(key) or {}).get("marks")
    items = list(st.session_state.get(f"items of {key}", [None]))
    spans = _valid_spans(sent.get(name), passage, items) if isinstance(sent, dict) else None
    return None if spans is None else tuple(spans)


def drawn_spans(key: str, passage: Passage) -> tuple[Span, ...] | None:
    """Return the spans that the browser last sent, or None.

    They are read from the session, since a button's callback runs before the highlighter's own.
    """
    return _sent(key, "drawn", passage)


def seen_spans(key: str, passage: Passage) -> tuple[Span, ...] | None:
    """Return the spans that the browser knew to be stored when it sent `drawn_spans`, or None."""
    return _sent(key, "seen", passage)


def highlighter(
    passage: Passage,
    spans: Sequence[Span],
    *,
    key: str,
    stored: Sequence[Span],
    is_saved: bool,
    on_change: Callable[[], None],
    text: PageText,
    items: Mapping[str, Polarity] | None = None,
) -> None:
    """Show `spans` for editing, with buttons in the words of `text`. Offsets are code points."""
    labels = text.sections["highlighter"]
    pens = [
        {"name": labels["positive"], "polarity": "positive", "item": None, "colour": BLUE},
        {"name": labels["negative"], "polarity": "negative", "item": None, "colour": ORANGE},
        *(
            {"name": item, "polarity": polarity, "item": item, "colour": colour}
            for (item, polarity), colour in zip((items or {}).items(), cycle(ITEM_COLOURS))
        ),
    ]
    # Undo can bring back an imported span whose item is no longer in the rubric.
    known = st.session_state.setdefault(f"items of {key}", set())
    known.update([None, *(items or ()), *(span.item for span in (*spans, *stored))])

    data = {
        "spans": [vars(span) for span in spans],
        "stored": [vars(span) for span in stored],
        "isSaved": is_saved,
        "pens": pens,
        "labels": labels,
        "otherColour": YELLOW,
    }
    show_highlighter(__name__, "pens", passage, data, key=key, on_change=on_change)
