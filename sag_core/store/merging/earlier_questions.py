"""What a new class's question takes over from the same question in an earlier class."""

from collections.abc import Collection
from dataclasses import replace

from sag_core.records import Question


def with_earlier(question: Question, earlier: Question, scores: Collection[float]) -> Question:
    """Return the question with its gaps filled from `earlier`, and linked to the same classes.

    What its own files state stands. `scores` are those that its answers have.
    """
    if question.reference.split() in ([], earlier.reference.split()):
        question = _with_marking_guide(question, earlier)
    return replace(
        _with_scale(question, earlier, scores),
        prompt=question.prompt or earlier.prompt,
        material=question.material or earlier.material,
        stated_language=question.stated_language or earlier.stated_language,
        extra={**_other_columns(earlier), **question.extra},
        earlier=tuple(dict.fromkeys([*question.earlier, *earlier.earlier])),
    )


def _with_marking_guide(question: Question, earlier: Question) -> Question:
    """Return the question with the model answers, the criteria and the rubric that it lacks."""
    if len(question.references) < 2 and earlier.references:
        question = question.with_references(earlier.references)
    if not _has_its_range(question, earlier):  # criteria and rubrics name points
        return question
    if not question.criteria_columns:
        question = question.with_criteria(earlier.criteria, earlier.level_criteria)
    if question.rubric:
        return question
    rubric, matcher, threshold = earlier.rule
    return replace(question, rubric=rubric, matcher=matcher, threshold=threshold)


def _with_scale(question: Question, earlier: Question, scores: Collection[float]) -> Question:
    """Return the question with the earlier scale, unless its files state another or leave it."""
    if not earlier.scale or not _has_its_range(question, earlier):
        return question
    lowest, highest = earlier.scale.lowest, earlier.scale.highest
    if not all(lowest <= score <= highest for score in scores):
        return question
    return replace(
        question,
        min_score=lowest,
        max_score=highest,
        levels=question.levels or tuple(sorted({*earlier.scale.levels, *scores})),
        labels=question.labels or earlier.labels,
        points_to_score=question.points_to_score
        or (earlier.points_to_score if question.rubric == earlier.rubric else ()),
    )


def _has_its_range(question: Question, earlier: Question) -> bool:
    """Return whether the question states no lowest or highest score but the earlier one's."""
    if not earlier.scale:
        return True
    stated = question.levels or (question.min_score, question.max_score)
    return stated[0] in (None, earlier.scale.lowest) and stated[-1] in (None, earlier.scale.highest)


def _other_columns(question: Question) -> dict[str, str]:
    return dict(question.with_references([]).with_criteria("", []).extra)
