"""The ideas that an answer is checked for: a rubric's items, or the parts of a model answer."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.graders.reference.clauses import POINTS, Range, clauses, word_count
from sag_core.records import Language, Question, Rubric, RubricRow
from sag_core.rubric.syntax import MAX_LENGTH, escape, wordings

MOST_IDEAS = 12
"""A model answer with more clauses has its shortest ones joined."""
_MOST_WORDINGS = 8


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
    wordings: tuple[Wording, ...]
    """The one with the most points is first."""

    @property
    def text(self) -> str:
        return self.wordings[0].text

    @property
    def points(self) -> float:
        """What it earns at best. Below zero, the idea is a mistake that costs points."""
        return self.wordings[0].points


def split_ideas(text: str, language: Language) -> list[str]:
    """A model answer's sentences, list entries and clauses, in its own words.

    Example:
        >>> split_ideas("The can is cold, so the vapour condenses on it.", "en")
        ['The can is cold', 'the vapour condenses on it.']
    """
    return [idea.text for idea in reference_ideas(text, language)]


@lru_cache(maxsize=512)
def reference_ideas(text: str, language: Language) -> tuple[Idea, ...]:
    """A model answer's ideas. Each has the points that the text notes for it, or else one."""
    parts = [text[start:end] for start, end in _idea_ranges(text, language)]
    noted = [sum(float(n.replace(",", ".")) for n in POINTS.findall(part)) for part in parts]
    points: dict[str, float] = defaultdict(float)
    for part, worth in zip(
        parts, noted if _notes_points(text) else [1.0] * len(parts), strict=True
    ):
        if worth and (words := " ".join(POINTS.sub("", part).split())):
            points[words[: MAX_LENGTH // 2]] += worth
    return tuple(Idea(words, (Wording(words, worth),)) for words, worth in points.items())


def ideas_of(question: Question) -> tuple[Idea, ...]:
    """The steps of the question's rubric or, with none, the ideas of its first model answer."""
    if question.rubric:
        return _rubric_ideas(question.rubric)
    first = next(iter(question.references), "")
    ideas = reference_ideas(first, question.language)
    if not question.scale or not ideas or _notes_points(first):
        return ideas
    share = question.scale.width / len(ideas)
    return tuple(replace(idea, wordings=(Wording(idea.text, share),)) for idea in ideas)


def points_for_full_marks(question: Question) -> float:
    """The points that earn the highest score. A rubric may offer more, as in "any two of these"."""
    offered = sum(max(0.0, idea.points) for idea in ideas_of(question))
    if question.points_to_score:
        return min(offered, max(question.points_to_score, key=lambda step: step[1])[0]) or offered
    return min(offered, question.scale.width) if question.scale else offered


def ideas_rubric(question: Question) -> Rubric:
    """The first model answer as a rubric, with an item for each idea.

    The points are those that the text notes, as in "(0.5 points)", or else equal shares of the
    scale to two decimals.
    """
    ideas = ideas_of(replace(question, rubric=Rubric()))
    rows, exact, given = [], 0.0, 0.0
    for idea in ideas:
        # Rounding the running total makes the rounded points add up.
        exact += idea.points
        points = round(round(exact, 2) - given, 2)
        given += points
        rows.append(RubricRow(escape(idea.text), idea.text, points=points))
    return Rubric(tuple(rows))


@lru_cache(maxsize=512)
def _rubric_ideas(rubric: Rubric) -> tuple[Idea, ...]:
    steps: dict[tuple[str, str], list[Wording]] = defaultdict(list)
    for row in rubric.rows:
        # Each alternative is written with all of its optional parts, and no added parentheses.
        by_length = sorted(
            wordings(row.keyphrase), key=lambda w: (-sum(map(w.text.count, "(（")), len(w.text))
        )
        fullest = {wording.required: wording.text for wording in by_length}
        in_order = dict.fromkeys(wording.required for wording in wordings(row.keyphrase))
        steps[row.item_name, row.step] += [Wording(fullest[w], row.points, row) for w in in_order]
    return tuple(
        Idea(item, tuple(sorted(step_rows, key=lambda wording: -wording.points)[:_MOST_WORDINGS]))
        for (item, _), step_rows in steps.items()
    )


def _notes_points(text: str) -> bool:
    """Whether the text says what its parts earn. A single note is taken for the total."""
    return len(POINTS.findall(text)) > 1


def _idea_ranges(text: str, language: Language) -> list[Range]:
    ranges: list[Range] = []
    is_open = False
    for start, end in clauses(text, language):
        only_points = POINTS.fullmatch(text[start:end])
        if ranges and (is_open or only_points):
            start = ranges.pop()[0]
        ranges.append((start, end))
        # A heading, or a lone "Yes.", belongs to what follows. A list entry may be one word.
        part = text[start:end]
        is_open = part.endswith((":", "：")) or (word_count(part) < 2 and part.endswith("."))
    while len(ranges) > MOST_IDEAS:
        first = min(range(len(ranges) - 1), key=lambda i: ranges[i + 1][1] - ranges[i][0])
        ranges[first : first + 2] = [(ranges[first][0], ranges[first + 1][1])]
    return ranges
