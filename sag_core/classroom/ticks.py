"""Marking an answer by its ideas: what ticks earn, and what they make of a grader's findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sag_core.errors import SagError
from sag_core.graders.reference import Idea, ideas_of, points_to_total
from sag_core.records import Answer, Finding, Question, Span, Tick
from sag_core.wording import number, shortened

Range = tuple[int, int]

_DECIMALS = 9
_SAME_POINTS = 0.0051
"""Points are shown to two decimals, so 0.67 has to be taken for two thirds."""


def wordings_by_points(idea: Idea) -> dict[float, str]:
    """Return the idea's first wording for each amount that it can earn, the highest first."""
    first: dict[float, str] = {}
    for wording in idea.wordings:
        first.setdefault(wording.points, wording.text)
    return first


def step_of(idea: Idea) -> str:
    """Return the name of the idea's step in the rubric, which is empty for most."""
    row = idea.wordings[0].row
    return row.step if row else ""


def new_tick(idea: Idea, points: float | None, words: Sequence[Range] = ()) -> Tick:
    """Return the decision that the words state the idea for these points; with None, none do."""
    if points is None:
        return Tick(idea.item, step_of(idea))
    spans = tuple(
        Span(start, end, "negative" if points < 0 else "positive", idea.item)
        for start, end in sorted(words)
    )
    if wording := wordings_by_points(idea).get(points):
        return Tick(idea.item, step_of(idea), wording, spans)
    return Tick(idea.item, step_of(idea), idea.wordings[0].text, spans, points / idea.points)


def ticks_by_idea(question: Question, ticks: Sequence[Tick]) -> list[tuple[Idea, Tick | None]]:
    """Return each of the question's ideas with its tick. Ticks of former ideas are left out."""
    by_step = {(tick.item, tick.step): tick for tick in ticks}
    return [(idea, by_step.get((idea.item, step_of(idea)))) for idea in ideas_of(question)]


def ticked_points(idea: Idea, tick: Tick | None) -> float | None:
    """Return what the tick earns today, or None if the idea is not ticked as stated.

    A wording that is gone counts as the idea's best.
    """
    if not tick or not tick.wording:
        return None
    points = next((w.points for w in idea.wordings if w.text == tick.wording), idea.points)
    return points if tick.share == 1 else round(points * tick.share, _DECIMALS)


def item_points(question: Question, ticks: Sequence[Tick]) -> dict[str, float]:
    """Return what each item earns by these ticks. An item that has none is left out."""
    earned: dict[str, list[float]] = {}
    for idea, tick in ticks_by_idea(question, ticks):
        if tick:
            earned.setdefault(idea.item, []).append(ticked_points(idea, tick) or 0.0)
    return {item: math.fsum(points) for item, points in earned.items()}


def score_of(question: Question, ticks: Sequence[Tick]) -> float:
    """Return the score that these ticks come to."""
    return points_to_total(question, item_points(question, ticks))


def is_fully_ticked(question: Question, ticks: Sequence[Tick]) -> bool:
    """Return whether the question has ideas, and there is a decision on each."""
    pairs = ticks_by_idea(question, ticks)
    return bool(pairs) and all(tick for _, tick in pairs)


def recomputed(question: Question, answer: Answer) -> Answer:
    """Return a marked answer with the points and the score that its ticks come to today.

    It stays as it is if an idea that it was credited with is gone, as nothing can replace that.
    """
    current = {tick for _, tick in ticks_by_idea(question, answer.ticks) if tick}
    is_lost = any(tick.wording and tick not in current for tick in answer.ticks)
    if answer.score is None or not current or is_lost:
        return answer
    points = item_points(question, answer.ticks)
    return replace(answer, score=points_to_total(question, points), item_scores=points)


def former_items(question: Question, answer: Answer) -> set[str]:
    """Return the items that were ticked in the answer, and that the question no longer has."""
    if not answer.ticks:
        return set()
    return {tick.item for tick in answer.ticks} - {idea.item for idea in ideas_of(question)}


def without_former_items(question: Question, answer: Answer) -> Answer:
    """Return the answer without the points of its `former_items`. Its score stays."""
    if not (gone := former_items(question, answer)):
        return answer
    kept = {item: points for item, points in answer.item_scores.items() if item not in gone}
    return replace(answer, item_scores=kept)


def ticks_of(question: Question, findings: Sequence[Finding]) -> tuple[Tick, ...]:
    """Return the ticks that agree with these findings. A grader's words are not taken over."""
    return tuple(
        new_tick(idea, finding.points if finding.status == "found" else None)
        for idea, finding in zip(ideas_of(question), findings, strict=True)
    )


def with_ticks(
    question: Question, findings: Sequence[Finding], ticks: Sequence[Tick]
) -> tuple[Finding, ...]:
    """Return a grader's findings, overruled by the teacher's ticks.

    Where the teacher chose no words, the grader's stay if it agrees about the idea.
    """
    overruled = []
    for (idea, tick), finding in zip(ticks_by_idea(question, ticks), findings, strict=True):
        was_found = finding.status == "found"
        if tick and (points := ticked_points(idea, tick)) is not None:
            text = idea.text if tick.wording == idea.wordings[0].text else tick.wording
            spans = tick.spans or (finding.spans if was_found else ())
            finding = Finding(idea.item, text, "found", 1.0, points, spans)
        elif tick and was_found:
            finding = Finding(idea.item, idea.text, "missing", 0.0, idea.points)
        overruled.append(replace(finding, confidence=1.0) if tick else finding)
    return tuple(overruled)


def nothing_found(question: Question) -> tuple[Finding, ...]:
    """Return the findings of an answer in which every idea is missing."""
    return tuple(Finding(i.item, i.text, "missing", 0.0, i.points) for i in ideas_of(question))


def ticks_for_items(
    question: Question,
    items: Mapping[str, float],
    words: Mapping[str, Sequence[Range]],
    findings: Sequence[Finding],
) -> tuple[Tick, ...]:
    """Return the ticks that give each item its points, and the others none.

    Where several choices of an item's steps do that, the likeliest by `findings` counts.
    Raises SagError for an unknown item, for points that it cannot earn, and for stray words.
    """
    steps: dict[str, list[tuple[Idea, Finding]]] = {}
    for idea, finding in zip(ideas_of(question), findings or nothing_found(question), strict=True):
        steps.setdefault(idea.item, []).append((idea, finding))
    if not steps:
        raise SagError(
            f"Question {question.question_id} has no ideas to tick. "
            "Give it a model answer or a rubric, or mark with a score."
        )
    if unknown := [item for item in (*items, *words) if item not in steps]:
        known = ", ".join(f"“{shortened(item, 200)}”" for item in steps)
        raise SagError(
            f"Question {question.question_id} has no item “{unknown[0]}”. It has {known}."
        )
    ticks = []
    for item, of_item in steps.items():
        amounts, unplaced = _by_step(question, of_item, items.get(item, 0.0)), words.get(item, ())
        if unplaced and not any(amounts):
            raise SagError(f"There are words for the item “{item}”, but it is given no points.")
        for (idea, _), points in zip(of_item, amounts, strict=True):
            ticks.append(new_tick(idea, points, unplaced))
            unplaced = () if points else unplaced
    return tuple(ticks)


def _by_step(
    question: Question, steps: Sequence[tuple[Idea, Finding]], points: float
) -> list[float | None]:
    """Return what each of an item's steps earns of its `points`, in the likeliest way."""
    by_total: dict[float, tuple[float, list[float | None]]] = {0.0: (0, [])}
    for idea, finding in steps:
        parts = _parts(question, idea) if len(steps) == 1 else []
        options = [
            (
                doubt + _doubt(amount, finding),
                round(total + (amount or 0), _DECIMALS),
                [*path, amount],
            )
            for total, (doubt, path) in by_total.items()
            for amount in (*parts, *wordings_by_points(idea), None)
        ]
        options.sort(key=lambda option: -option[0])
        by_total = {total: (doubt, path) for doubt, total, path in options}
    nearest = min(by_total, key=lambda total: abs(total - points))
    if not abs(nearest - points) <= _SAME_POINTS:
        possible = shortened(" or ".join(number(round(t, 2)) for t in sorted(by_total)), 100)
        item = steps[0][0].item
        raise SagError(f"The item “{item}” earns {possible}, so it cannot be given {points:g}.")
    return by_total[nearest][1]


def _doubt(points: float | None, finding: Finding) -> float:
    """Return how much a finding speaks against giving its idea these points, from 0 to 1."""
    if points is None:
        return finding.strength
    return 1 - finding.strength * (1.0 if points == finding.points else 0.5)


def _parts(question: Question, idea: Idea) -> list[float]:
    """Return the part credit that an idea can be given: the scale's steps below its points."""
    levels = question.scale.levels if question.scale else ()
    above_lowest = (round(level - levels[0], _DECIMALS) for level in levels)
    return [part for part in above_lowest if 0 < part < idea.points - _SAME_POINTS]
