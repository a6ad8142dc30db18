"""The ideas that an answer is checked for: a rubric's items, or the parts of a model answer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.graders.reference.splitting import (
    Choice,
    Part,
    joined_by_or,
    split_model_answer,
    wanted_by,
    whole_alternatives,
    wordings_of,
)
from sag_core.records import Language, Question, Rubric, RubricRow
from sag_core.rubric.syntax import MAX_LENGTH, escape, wordings

_MOST_WORDINGS = 24
_CHOICE_COLUMN = "choice"
_CHOICE = re.compile(r"any (\d+) of (.+)")
"""How a rubric's row says that it belongs to a choice, as in "any 2 of list 1"."""


@dataclass(frozen=True)
class Wording:
    """One way to state an idea, and what that earns."""

    text: str
    points: float
    row: RubricRow | None = None
    """The rubric's row that it is written in."""


@dataclass(frozen=True)
class Idea:
    """One thing that an answer can say. In a rubric it is a step, whose rows are its wordings."""

    item: str
    text: str
    """The idea as people read it, in the teacher's words."""
    wordings: tuple[Wording, ...]
    """What answers are compared with. Any one will do, and the one with most points is first."""
    choice: Choice | None = None
    """The list that it belongs to, if only some of that list's ideas are needed."""

    @property
    def points(self) -> float:
        """What it earns at best. Below zero, the idea is a mistake that costs points."""
        return self.wordings[0].points


def split_ideas(text: str, language: Language) -> list[str]:
    """Return a model answer's sentences, list entries and main clauses, in its own words.

    Example:
        >>> split_ideas("The can is cold, so the vapour condenses on it.", "en")
        ['The can is cold', 'the vapour condenses on it.']
    """
    return [idea.text for idea in ideas_of(Question("", reference=text, language=language))]


def model_answers(question: Question) -> tuple[str, ...]:
    """Return each whole answer that earns full marks. A line that says "or" divides two."""
    return _model_answers(question.references, question.language)


def criteria_answer(question: Question) -> str:
    """Return what the criteria in prose ask of an answer with full marks, or "" with none."""
    # What earns the lowest score describes a wrong answer.
    lowest = question.scale.lowest if question.scale else 0
    best = [text for score, text in question.level_criteria[-1:] if score > lowest]
    return _criteria_answer((question.criteria, *best), question.language)


def target_answers(question: Question) -> tuple[str, ...]:
    """Return the texts that answers are compared with: the model answers, or else the criteria."""
    if question.references or not (wanted := criteria_answer(question)):
        return model_answers(question)
    return _model_answers((wanted,), question.language)


@lru_cache(maxsize=512)
def reference_ideas(text: str, language: Language, prompt: str = "") -> tuple[Idea, ...]:
    """Return one model answer's ideas, each with the points that the text notes, or else one."""
    return _ideas_from(split_model_answer(text, language, prompt), language)


def ideas_of(question: Question) -> tuple[Idea, ...]:
    """Return the steps of the question's rubric or, with none, its first model answer's ideas.

    Where each model answer is a single idea, they are the wordings of one. With no model answer,
    the criteria stand in.
    """
    if question.rubric:
        return _rubric_ideas(question.rubric, question.language)
    width = question.scale.width if question.scale else None
    return _model_answer_ideas(target_answers(question), question.language, question.prompt, width)


def total_points(ideas: Sequence[Idea], earned: Sequence[float]) -> float:
    """Return the sum of what each idea `earned`. Of a choice, only the best that it needs count."""
    by_choice: dict[Choice | None, list[float]] = defaultdict(list)
    for idea, points in zip(ideas, earned, strict=True):
        by_choice[idea.choice if points > 0 else None].append(points)
    return sum(
        sum(sorted(points, reverse=True)[: choice.needed if choice else None], 0.0)
        for choice, points in by_choice.items()
    )


def points_for_full_marks(question: Question) -> float:
    """Return the points that earn the highest score. A rubric may offer more than those."""
    ideas = ideas_of(question)
    offered = total_points(ideas, [max(0.0, idea.points) for idea in ideas])
    if question.points_to_score:
        return min(offered, max(question.points_to_score, key=lambda step: step[1])[0]) or offered
    return min(offered, question.scale.width) if question.scale else offered


def ideas_rubric(question: Question) -> Rubric:
    """Return the first model answer as a rubric, with an item for each idea.

    The points are those that the text notes, as in "(0.5 points)", or else equal shares of the
    scale to two decimals.
    """
    rows, exact, given = [], 0.0, 0.0
    for idea in ideas_of(replace(question, rubric=Rubric())):
        if choice := idea.choice:
            points, extra = (
                round(idea.points, 2),
                {_CHOICE_COLUMN: f"any {choice.needed} of {choice.name}"},
            )
        else:
            # Rounding the running total makes the rounded points add up.
            exact += idea.points
            points, extra = round(round(exact, 2) - given, 2), {}
            given += points
        rows.append(RubricRow(escape(idea.text), idea.text, points=points, extra=extra))
    return Rubric(tuple(rows))


@lru_cache(maxsize=512)
def _model_answers(references: tuple[str, ...], language: Language) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(text for typed in references for text in whole_alternatives(typed, language))
    )


@lru_cache(maxsize=512)
def _criteria_answer(texts: tuple[str, ...], language: Language) -> str:
    return "\n".join(filter(None, (wanted_by(text, language) for text in texts)))


@lru_cache(maxsize=512)
def _model_answer_ideas(
    texts: tuple[str, ...], language: Language, prompt: str, width: float | None
) -> tuple[Idea, ...]:
    """Return the first text's ideas, which share `width` points unless the text notes theirs."""
    parts, *further = [split_model_answer(text, language, prompt) for text in texts] or [[]]
    if len(parts) == 1:
        single = [other[0].text for other in [parts, *further] if len(other) == 1]
        parts = [replace(parts[0], text=joined_by_or(single[:_MOST_WORDINGS], language))]
    ideas = _ideas_from(parts, language)
    if width is None or not ideas or parts[0].points is not None:
        return ideas
    share = width / total_points(ideas, [1.0] * len(ideas))
    return tuple(_idea(idea.text, share, idea.choice, language) for idea in ideas)


def _ideas_from(parts: Sequence[Part], language: Language) -> tuple[Idea, ...]:
    """Return an idea for each part. One that is repeated has the points noted at each place."""
    ideas: dict[str, Idea] = {}
    for part in parts:
        text = part.text[: MAX_LENGTH // 2].strip()
        before = ideas[text].points if text in ideas else 0.0
        points = 1.0 if part.points is None else before + part.points
        ideas[text] = _idea(text, points, part.choice, language)
    return tuple(ideas.values())


def _idea(text: str, points: float, choice: Choice | None, language: Language) -> Idea:
    listed = wordings_of(text, language)[:_MOST_WORDINGS]
    return Idea(text, text, tuple(Wording(wording, points) for wording in listed), choice)


@lru_cache(maxsize=512)
def _rubric_ideas(rubric: Rubric, language: Language) -> tuple[Idea, ...]:
    steps: dict[tuple[str, str], list[Wording]] = defaultdict(list)
    for row in rubric.rows:
        steps[row.item_name, row.step] += [
            Wording(text, row.points, row) for text in _row_wordings(row, language)
        ]
    ideas = []
    for (item, _), listed in steps.items():
        best, *others = sorted(listed, key=lambda wording: -wording.points)[:_MOST_WORDINGS]
        assert best.row
        stated = _CHOICE.fullmatch(best.row.extra.get(_CHOICE_COLUMN, ""))
        choice = Choice(stated[2], int(stated[1])) if stated else None
        text = item if _is_in_plain_words(best.row) else best.text
        ideas.append(Idea(item, text, (best, *others), choice))
    return tuple(ideas)


def _is_in_plain_words(row: RubricRow) -> bool:
    """Return whether the row is an idea as a model answer words it, with no keyphrase syntax."""
    return row.keyphrase == escape(row.item)


def _row_wordings(row: RubricRow, language: Language) -> list[str]:
    if _is_in_plain_words(row):
        return wordings_of(row.item, language)
    # Each alternative is written with all of its optional parts, and no added parentheses.
    by_length = sorted(
        wordings(row.keyphrase), key=lambda w: (-sum(map(w.text.count, "(（")), len(w.text))
    )
    fullest = {wording.required: wording.text for wording in by_length}
    in_order = dict.fromkeys(wording.required for wording in wordings(row.keyphrase))
    return [fullest[required] for required in in_order]
