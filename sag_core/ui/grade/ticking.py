"""The answer on the Mark tab with its ideas to tick, and the ticks that the browser sends back."""

from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import Any

import streamlit as st

from sag_core.classroom.review import Review
from sag_core.classroom.ticks import (
    item_points,
    new_tick,
    nothing_found,
    score_of,
    ticked_points,
    ticks_by_idea,
    wordings_by_points,
)
from sag_core.graders.reference import Idea, ideas_of
from sag_core.records import Answer, Finding, Question, Span, Tick
from sag_core.text import passage_of
from sag_core.text.code import is_code
from sag_core.ui.annotate.highlighter import show_highlighter
from sag_core.views.marking import idea_colour
from sag_core.wording import number

_KEYS = [letter for letter in ascii_uppercase if letter not in "SU"]
"""Digits give a total, S skips and U undoes."""
_SURE = 0.7
_LABELS = {
    "answer": "The answer. Arrow keys move, Shift extends, and an idea's letter takes the words.",
    "hint": "Press a letter to tick its idea. Drag over the words that state one.",
    "which": "Which idea do these words state? Press its letter or click it. Esc cancels.",
}


def entered_ticks(key: str, question: Question, answer: Answer) -> tuple[Tick, ...] | None:
    """Return the ticks that the browser last sent. None if it sent none, or anything else.

    They are read from the session, since a button's callback may run before the highlighter's.
    """
    sent = (st.session_state.get(key) or {}).get("marks")
    try:
        pairs = zip(ideas_of(question), sent, strict=True)  # type: ignore[arg-type]
        return tuple(_read_tick(idea, tick, answer.text) for idea, tick in pairs)
    except (TypeError, LookupError, ValueError):
        return None


def _read_tick(idea: Idea, sent: Any, text: str) -> Tick:
    words = {(int(span["start"]), int(span["end"])) for span in sent["words"]}
    if len(words) > len(text) or not all(0 <= start < end <= len(text) for start, end in words):
        raise ValueError("The words lie outside the answer.")
    points = None if sent["points"] is None else float(sent["points"])
    is_part = points and min(0, idea.points) < points < max(0, idea.points)
    if not is_part and points not in (None, *wordings_by_points(idea)):
        raise ValueError("The idea cannot earn these points.")
    return new_tick(idea, points, list(words))


def show_ticks(
    review: Review,
    answer: Answer,
    ticks: Sequence[Tick],
    before: Review | None,
    *,
    key: str,
    on_change: Callable[[], None],
) -> None:
    """Show the answer above its ideas, with `ticks` set.

    Each idea says how much of the class has it, and by how much that differs from `before`.
    """
    question, pairs = review.question, ticks_by_idea(review.question, ticks)
    findings = review.findings(answer)
    counts = review.idea_counts
    earlier = before.idea_counts if before and before.idea_counts else counts
    ideas = []
    for n, (idea, tick) in enumerate(pairs):
        finding = (findings or nothing_found(question))[n]
        change = counts[n].total() - earlier[n].total() if counts else 0
        given = [ticked_points(idea, tick), *(counts[n] if counts else ())]
        ideas.append(
            _idea_data(idea, finding, given)
            | {
                "key": _KEYS[n] if n < len(_KEYS) else "",
                "colour": idea_colour(n, idea.points),
                "remark": _remark(idea, finding) if findings else "",
                "inClass": f"in {counts[n].total():,} of {len(review.answers):,}" if counts else "",
                "changeInClass": f"{'▲' if change > 0 else '▼'} {abs(change):,}" if change else "",
            }
        )
    data = {
        "ideas": ideas,
        "ticks": [_tick_data(idea, tick) for idea, tick in pairs],
        "sum": _sum(question, ticks),
        "isCode": is_code(answer.text),
        "labels": _LABELS,
    }
    passage = passage_of(answer, question.language)
    show_highlighter(__package__, "ticks", passage, data, key=key, on_change=on_change)


def _sum(question: Question, ticks: Sequence[Tick]) -> str:
    """Return what the ticks come to, such as "2 of 4", after their points if those differ."""
    assert question.scale
    score, points = score_of(question, ticks), round(sum(item_points(question, ticks).values()), 2)
    if question.labels:
        return question.score_name(score)
    total = f"{number(score)} of {number(question.scale.highest)}"
    return total if points == score else f"{number(points)} → {total}"


def _idea_data(idea: Idea, finding: Finding, given: Sequence[float | None]) -> dict[str, object]:
    """Return an idea's row. It offers the points of its wordings, and any part that is `given`."""
    is_named = idea.item != idea.text and any(w.row and w.row.item for w in idea.wordings)
    texts = wordings_by_points(idea) | {idea.points: idea.text}
    amounts = [
        {
            "points": points,
            "label": f"{round(points, 2):+g}".replace("-", "−"),
            "text": texts.get(points, idea.text),
            "isPart": points not in texts,
        }
        for points in sorted({*texts, *filter(None, given)}, reverse=True)
    ]
    return {
        "item": idea.item if is_named else "",
        "text": idea.text,
        "amounts": amounts,
        "isMistake": idea.points < 0,
        "status": finding.status,
        "proposedWords": _ranges(finding.spans),
    }


def _remark(idea: Idea, finding: Finding) -> str:
    """Return the few words under an idea that say what became of it, such as "Contradicted"."""
    is_unsure = finding.confidence is not None and finding.confidence < _SURE
    remarks = {
        "found": ("", "Perhaps"),
        "missing": ("Not stated", "Perhaps not stated"),
        "contradicted": ("Contradicted", "Perhaps contradicted"),
    }
    choice = f"Any {number(idea.choice.needed)} of these count" if idea.choice else ""
    return " · ".join(filter(None, [choice, remarks[finding.status][is_unsure]]))


def _tick_data(idea: Idea, tick: Tick | None) -> dict[str, object]:
    return {"points": ticked_points(idea, tick), "words": _ranges(tick.spans if tick else ())}


def _ranges(spans: Sequence[Span]) -> list[dict[str, int]]:
    return [{"start": span.start, "end": span.end} for span in spans]
