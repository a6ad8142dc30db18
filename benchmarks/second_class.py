"""Simulate two classes of 30 on one question, and count the marks that the second one takes.

python benchmarks/second_class.py beetle-unseen-questions sprag

The teacher marks the first answer of the queue, with its true score, until the page advises
accepting. Each class is marked once as the first, and once as the second, with the other's marks.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from reference_sets import CACHE, load_answers

from sag_core.classroom import ordering
from sag_core.classroom.checking import Checking, checks_before_forecast, is_off
from sag_core.classroom.live_grader import LiveGrader
from sag_core.common.sampling import seeded
from sag_core.graders.reference import Reading, read_answers
from sag_core.records import Answer, Question

STUDENTS = 30


@dataclass(frozen=True)
class Marking:
    """One class's marking, carried on to the last answer."""

    off: list[int]
    """How many proposals were off after no mark, after one, and so on."""
    marks: int
    """After how many marks the page advised accepting."""
    at_most: int
    marked: list[Answer]
    """The answers that had a mark by then."""
    contradicts_earlier: bool


def mark_class(
    question: Question,
    students: Sequence[Answer],
    readings: Mapping[str, Reading],
    earlier: Sequence[Answer] = (),
) -> Marking:
    assert question.scale
    grader = LiveGrader(question, [answer.text for answer in students], readings, [earlier])
    truth = {answer.key: answer.score or 0.0 for answer in students}
    answers, off = [replace(answer, score=None) for answer in students], list[int]()
    advised = None
    while True:
        review = grader.review(answers)
        queue = ordering.queue(review)
        proposed = ((review.proposal(a).proposed, truth[a.key]) for a in review.ungraded)
        off.append(sum(p is not None and is_off(p, given, question.scale) for p, given in proposed))
        if not advised and not checks_before_forecast(queue):
            forecast = Checking(review, queue).advised()
            if not forecast.checks:
                marked = [answer for answer in answers if answer.is_reviewed]
                advised = len(off) - 1, forecast.at_most, marked, review.contradicts_earlier
        if advised and not (queue and off[-1]):
            return Marking(off + [0] * (STUDENTS + 1 - len(off)), *advised)
        answers = [
            replace(a, score=truth[a.key], is_reviewed=True) if a in queue[0].group.answers else a
            for a in answers
        ]


def by_a_stricter_teacher(question: Question, answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers with half of their scores, which takes one of two levels to the lower."""
    assert question.scale
    return [replace(a, score=question.scale.nearest((a.score or 0.0) / 2)) for a in answers]


def report(name: str, most_questions: int, draws: int) -> None:
    usable = [pair for pair in load_answers(name) if len(pair[1]) >= 2 * STUDENTS]
    chosen = seeded("questions").sample(usable, min(most_questions, len(usable)))
    runs: dict[str, list[Marking]] = defaultdict(list)
    for question, answers in chosen:
        pool = seeded("pool", question.question_id).sample(answers, 2 * STUDENTS)
        texts = [answer.text for answer in pool]
        readings = dict(zip(texts, read_answers(question, texts, CACHE), strict=True))
        for draw in range(draws):
            seeded("classes", question.question_id, draw).shuffle(pool)
            classes = pool[:STUDENTS], pool[STUDENTS:]
            afresh = [mark_class(question, students, readings) for students in classes]
            runs["first"] += afresh
            for first, students in zip(afresh, reversed(classes), strict=True):
                runs["second"].append(mark_class(question, students, readings, first.marked))
            stricter = by_a_stricter_teacher(question, classes[1])
            runs["stricter teacher"].append(
                mark_class(question, stricter, readings, afresh[0].marked)
            )
    print(f"{name}: {len(chosen)} questions, {len(runs['first'])} pairs of classes")
    print(f"  {'':18} marks   off  at most holds  earlier left out  off after 0, 3, 6, 9 marks")
    for label, found in runs.items():
        figures = [
            (m.marks, m.off[m.marks], m.off[m.marks] <= m.at_most, m.contradicts_earlier)
            for m in found
        ]
        marks, off, holds, left_out = np.mean(figures, axis=0)
        early = np.mean([m.off[:10:3] for m in found], axis=0).round(1)
        print(f"  {label:18} {marks:5.1f} {off:5.2f} {holds:14.0%} {left_out:17.0%}  {early}")
    first_marks, first_off = np.mean([(m.marks, m.off[m.marks]) for m in runs["first"]], axis=0)
    marks = marks_for(first_off, runs["second"])
    print(f"  for the first's errors: {marks:.1f} marks, {marks / first_marks:.0%} of the first's")


def marks_for(errors: float, markings: Sequence[Marking]) -> float:
    """Return the mean number of marks that leaves so many errors on average.

    Every class stops the same number of marks before or after its advice, never by its own errors.
    """
    shifts = np.arange(-STUDENTS, STUDENTS + 1)
    stops = np.array([np.clip(m.marks + shifts, 0, STUDENTS) for m in markings])
    off = np.mean([np.array(m.off)[at] for m, at in zip(markings, stops, strict=True)], axis=0)
    return float(np.interp(-errors, -np.minimum.accumulate(off), stops.mean(axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--questions", type=int, default=10)
    parser.add_argument("--draws", type=int, default=6)
    arguments = parser.parse_args()
    for set_name in arguments.sets:
        report(set_name, arguments.questions, arguments.draws)
