"""Which of a run's predictions its figures are computed on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.store.results.runs import Graded, Run, Unscored, load_tested, training_keys


@dataclass(frozen=True)
class HeldOut:
    """The held-out answers to some of a run's questions that a figure is about."""

    graded: list[Graded]
    unscored: list[Unscored]
    """Those that the figure lacks, as the grader gave them no score."""
    left_out: list[str]
    """The questions whose answers are in neither list, since they are only training data."""

    @classmethod
    def among(cls, run: Run, tested: Sequence[Graded | Unscored]) -> "HeldOut":
        """Divide the answers that the run was tried on, and drop those of training questions."""
        training = training_questions(run, tested)
        kept = [one for one in tested if one.answer.question_id not in training]
        return cls(
            [one for one in kept if isinstance(one, Graded)],
            [one for one in kept if isinstance(one, Unscored)],
            [name for name in run.record.questions if name in training],
        )


def training_questions(run: Run, tested: Sequence[Graded | Unscored]) -> set[str]:
    """Return the questions among `tested` that are only training data for the others' test split.

    A question that was given no `test` rows is cross-validated or gets a drawn split, so it has
    predictions too. They must not join a test split that the data states if the question's
    answers are marked `train` or `dev`, or if a shared model learned from them.
    """
    answers, record = [one.answer for one in tested], run.record
    present = {answer.question_id for answer in answers}
    divided_by_us = {
        name
        for name in present
        if name in record.cross_validated or record.questions[name].split_is_drawn
    }
    if not {a.question_id for a in answers if a.split == "test"} - divided_by_us:
        return set()
    marked = present - {a.question_id for a in answers if a.split not in ("train", "dev")}
    return marked | divided_by_us if record.settings.shared else marked


def untested_questions(run: Run, tested: Collection[str]) -> set[str]:
    """Return the questions that a shared model learnt from, but that are not among `tested`."""
    others = run.record.questions.keys() - set(tested)
    if not (run.record.settings.shared and tested and others):
        return set()
    return others.intersection(name for name, _ in training_keys(run))


def load_training_questions(run: Run) -> set[str]:
    """Return the `training_questions` of the whole run."""
    return training_questions(run, load_tested(run))


def load_held_out(run: Run, question_ids: Collection[str] = ()) -> HeldOut:
    """Return the answers behind a figure on scores: those with a true score, by default all."""
    tested = load_tested(run, question_ids or None)
    return HeldOut.among(run, [one for one in tested if one.answer.score is not None])


def scored_test_answers(run: Run, question_ids: Collection[str] = ()) -> list[Graded]:
    """Return the answers that a figure over these questions, by default all, is computed on."""
    return load_held_out(run, question_ids).graded


def explained_held_out(explainer: Explainer, question_ids: Collection[str] = ()) -> HeldOut:
    """Return the answers behind a figure on words, which needs no true score. None with no run."""
    if not explainer.run:
        return HeldOut([], [], [])
    wanted = set(question_ids or explainer.run.record.questions)
    graded = [case.graded for case in explainer.cases(question_ids) if case.graded]
    unscored = [one for one in explainer.unscored if one.answer.question_id in wanted]
    return HeldOut.among(explainer.run, [*graded, *unscored])


def held_out_cases(explainer: Explainer, question_ids: Collection[str] = ()) -> list[Case]:
    """Return `explainer.test_cases` without those of questions that are only training data."""
    cases = explainer.test_cases(question_ids)
    left_out = set(explained_held_out(explainer, question_ids).left_out)
    return [case for case in cases if case.answer.question_id not in left_out]
