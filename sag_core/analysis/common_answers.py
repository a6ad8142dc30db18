"""Several graders' scores side by side, on the test answers that all of their runs had."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.analysis.held_out import training_questions
from sag_core.common.grouping import grouped
from sag_core.errors import SagError
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, AnswerKey
from sag_core.store.handle import not_found
from sag_core.store.results.runs import Graded, Run, load_tested
from sag_core.training.attaching import REPEAT


@dataclass(frozen=True)
class GraderScores:
    """One grader's scores for the common answers. It has a run for each repeat."""

    name: str
    runs: Sequence[Run]
    scores: Floats
    """As [repeat, answer], with NaN for no score."""

    @property
    def is_scored(self) -> Floats:
        """For each answer, 1 if any repeat gave it a score and else NaN."""
        return np.where(np.isfinite(self.scores).any(axis=0), 1.0, np.nan)


@dataclass(frozen=True)
class CommonAnswers:
    """The graded answers that several runs were all tested on, and what each grader gave them."""

    answers: Sequence[Answer]
    graders: Sequence[GraderScores]
    not_shared: int
    """How many other answers only some of the runs were tested on."""
    disputed: int
    """How many other answers the runs have different true scores for."""
    training_questions: Sequence[str]
    """The questions that are left out, since they are only training data for some run."""
    left_out: Sequence[str]
    """The graders that are left out, since they share no answer with the others."""

    @property
    def runs(self) -> list[Run]:
        return [run for grader in self.graders for run in grader.runs]

    @property
    def true_scores(self) -> Floats:
        return np.array([answer.score for answer in self.answers], dtype=float)


def grader_name(run: Run) -> str:
    """Return the name that a run shares with its repeats: its own, without the repeat's number."""
    repeat = run.record.settings.own_options.get(REPEAT)
    return run.name.removesuffix(f" #{repeat}") if repeat else run.name


def by_grader(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """Return each grader's runs, by its name. The oldest come first."""
    return dict(grouped(sorted(runs, key=lambda run: run.id), grader_name))


def runs_named(names: Collection[str], runs: Sequence[Run]) -> list[Run]:
    """Return the runs of these names. A grader's name stands for all of its repeats."""
    graders = by_grader(runs)
    known = graders | {run.name: [run] for run in reversed(runs)}
    if unknown := [name for name in names if name.strip() not in known]:
        raise not_found("run", unknown[0], list(graders))
    return [run for name in names for run in known[name.strip()]]


def load_common_answers(runs: Sequence[Run], *, may_leave_out: bool = False) -> CommonAnswers:
    """Return the runs' scores for the answers that all were tested on, with one true score.

    An answer that a grader gave no score stays, so that one grader's failures cost no other its
    answers. Graders that share no answer raise SagError, or with `may_leave_out` give way to those
    with more answers.
    """
    if stranger := next((run for run in runs if run.dataset.id != runs[0].dataset.id), None):
        raise SagError(f"“{runs[0].name}” and “{stranger.name}” are runs on different data sets.")
    answers: dict[AnswerKey, Answer] = {}
    given: dict[Run, dict[AnswerKey, float]] = {}
    disputed, training = set[AnswerKey](), set[str]()
    for run in runs:
        tried = [one for one in load_tested(run) if one.answer.score is not None]
        training |= (for_training := training_questions(run, tried))
        scores = given[run] = {}
        for one in (one for one in tried if one.answer.question_id not in for_training):
            key = one.answer.key
            scores[key] = one.prediction.score if isinstance(one, Graded) else np.nan
            if answers.setdefault(key, one.answer).score != one.answer.score:
                disputed.add(key)

    if not answers:
        raise SagError("The test answers had no true scores when the runs were made.")
    graders = by_grader(given)
    tested = {name: {key for run in own for key in given[run]} for name, own in graders.items()}
    shared, left_out = _shared_by_most(tested)
    if left_out and not may_leave_out:
        other = next(name for name in graders if name not in left_out)
        raise SagError(f"“{other}” and “{left_out[0]}” have no graded test answer in common.")
    if not (keys := [key for key in answers if key in shared and key not in disputed]):
        why = " Their true scores differ between the runs; use today's scores." if shared else ""
        raise SagError(f"The runs have no graded test answer in common.{why}")
    kept = {name: own for name, own in graders.items() if name not in left_out}
    return CommonAnswers(
        [answers[key] for key in keys],
        [
            GraderScores(
                name, own, np.array([[given[r].get(k, np.nan) for k in keys] for r in own])
            )
            for name, own in kept.items()
        ],
        len(set().union(*(tested[name] for name in kept)) - shared),
        len(disputed & shared),
        sorted(training),
        left_out,
    )


def _shared_by_most(tested: dict[str, set[AnswerKey]]) -> tuple[set[AnswerKey], list[str]]:
    """Return the answers that the graders share, and the graders that would have left none."""
    largest, *others = sorted(tested, key=lambda name: -len(tested[name]))
    shared, left_out = tested[largest], []
    for name in others:
        if shared.isdisjoint(tested[name]):
            left_out.append(name)
        else:
            shared = shared & tested[name]
    return shared, left_out
