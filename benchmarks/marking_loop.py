"""Simulate teachers who mark classes on the Grade page, with the true scores as their marks.

python benchmarks/marking_loop.py scientsbank-unseen-questions saf-unseen-questions

A class is 30 answers to each of 5 questions, drawn from a set. The teacher marks the first answer
of each question's queue in turn. Proposals, order and forecasts are those of `sag_core.classroom`.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np
from reference_sets import load_set

from sag_core.classroom import ordering
from sag_core.classroom.checking import Checking, Forecast, checks_before_forecast, is_off
from sag_core.classroom.live_grader import LiveGrader
from sag_core.common.sampling import seeded
from sag_core.graders.reference import Leniency, Reading
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, AnswerKey, Question, Scale

STUDENTS, QUESTIONS = 30, 5
GOALS = (0.8, 0.9)


@dataclass
class Sheet:
    """One question of a class, and what happened while it was marked."""

    scale: Scale
    grader: LiveGrader
    truth: dict[AnswerKey, float]
    answers: list[Answer]
    promises: list[tuple[Forecast, Forecast] | None] = field(default_factory=list)
    """For each step, the advice and the forecast for accepting now; None with no evidence."""
    off: list[int] = field(default_factory=list)
    """For each step, how many proposals were off."""
    marked: list[int] = field(default_factory=list)

    def step(self, others: Sequence[Leniency], draw: Random | None) -> Floats:
        """Review the question and mark its next answer. Returns its scores before that mark."""
        review, scale = self.grader.review(self.answers, others), self.scale
        queue = ordering.queue(review)
        scores = [
            shown.score if a.score is None and (shown := review.proposal(a).prediction) else a.score
            for a in self.answers
        ]
        self.marked.append(len(self.answers) - len(review.ungraded))
        self.off.append(
            sum(
                is_off(proposed, self.truth[a.key], scale)
                for a in review.ungraded
                if (proposed := review.proposal(a).proposed) is not None
            )
        )
        has_forecast = queue and not draw and not checks_before_forecast(queue)
        checking = Checking(review, queue) if has_forecast else None
        self.promises.append((checking.advised(), checking.now()) if checking else None)
        if queue:
            group = (draw.choice(queue) if draw else queue[0]).group
            self.answers = [
                replace(a, score=self.truth[a.key], is_reviewed=True) if a in group.answers else a
                for a in self.answers
            ]
        return self._shares(scores)

    def true_shares(self) -> Floats:
        return self._shares(list(self.truth.values()))

    def _shares(self, scores: Sequence[float | None]) -> Floats:
        """The scores as shares of the scale, so that questions can be pooled."""
        return np.asarray((np.array(scores, dtype=float) - self.scale.lowest) / self.scale.width)


def draw_class(
    questions: Sequence[tuple[Question, list[Answer], list[Reading]]], number: int
) -> list[Sheet]:
    draw, sheets = seeded("class", number), []
    for question, answers, readings in draw.sample(questions, min(QUESTIONS, len(questions))):
        taken = draw.sample(range(len(answers)), min(STUDENTS, len(answers)))
        texts = [answers[n].text for n in taken]
        grader = LiveGrader(question, texts, {answers[n].text: readings[n] for n in taken})
        truth = {answers[n].key: answers[n].score or 0.0 for n in taken}
        assert question.scale
        sheets.append(
            Sheet(question.scale, grader, truth, [replace(answers[n], score=None) for n in taken])
        )
    return sheets


def mark_class(sheets: Sequence[Sheet], draw: Random | None = None) -> list[float]:
    """Mark every answer. Returns, for each goal, the share that was marked on reaching it."""
    truth = np.concatenate([sheet.true_shares() for sheet in sheets])
    reached: dict[float, float] = {}
    leniencies: dict[int, Leniency] = {}
    while not sheets[0].off or any(sheet.marked[-1] < len(sheet.answers) for sheet in sheets):
        scores = []
        for n, sheet in enumerate(sheets):
            scores.append(
                sheet.step([leniency for m, leniency in leniencies.items() if m != n], draw)
            )
        leniencies = {n: sheet.grader.leniency(sheet.answers) for n, sheet in enumerate(sheets)}
        agreement = qwk_along_rows(truth, np.concatenate(scores))
        for goal in GOALS:
            if agreement >= goal:
                reached.setdefault(goal, sum(sheet.marked[-1] for sheet in sheets) / len(truth))
        if draw and len(reached) == len(GOALS):
            break
    return [reached.get(goal, 1.0) for goal in GOALS]


def promise_figures(sheet: Sheet) -> dict[str, float]:
    """Whether the page's promises held, for a teacher who acts on the first or on a later one."""
    promises = {step: promise for step, promise in enumerate(sheet.promises) if promise}
    steps = list(promises)
    if not steps:
        return {}
    advised, now = promises[steps[0]]
    end = steps[0] + advised.checks
    enough = next((s for s in steps if not promises[s][0].checks), None)
    figures = {
        "first advice holds": sheet.off[end] <= advised.at_most,
        "first advice: marked in all": sheet.marked[end] / len(sheet.answers),
        "first advice: at most": advised.at_most,
        "first advice: likely": advised.expected,
        "first advice: were off": sheet.off[end],
        "accepting at once holds": sheet.off[steps[0]] <= now.at_most,
    }
    if enough is not None:
        figures["“enough checked” holds"] = sheet.off[enough] <= promises[enough][0].at_most
    return figures


def report(name: str, classes: int) -> None:
    questions = [entry for entry in load_set(name) if len(entry[1]) >= STUDENTS]
    figures = defaultdict(list)
    for number in range(classes):
        sheets = draw_class(questions, number)
        fresh = [replace(sheet, promises=[], off=[], marked=[]) for sheet in sheets]
        for order, shares in (
            ("the page's order", mark_class(sheets)),
            ("random order", mark_class(fresh, seeded("order", number))),
        ):
            for goal, share in zip(GOALS, shares, strict=True):
                figures[f"marked for QWK {goal}, {order}"].append(share)
        for sheet in sheets:
            for label, value in promise_figures(sheet).items():
                figures[label].append(value)
    print(f"{name}: {classes} classes from {len(questions)} questions")
    for label, values in figures.items():
        error = np.std(values) / len(values) ** 0.5
        print(f"  {label:42} {np.mean(values):.3f} ± {error:.3f}  (n = {len(values)})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--classes", type=int, default=30)
    arguments = parser.parse_args()
    for set_name in arguments.sets:
        report(set_name, arguments.classes)
