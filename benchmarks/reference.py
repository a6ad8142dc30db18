"""Measure the reference grader on questions that it was not fitted on.

    python benchmarks/reference.py sprag-classes khan              # or other sets, by name
    python benchmarks/reference.py khan --criteria-only    # with the model answers taken away

Each question gets 0, 5 or 10 random marks, and the figures are of its other answers, with scores
as shares of the scale. They are means over several draws of the marks.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from reference_sets import CACHE, SETS, load_answers
from sklearn.metrics import f1_score

from sag_core.graders import ModelFolders
from sag_core.graders.reference import QuestionModel, read_answers
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.progress import SILENT
from sag_core.records import Answer, Prediction, Question
from sag_core.settings import TrainSettings
from sag_core.training.trainer import TrainingData
from trainers.quick import TRAINER as QUICK

MARKS = (0, 5, 10)


@dataclass(frozen=True)
class Class:
    """One question's answers, and the reference grader's model of them."""

    question: Question
    answers: Sequence[Answer]
    model: QuestionModel


Marks = dict[int, float]
Grading = Callable[[Sequence[Class], Sequence[Marks]], list[Sequence[float]]]


def by_reference(classes: Sequence[Class], marks: Sequence[Marks]) -> list[Sequence[float]]:
    alone = [group.model.posterior(given) for group, given in zip(classes, marks, strict=True)]
    shown = [posterior.leniency for posterior in alone]
    return [
        group.model.posterior(marks[i], [*shown[:i], *shown[i + 1 :]]).scores.tolist()
        for i, group in enumerate(classes)
    ]


def by_quick(classes: Sequence[Class], marks: Sequence[Marks]) -> list[Sequence[float]]:
    """`quick`'s scores. Where all marks are alike it cannot train, and that mark stands in."""
    scores: list[Sequence[float]] = []
    for group, given in zip(classes, marks, strict=True):
        if len(set(given.values())) < 2:
            scores.append([max(given.values(), default=0.0)] * len(group.answers))
            continue
        training_data = TrainingData(
            {group.question.question_id: group.question}, [group.answers[i] for i in given], ()
        )
        with TemporaryDirectory() as folder:
            folders = ModelFolders(Path(folder), Path(folder) / "common")
            QUICK.fit(TrainSettings("quick"), training_data, folders, SILENT)
            predictions = QUICK.load(folders).predict(group.question, group.answers)
        scores.append([found.score for found in predictions if isinstance(found, Prediction)])
    return scores


def measure(classes: Sequence[Class], grade: Grading, count: int, draws: int) -> str:
    """Return the classes' mean QWK, the pooled one, and the macro-F1 of telling full marks."""
    figures = []
    for draw in range(draws if count else 1):
        rng = np.random.default_rng(draw)
        marks = [
            {
                i: group.answers[i].score or 0.0
                for i in rng.permutation(len(group.answers))[:count].tolist()
            }
            for group in classes
        ]
        by_class = [
            np.delete([[a.score for a in group.answers], scores], list(marked), axis=1)
            / group.model.scale.width
            for group, marked, scores in zip(classes, marks, grade(classes, marks), strict=True)
        ]
        # QWK needs a few answers, and scores that differ.
        each = [qwk_along_rows(*c) for c in by_class if c.shape[1] > 2 and np.ptp(c[0])]
        true, given = np.concatenate(by_class, axis=1)
        f1 = f1_score(true == 1, given == 1, average="macro")
        figures.append((np.mean(each), qwk_along_rows(true, given), f1))
    return "QWK {:.3f}, pooled {:.3f}, F1 {:.3f}".format(*np.mean(figures, axis=0))


def report(name: str, classes: Sequence[Class], graders: dict[str, Grading], draws: int) -> None:
    print(f"{name}: {len(classes)} questions, {sum(len(c.answers) for c in classes):,} answers")
    for title, grade in graders.items():
        figures = (f"{count} marks: {measure(classes, grade, count, draws)}" for count in MARKS)
        print(f"  {title:<16}", " | ".join(figures), flush=True)
    if "label" in classes[0].answers[0].extra:
        found = Counter(
            (proposed.findings[0].status, answer.extra["label"])
            for group in classes
            for answer, proposed in zip(
                group.answers, group.model.posterior({}).predictions(), strict=True
            )
            if len(proposed.findings) == 1
        )
        print("  finding and label, where there is one idea:", dict(sorted(found.items())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help=", ".join(SETS))
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--criteria-only", action="store_true")
    parser.add_argument("--quick", action="store_true", help="measure `quick` too")
    arguments = parser.parse_args()
    graders: dict[str, Grading] = {"reference": by_reference}
    if arguments.quick:
        graders["quick"] = by_quick
    for name in arguments.sets:
        classes = []
        for stated, answers in load_answers(name):
            question = stated.with_references([]) if arguments.criteria_only else stated
            readings = read_answers(question, [answer.text for answer in answers], CACHE)
            classes.append(Class(question, answers, QuestionModel(question, readings)))
        report(name, classes, graders, arguments.draws)


if __name__ == "__main__":
    main()
