"""What an answers file says about its questions, added to what is known of them already."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import ceil

from rapidfuzz.fuzz import token_set_ratio

from sag_core.errors import SagError
from sag_core.formats import Entry
from sag_core.formats.tables.row_questions import differing_columns, with_gaps_filled
from sag_core.records import Question
from sag_core.store.merging.inference import MOST_LEVELS
from sag_core.text.normalize import fold
from sag_core.wording import number, plural

_SAME_PROMPT = 70


def is_another_question(known: Question, implied: Question) -> bool:
    """Return whether the prompts share too few words.

    One may have been tidied, so they need not be equal.
    """
    return bool(known.prompt and implied.prompt) and (
        token_set_ratio(known.prompt, implied.prompt, processor=fold) < _SAME_PROMPT
    )


def outranked_note(known: Mapping[str, Question], entries: Sequence[Entry[Question]]) -> list[str]:
    """Return a note if the answers' rows differ from their questions, or else none."""
    differences = [
        (entry, column)
        for entry in entries
        if entry.given
        for column in differing_columns(known[entry.record.question_id], entry.record)
        if column != "levels"
    ]
    if not differences:
        return []
    columns = " and ".join(dict.fromkeys(column for _, column in differences))
    names = list(dict.fromkeys(entry.record.question_id for entry, _ in differences))
    return [
        f"{differences[0][0].where}: the answers' rows give another {columns} for "
        f"{plural(len(names), 'question')}, which is not taken: {', '.join(names[:8])}. To change "
        "a question, import a table with one row a question."
    ]


def with_implied(known: Question, entry: Entry[Question], scores: Collection[float]) -> Question:
    """Return the question with only its gaps filled from an answers file, as its table outranks it.

    Raises a SagError if the two contradict each other. `scores` are those that its answers have.
    """
    implied, is_stated = entry.record, bool(entry.given)
    known = with_gaps_filled(known, replace(implied, min_score=None, max_score=None))
    stated_top = known.levels[-1] if known.levels else known.max_score
    top = implied.max_score
    if is_another_question(known, implied):
        raise SagError("it is stored with another prompt. Another quiz needs another data set.")
    if known.labels and implied.labels not in ((), known.labels):
        raise SagError(f"its labels are stored in the order {', '.join(known.labels)}. Use that.")
    if top is not None and stated_top not in (None, top):
        raise SagError(
            f"these scores are out of {number(top)}, and its scale ends at {number(stated_top)}."
        )
    levels, has_penalties = known.levels, (implied.min_score or 0) < 0
    if top is not None and 0 < top < MOST_LEVELS and not implied.levels:
        # An export gives the maximum and no step, so the levels are those that people used.
        used = {score for score in (*scores, top) if min(implied.min_score or 0, 0) <= score <= top}
        if not all(score.is_integer() and score >= 0 for score in used):
            lowest = max(0, ceil(implied.min_score or 0))
            whole = map(float, range(lowest, int(top) if top.is_integer() else lowest + 1))
            levels = tuple(sorted({*(levels or whole), *used}))
    return replace(
        known,
        min_score=known.min_score
        if known.min_score is not None or (has_penalties and not is_stated)
        else implied.min_score,
        max_score=known.max_score if top is None else top,
        levels=levels,
    )
