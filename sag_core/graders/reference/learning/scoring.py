"""What the ideas can earn, and the score that their points come to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sag_core.graders.reference.ideas import Idea, ideas_of, points_for_full_marks, total_points
from sag_core.graders.reference.learning.marks import Mark
from sag_core.graders.reference.learning.sums import Sums
from sag_core.records import Question
from sag_core.rubric import score_from_points
from sag_core.wording import number

Amounts = tuple[float, ...]
"""What one idea can earn: first the 0 for leaving it out, then the rest from little to much."""

_DECIMALS = 9
_MOST_PARTS = 9
_SHARE_OUT_OF_REACH = 0.1
"""If whole ideas cannot make up more of the totals than this, the teacher gives part credit."""


def score_of_total(question: Question, points: float) -> float:
    """Return the score that this many points come to.

    A rubric's points are taken as they are. A model answer's are shares of the scale.
    """
    assert question.scale
    if question.rubric:
        return score_from_points(question, points)
    share = round(points / points_for_full_marks(question), _DECIMALS)
    return question.scale.nearest(question.scale.lowest + share * question.scale.width)


def points_to_total(question: Question, items: Mapping[str, float]) -> float:
    """Return the score that these points for each item come to. An item left out earns nothing."""
    ideas = {idea.item: idea for idea in ideas_of(question)}
    earned = [items.get(item, 0.0) for item in ideas]
    return score_of_total(question, total_points(list(ideas.values()), earned))


def item_scores(ideas: Sequence[Idea], earned: Sequence[float]) -> dict[str, float]:
    """Return each item's points. Ideas beyond those that a choice needs add none."""
    scores = dict.fromkeys((idea.item for idea in ideas), 0.0)
    chosen: dict[object, int] = defaultdict(int)
    for idea, points in sorted(zip(ideas, earned, strict=True), key=lambda pair: -pair[1]):
        chosen[idea.choice] += 1
        if points < 0 or not idea.choice or chosen[idea.choice] <= idea.choice.needed:
            scores[idea.item] = round(scores[idea.item] + points, _DECIMALS)
    return scores


def amounts_of(question: Question, marks: Iterable[Mark]) -> tuple[Amounts, ...]:
    """Return what each idea can earn: its wordings' points, and parts if the marks give such."""
    ideas, marks = ideas_of(question), list(marks)
    amounts = [{wording.points for wording in idea.wordings} for idea in ideas]
    for item in {item for mark in marks for item in mark.items}:
        steps = [n for n, idea in enumerate(ideas) if idea.item == item]
        given = {mark.items[item] for mark in marks if item in mark.items}
        if len(steps) == 1:
            points = ideas[steps[0]].points
            parts = sorted(part for part in given if min(0, points) < part < max(0, points))
            amounts[steps[0]] |= set(_spread_out(parts))
    totals = [mark.score for mark in marks if mark.score is not None and not mark.items]
    if question.rubric and question.scale and not question.points_to_score:
        sums = Sums(ideas, list(map(_in_order, amounts)))
        reached = {score_of_total(question, total) for total in sums.totals.tolist()}
        between = sum(s not in reached and min(reached) < s < max(reached) for s in totals)
        if between > _SHARE_OUT_OF_REACH * len(totals):
            step = float(np.diff(question.scale.levels).min())
            for idea, listed in zip(ideas, amounts, strict=True):
                parts = np.arange(step, idea.points - step / 2, step).round(_DECIMALS).tolist()
                listed |= set(_spread_out(parts))
    return tuple(map(_in_order, amounts))


def short_rubric_note(question: Question) -> str:
    """Return a sentence for the user if the ideas cannot come to full marks, or else ""."""
    best: dict[str, float] = defaultdict(float)
    for idea in ideas_of(question):
        best[idea.item] += max(0.0, idea.points)
    if not question.scale or (most := points_to_total(question, best)) >= question.scale.highest:
        return ""
    return (
        f"The rubric of question {question.question_id} comes to at most {number(most)}, so no "
        f"answer is given {number(question.scale.highest)}. Raise its points, or state "
        "points_to_score."
    )


def _spread_out(parts: Sequence[float]) -> list[float]:
    """Return at most `_MOST_PARTS` of the parts, evenly spaced."""
    places = np.linspace(0, len(parts) - 1, min(len(parts), _MOST_PARTS)).round().astype(int)
    return [parts[place] for place in places]


def _in_order(amounts: Iterable[float]) -> Amounts:
    return (0.0, *sorted(amounts, key=lambda amount: (amount > 0, abs(amount))))
