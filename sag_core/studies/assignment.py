"""Who grades which answer: seeded, and balanced."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice

from sag_core.common.sampling import seeded
from sag_core.errors import SagError
from sag_core.studies.protocol import Design, Group, Item, Seat


def assign(design: Design, items: Sequence[Item]) -> tuple[Seat, ...]:
    """Return a seat for each participant, with the answers that they grade.

    In Study 2, each share of answers goes to one participant of each group.
    """
    copies = 2 if design.kind == "highlights" else 1
    draw = seeded("assignment", design.seed)
    shares = _distribute(items, _workloads(design, len(items), copies), draw)
    levels = {item.answer.score for item in items}
    if any({items[index].answer.score for index in share} != levels for share in shares):
        cells = len(items) // design.answers_a_level
        raise SagError(
            f"With {min(map(len, shares))} answers each, a participant would not see every score "
            f"level. Give each {cells} or more: use fewer participants, or more graders an answer."
        )
    groups: Sequence[Group | None] = ("control", "highlighted") if copies == 2 else (None,)
    seats = [Seat(tuple(share), group) for share in shares for group in groups]
    draw.shuffle(seats)
    return tuple(seats)


def _workloads(design: Design, answers: int, copies: int) -> list[int]:
    """Return how many answers each participant of one group gets."""
    people, graders, each = design.participants, design.graders_an_answer, design.answers_each
    if (graders is None) == (each is None):
        raise SagError(
            "Give either the graders for each answer or the answers for each participant."
        )
    if min(people, graders or each or 0) < 1:
        raise SagError("A study needs at least one participant, and one grader for each answer.")
    if people % copies or (graders or 0) % copies:
        raise SagError(
            "Both groups must be the same size and see each answer equally often. Make the "
            f"number of {'participants' if people % copies else 'graders for each answer'} even."
        )
    if graders and graders > people:
        raise SagError(f"{graders} graders for each answer need at least {graders} participants.")
    if each and each > answers:
        raise SagError(
            f"The study has {answers} answers, so nobody can grade {each}. Sample more, "
            "or ask for fewer."
        )
    seats = people // copies
    total = seats * each if each else answers * (graders or 0) // copies
    if total < answers:
        raise SagError(
            f"Only {total} of the {answers} answers would be graded. Give each participant "
            f"{math.ceil(answers / seats)} or more, or add participants."
        )
    return [total // seats + (seat < total % seats) for seat in range(seats)]


def _distribute(
    items: Sequence[Item], loads: Sequence[int], draw: random.Random
) -> list[list[int]]:
    """Return the positions in `items` that each participant gets.

    It goes round the (question, level) cells, and takes each cell's least used answers. Cells are
    equally large and used equally often, give or take one, so the answers are too.
    """
    cells: dict[tuple[str, float | None], list[int]] = {}
    for index, item in enumerate(items):
        cells.setdefault((item.answer.question_id, item.answer.score), []).append(index)
    questions = list(dict.fromkeys(question_id for question_id, _ in cells))
    rounds, used = cycle(cells), Counter[int]()
    shares = []
    for load in loads:
        share = []
        for cell, count in Counter(islice(rounds, load)).items():
            share += sorted(cells[cell], key=lambda index: (used[index], draw.random()))[:count]
        used.update(share)
        draw.shuffle(share)
        shares.append(
            sorted(share, key=lambda index: questions.index(items[index].answer.question_id))
        )
    return shares
