"""What an answers file says about its questions, added to what is known of them already."""

from collections.abc import Collection
from dataclasses import replace

from rapidfuzz.fuzz import token_set_ratio

from sag_core.errors import SagError
from sag_core.records import Question
from sag_core.store.merging.inference import MOST_LEVELS
from sag_core.text.normalize import fold
from sag_core.wording import number

_SAME_PROMPT = 70


def _is_another_question(known: Question, implied: Question) -> bool:
    """Return whether the prompts share too few words.

    One may have been tidied, so they need not be equal.
    """
    return bool(known.prompt and implied.prompt) and (
        token_set_ratio(known.prompt, implied.prompt, processor=fold) < _SAME_PROMPT
    )


def with_implied(known: Question, implied: Question, scores: Collection[float]) -> Question:
    """Return the question with only its gaps filled from an answers file, as its table outranks it.

    Raises a SagError if the two contradict each other. `scores` are those that its answers have.
    """
    stated_top = known.levels[-1] if known.levels else known.max_score
    top = implied.max_score
    if _is_another_question(known, implied):
        raise SagError("it is stored with another prompt. Another quiz needs another data set.")
    if known.labels and implied.labels not in ((), known.labels):
        raise SagError(f"its labels are stored in the order {', '.join(known.labels)}. Use that.")
    if top is not None and stated_top not in (None, top):
        raise SagError(
            f"these scores are out of {number(top)}, and its scale ends at {number(stated_top)}."
        )
    levels, has_penalties = known.levels, (implied.min_score or 0) < 0
    if top is not None and 0 < top < MOST_LEVELS:
        # An export gives the maximum and no step, so the levels are those that people used.
        used = {score for score in (*scores, top) if min(implied.min_score or 0, 0) <= score <= top}
        if not all(score.is_integer() and score >= 0 for score in used):
            whole = map(float, range(int(top) if top.is_integer() else 1))
            levels = tuple(sorted({*(levels or whole), *used}))
    return replace(
        known,
        prompt=known.prompt or implied.prompt,
        reference=known.reference or implied.reference,
        min_score=known.min_score
        if known.min_score is not None or has_penalties
        else implied.min_score,
        max_score=known.max_score if top is None else top,
        levels=levels,
        labels=known.labels or implied.labels,
        extra={**implied.extra, **known.extra},
    )
