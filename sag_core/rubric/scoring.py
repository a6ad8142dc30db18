"""From matched keyphrases to points, and from points to a score."""

from collections.abc import Iterable

from sag_core.records import Question, Rubric
from sag_core.rubric.cues import Cue

# Points such as 0.1 and 0.7 must add up to "at least 0.8".
_DECIMALS = 9


def item_points(rubric: Rubric, cues: Iterable[Cue]) -> dict[str, float]:
    """Return every item's points: the sum over its steps of the highest points among their cues."""
    steps: dict[str, dict[str, float]] = {item: {} for item in rubric.items}
    for cue in cues:
        if (earned := steps.get(cue.item)) is not None and not cue.lacks_number:
            earned[cue.row.step] = max(cue.row.points, earned.get(cue.row.step, cue.row.points))
    return {item: round(sum(earned.values(), 0.0), _DECIMALS) for item, earned in steps.items()}


def score_from_points(question: Question, points: float) -> float:
    """Return the score for a total: through `points_to_score`, then to the nearest level."""
    score = round(points, _DECIMALS)
    if question.points_to_score:
        reached = [level for needed, level in question.points_to_score if score >= needed]
        score = reached[-1] if reached else question.scale.lowest if question.scale else 0.0
    return question.scale.nearest(score) if question.scale else score
