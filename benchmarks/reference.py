"""Measure the reference grader on questions that it was not fitted on, beside `quick`.

    python benchmarks/reference.py scientsbank-unseen-questions   # or other sets, by name
    python benchmarks/reference.py --cross-validate               # the training sets, by question

Each question gets 0, 5 or 10 random marks, and the figures are pooled over its other answers, with
scores as shares of the scale. They are means over several draws of the marks.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fit_reference import FOLDS, Example, fit_prior, fit_weights, training_examples
from reference_sets import SETS, TRAINING, load_set
from sklearn.metrics import f1_score

from sag_core.graders import ModelFolders
from sag_core.graders.reference import QuestionModel
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.progress import SILENT
from sag_core.records import Answer, Prediction, Question, Scale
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


def by_reference(
    classes: Sequence[Class], marks: Sequence[Marks], *, shares_leniency: bool = True
) -> list[Sequence[float]]:
    alone = [group.model.posterior(given) for group, given in zip(classes, marks, strict=True)]
    if not shares_leniency:
        return [posterior.scores.tolist() for posterior in alone]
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
    """QWK, and the macro-F1 of telling full marks from the rest."""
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
        true, given = np.transpose(
            [
                np.array([answer.score, scores[i]]) / group.model.scale.width
                for group, marked, scores in zip(classes, marks, grade(classes, marks), strict=True)
                for i, answer in enumerate(group.answers)
                if i not in marked
            ]
        )
        figures.append(
            (qwk_along_rows(true, given), f1_score(true == 1, given == 1, average="macro"))
        )
    return "QWK {:.3f}, F1 {:.3f}".format(*np.mean(figures, axis=0))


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


def cross_validate(draws: int) -> None:
    """The probes and the weights are fitted without the question's fold; the variances on all."""
    prior, examples = fit_prior(training_examples())
    classes: dict[str, list[Class]] = {name: [] for name in TRAINING}
    for fold in range(FOLDS):
        weights = fit_weights([example for example in examples if example.fold != fold], ())
        without = replace(prior, probed=replace(weights, variances=prior.probed.variances))
        for example in (_two_way(example) for example in examples if example.fold == fold):
            model = QuestionModel(example.question, example.readings, without)
            classes[example.source].append(Class(example.question, example.answers, model))
    graders: dict[str, Grading] = {
        "reference": by_reference,
        "each alone": partial(by_reference, shares_leniency=False),
    }
    for name, own_classes in classes.items():
        report(name, own_classes, graders, draws)


def _two_way(example: Example) -> Example:
    if example.is_fine:
        return example
    answers = [replace(answer, score=float(answer.score == 2)) for answer in example.answers]
    question = replace(example.question, scale=Scale((0.0, 1.0)))
    return replace(example, question=question, answers=answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=", ".join(SETS))
    parser.add_argument("--cross-validate", action="store_true")
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.cross_validate:
        cross_validate(arguments.draws)
    for name in arguments.sets:
        classes = [Class(q, answers, QuestionModel(q, read)) for q, answers, read in load_set(name)]
        report(name, classes, {"reference": by_reference, "quick": by_quick}, arguments.draws)


if __name__ == "__main__":
    main()
