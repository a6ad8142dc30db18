"""A rubric that a teacher edits as a list of ideas with points."""

from collections.abc import Sequence
from dataclasses import replace

from sag_core.errors import SagError
from sag_core.graders.reference import ideas_rubric
from sag_core.records import Question, Rubric, RubricRow
from sag_core.rubric.syntax import escape


def is_made_of_ideas(rubric: Rubric) -> bool:
    """Whether each row is one idea in plain words, so that a list of ideas loses nothing of it."""
    return all(
        row.keyphrase == escape(row.item) and not (row.step or row.exclude) for row in rubric.rows
    )


def follow_model_answer(before: Question, edited: Question) -> Rubric:
    """Return the ideas of `edited`, with those that were cut from `before` cut from its new text.

    Ideas in the teacher's own words stay, and so do the points of those that are unchanged.
    """
    old, new = ideas_rubric(before), ideas_rubric(edited)
    gone, rubric = set(old.items) - set(new.items), edited.rubric
    if old.items == new.items or set(old.items).isdisjoint(rubric.items):
        return rubric
    if rubric == old:
        return new
    kept = [row for row in rubric.rows if row.item not in gone]
    added = [row for row in new.rows if row.item not in (*old.items, *rubric.items)]
    if freed := sum(row.points for row in rubric.rows if row.item in gone):
        added = [replace(row, points=round(freed / len(added), 2)) for row in added]
    place = {item: n for n, item in enumerate(new.items)}
    return Rubric(tuple(sorted([*kept, *added], key=lambda row: place.get(row.item, len(place)))))


def rubric_of_ideas(ideas: Sequence[tuple[str, float]], before: Rubric) -> Rubric:
    """The rubric of these ideas and their points. Rows of `before` keep their other columns."""
    known = {row.item: row for row in before.rows}
    rows: dict[str, RubricRow] = {}
    for typed, points in ideas:
        if (idea := " ".join(typed.split())) in rows:
            raise SagError(f"Nothing was saved: the idea “{idea}” is listed twice.")
        if idea:
            rows[idea] = replace(known.get(idea, RubricRow(escape(idea), idea)), points=points)
    return Rubric(tuple(rows.values()))
