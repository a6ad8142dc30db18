"""Simulate teachers whose proposals start from an LLM's scores, with the true scores as marks.

python benchmarks/second_opinion.py khan asap-llm

A class is 30 answers to each of up to 5 questions, which the teacher takes one after the other.
Screening, proposals, order and forecasts are those of `sag_core.classroom`.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from idea_sets import questions_of
from reference_sets import CACHE

from sag_core.classroom import ordering
from sag_core.classroom.checking import Checking, checks_before_forecast, is_off
from sag_core.classroom.live_grader import LiveGrader
from sag_core.classroom.opinions.correcting import TwoGraders, corrected
from sag_core.classroom.proposals import as_pending, screened, screening_only, with_exact_matches
from sag_core.classroom.review import Review
from sag_core.common.sampling import seeded
from sag_core.graders.reference import Reading, read_answers, why_ungradable
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.records import Answer, AnswerKey, NoScore, Prediction, Question

STUDENTS, QUESTIONS, MARKS = 30, 5, 10
_ANSWERS_FOLDER = {"asap-llm": "asap-sas"}

Scores = Mapping[AnswerKey, float]
Read = tuple[Question, list[Answer], dict[str, Reading]]
"""A question, its answers with their true scores, and the readings by text."""


def load_verdicts(name: str) -> dict[str, Scores]:
    """Return the scores that each of a set's LLMs gave."""
    file = Path(os.environ["SAG_DATA"]) / name / "predictions.csv"
    verdicts: dict[str, dict[AnswerKey, float]] = defaultdict(dict)
    for row in pd.read_csv(file, dtype=str).dropna(subset="predicted").to_dict("records"):
        key = row["question_id"], row["answer_id"]
        verdicts[row.get("grader", "GPT-3.5")][key] = float(row["predicted"])
    return dict(verdicts)


def load_questions(name: str, judged: Scores) -> list[Read]:
    """Return a set's questions with the answers that were judged."""
    questions = []
    for question, answers in questions_of(_ANSWERS_FOLDER.get(name, name)).values():
        if answers := [answer for answer in answers if answer.key in judged]:
            texts = [] if why_ungradable(question) else [answer.text for answer in answers]
            readings = read_answers(question, texts, CACHE) if texts else []
            questions.append((question, answers, dict(zip(texts, readings, strict=True))))
    return questions


@dataclass
class Sheet:
    """One question of a class, as it is being marked."""

    question: Question
    truth: Scores
    answers: list[Answer]
    reference: LiveGrader | None

    def mark(self, answers: Sequence[Answer]) -> None:
        self.answers = [
            replace(a, score=self.truth[a.key], is_reviewed=True) if a in answers else a
            for a in self.answers
        ]

    def graders(self, verdicts: Scores, others: Sequence["Sheet"] = ()) -> TwoGraders:
        """Return what the LLM and the reference grader make of the answers, given the marks."""
        said = {
            key: Prediction(verdicts[key], verdicts[key]) for key in self.truth.keys() & verdicts
        }
        opinions = {
            key: screened(said.get(key) or NoScore("It gave none."), proposal.reason)
            for key, proposal in screening_only(self.question, self.answers).items()
        }
        pending = as_pending(opinions, self.question, by_cues=False)
        by_run = Review(self.question, self.answers, pending, basis="run")
        leniencies = [o.reference.leniency(o.answers) for o in others if o.reference]
        read = self.reference.review(self.answers, leniencies).proposals if self.reference else {}
        return TwoGraders(by_run, {key: p.prediction for key, p in read.items() if p.prediction})


class Teacher:
    """Marks a class's questions, with proposals that start from one LLM."""

    def __init__(self, sheets: Sequence[Sheet], verdicts: Scores) -> None:
        self.sheets, self.verdicts = [replace(sheet) for sheet in sheets], verdicts

    def reviews(self, sheet: Sheet) -> Iterator[tuple[Review, TwoGraders]]:
        """Yield the sheet's review as it stands, while the other sheets stay as they are."""
        others = [other for other in self.sheets if other is not sheet]
        others = [other for other in others if any(a.is_reviewed for a in other.answers)]
        elsewhere = [other.graders(self.verdicts) for other in others]
        while True:
            here = sheet.graders(self.verdicts, others)
            review = corrected(here, elsewhere)
            exact = with_exact_matches(
                review.proposals, sheet.question, sheet.answers, trusts_code=True
            )
            yield replace(review, proposals=exact), here

    def mark_at_random(self) -> None:
        for sheet in self.sheets:
            sheet.mark(sheet.answers[:MARKS])  # they were drawn in a random order

    def mark_in_the_pages_order(self) -> None:
        for sheet in self.sheets:
            for _, (review, _) in zip(range(MARKS), self.reviews(sheet), strict=False):
                sheet.mark([ordering.queue(review)[0].group.first])

    def unmarked_scores(self) -> Iterator[list[float]]:
        """Yield each unmarked answer's true score, the LLM's, the reference's and the proposal.

        They are shares of the scale. With no model answer, the marks' median is the reference's.
        """
        for sheet in self.sheets:
            review, here = next(self.reviews(sheet))
            median = np.median([a.score for a in sheet.answers if a.score is not None])
            for answer in (a for a in review.ungraded if a.key in self.verdicts):
                second, proposed = here.by_reference.get(answer.key), review.proposal(answer)
                assert proposed.prediction
                scores = [sheet.truth[answer.key], self.verdicts[answer.key]]
                scores += [second.score if second else float(median), proposed.prediction.score]
                yield [(score - here.scale.lowest) / here.scale.width for score in scores]

    def follow_advice(self) -> Iterator[dict[str, float]]:
        """Mark each question until the page says that enough is checked. Yields how it ended."""
        for sheet in self.sheets:
            for review, here in self.reviews(sheet):
                queue, at_most = ordering.queue(review), 0
                if queue and not checks_before_forecast(queue):
                    advised = Checking(review, queue).advised()
                    at_most = advised.at_most
                    queue = queue[: advised.checks]
                if queue:
                    sheet.mark(queue[0].group.answers)
                    continue
                scores = ((review.shown_score(a), sheet.truth[a.key]) for a in review.ungraded)
                off = sum(is_off(shown or 0.0, true, here.scale) for shown, true in scores)
                marked = 1 - len(review.ungraded) / len(sheet.answers)
                yield {"marked": marked, "off": off, "at most": at_most, "holds": off <= at_most}
                break


def draw_classes(questions: Sequence[Read], rounds: int) -> Iterator[list[Sheet]]:
    """Yield classes, among which each round shares out all the questions."""
    for number in range(rounds):
        draw, sheets = seeded("class", number), []
        for question, answers, readings in draw.sample(questions, len(questions)):
            taken = draw.sample(answers, STUDENTS)
            grader = LiveGrader(question, [a.text for a in taken], readings) if readings else None
            truth = {answer.key: answer.score or 0.0 for answer in taken}
            sheets.append(Sheet(question, truth, [replace(a, score=None) for a in taken], grader))
        yield from (sheets[at : at + QUESTIONS] for at in range(0, len(sheets), QUESTIONS))


def measure(classes: Sequence[Sequence[Sheet]], verdicts: Scores) -> dict[str, float]:
    """Return one LLM's figures: pooled QWK after ten marks, and the means on following advice."""
    figures = {}
    orders = {"random": Teacher.mark_at_random, "page": Teacher.mark_in_the_pages_order}
    for order, mark in orders.items():
        rows: list[list[float]] = []
        for sheets in classes:
            mark(teacher := Teacher(sheets, verdicts))
            rows += teacher.unmarked_scores()
        truth, *graders = np.array(rows).T
        for grader, scores in zip(("LLM", "reference", "both"), graders, strict=True):
            figures[f"{order}: {grader}"] = float(qwk_along_rows(truth, scores))
    ends = [end for sheets in classes for end in Teacher(sheets, verdicts).follow_advice()]
    return figures | {name: float(np.mean([end[name] for end in ends])) for name in ends[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["khan", "asap-llm"])
    parser.add_argument("--sheets", type=int, default=60, help="classes times their questions")
    parser.add_argument("--llm", action="append", help="only this one; can be repeated")
    arguments = parser.parse_args()
    for set_name in arguments.sets:
        by_llm = load_verdicts(set_name)
        read = load_questions(set_name, max(by_llm.values(), key=len))
        drawn = list(draw_classes(read, max(1, arguments.sheets // len(read))))
        for llm in [llm for llm in by_llm if llm in (arguments.llm or by_llm)]:
            cells = (f"{name} {x:.3f}" for name, x in measure(drawn, by_llm[llm]).items())
            print(f"{set_name}, {llm}: {', '.join(cells)}", flush=True)
