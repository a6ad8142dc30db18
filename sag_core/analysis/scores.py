"""How well a run's scores agree with people's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.analysis.held_out import scored_test_answers, training_questions, untested_questions
from sag_core.analysis.raters import NO_SECOND_RATER, Ratings, load_ratings, positions_by_question
from sag_core.common.grouping import grouped
from sag_core.metrics.agreement import confusion, exact_agreement, mean_qwk, qwk_estimate
from sag_core.metrics.estimate import Estimate
from sag_core.store.results.runs import Graded, Run, Unscored, load_tested
from sag_core.training.plan import UNKNOWN_TRAINING
from sag_core.training.trainer import is_attached
from sag_core.wording import plural

FEW_TEST_ANSWERS = 30
_MOST_LEVELS = 20
"""A confusion matrix of a longer scale, such as 0 to 100, shows only the scores that occur."""
Pairs = tuple[list[float], list[float]]
"""The true scores, and those held against them."""


@dataclass(frozen=True)
class QuestionScores:
    """One question's figures: the grader against the true scores, and the raters among them."""

    question_id: str
    qwk: Estimate
    human_qwk: Estimate
    with_raters: Estimate
    """The grader's mean QWK with each single rater."""
    exact: Estimate
    is_training: bool = False
    """It has only training answers. Any figures are on held-out ones, and in no overall figure."""
    unscored: int = 0
    """How many of its test answers the grader gave no score. No figure includes them."""

    def as_json(self) -> dict[str, object]:
        return {
            "question_id": self.question_id,
            "training_only": self.is_training,
            "n": self.qwk.n,
            "unscored": self.unscored,
            **self.qwk.as_json("qwk"),
            **self.human_qwk.as_json("human_qwk"),
            "human_n": self.human_qwk.n,
            **self.with_raters.as_json("qwk_with_raters"),
            **self.exact.as_json("exact"),
        }


@dataclass(frozen=True)
class ScoreReport:
    """A run's agreement with people, by question and overall.

    `mean` and `fisher_mean` average the questions' QWKs, and `pooled` is one QWK over all answers.
    The `human_` figures are the mean over pairs of raters. The `with_raters` figures hold the
    grader against each single rater, so they are the ones to set beside those.
    """

    questions: list[QuestionScores]
    mean: Estimate
    fisher_mean: Estimate
    pooled: Estimate
    human_mean: Estimate
    human_pooled: Estimate
    with_raters_mean: Estimate
    with_raters_pooled: Estimate
    ratings: Ratings
    """Of the answers that the overall figures are computed on."""
    exact: Estimate
    majority_pooled: Estimate
    """Always giving each question's commonest training score. Within a question, its QWK is 0."""
    majority_exact: Estimate
    is_attached: bool = False
    """Whether the grader was made elsewhere, and so may have been trained on these answers."""

    @property
    def unscored(self) -> int:
        """How many test answers the overall figures lack, as the grader gave them no score."""
        return sum(question.unscored for question in self.test_questions)

    @property
    def unscored_note(self) -> str:
        """Sentences on the answers that got no score, and how much they could matter; or ""."""
        if not self.unscored:
            return ""
        total = self.pooled.n + self.unscored
        exact = (self.exact.value or 0) * self.exact.n / total
        return (
            f"The grader gave no score to {self.unscored:,} of {plural(total, 'test answer')}, "
            f"which the figures leave out. With those as wrong, exact agreement is {exact:.3f}."
        )

    @property
    def caveats(self) -> list[str]:
        """Sentences on what may make the grader look better than it is."""
        return list(
            filter(None, [self.unscored_note, UNKNOWN_TRAINING if self.is_attached else ""])
        )

    @property
    def needs_single_raters(self) -> bool:
        """Whether only the grader's QWK with single raters can be set beside the raters' own.

        The true scores may be their median, which is easier to agree with than one person.
        """
        return bool(self.ratings.names) and not self.ratings.is_second_rater

    @property
    def test_questions(self) -> list[QuestionScores]:
        """The questions that the overall figures are computed on."""
        return [question for question in self.questions if not question.is_training]

    @property
    def questions_in_mean(self) -> int:
        return sum(question.qwk.value is not None for question in self.test_questions)

    @property
    def headline_is_pooled(self) -> bool:
        """Whether the pooled QWK is the headline figure, in place of the mean."""
        return has_few_answers(self.pooled.n, len(self.test_questions))

    def as_json(self) -> dict[str, object]:
        return {
            "questions": [question.as_json() for question in self.questions],
            "n": self.pooled.n,
            "unscored": self.unscored,
            "caveats": self.caveats,
            "questions_in_mean": self.questions_in_mean,
            "raters": self.ratings.as_json(),
            **self.mean.as_json("mean_qwk"),
            **self.fisher_mean.as_json("fisher_mean_qwk"),
            **self.pooled.as_json("pooled_qwk"),
            **self.human_mean.as_json("mean_human_qwk"),
            **self.human_pooled.as_json("pooled_human_qwk"),
            **self.with_raters_mean.as_json("mean_qwk_with_raters"),
            **self.with_raters_pooled.as_json("pooled_qwk_with_raters"),
            **self.exact.as_json("exact"),
            **self.majority_pooled.as_json("majority_pooled_qwk"),
            **self.majority_exact.as_json("majority_exact"),
        }


def has_few_answers(answers: int, questions: int) -> bool:
    """Return whether to pool, since a mean of kappas on a handful of answers each says little."""
    return questions > 1 and answers < FEW_TEST_ANSWERS * questions


def known_pairs(pairs: Iterable[tuple[float | None, float | None]]) -> Pairs:
    """Return the first and the second values of the pairs in which neither is None."""
    known = [(a, b) for a, b in pairs if a is not None and b is not None]
    return [a for a, _ in known], [b for _, b in known]


def grader_pairs(graded: Iterable[Graded]) -> Pairs:
    """Return (true scores, predicted scores), for the answers that have a true score."""
    return known_pairs((g.answer.score, g.prediction.score) for g in graded)


def by_question(graded: Iterable[Graded]) -> dict[str, list[Graded]]:
    """Return the test answers by their question's id. Any other id has an empty list."""
    return grouped(graded, lambda one: one.answer.question_id)


def evaluate(run: Run) -> ScoreReport:
    """Return the run's agreement with the true scores of its test answers.

    Those are the scores at training, unless the handle `uses_current_scores`.
    """
    tried = [one for one in load_tested(run) if one.answer.score is not None]
    scored = [one for one in tried if isinstance(one, Graded)]
    unscored = Counter(one.answer.question_id for one in tried if isinstance(one, Unscored))
    groups = by_question(scored)
    left_out = training_questions(run, tried) | untested_questions(run, {*groups, *unscored})
    tested = [groups[name] for name in run.record.questions if name not in left_out]
    graded = [one for one in scored if one.answer.question_id not in left_out]
    graders = list(map(grader_pairs, tested))
    majority = known_pairs((g.answer.score, g.majority) for g in graded)
    majority_pooled = qwk_estimate(*majority, if_empty="no training answers")
    ratings = load_ratings(run.dataset, [one.answer for one in graded])
    positions = list(positions_by_question([one.answer for one in graded]).values())
    predicted, why = np.array(grader_pairs(graded)[1]), ratings.why_undefined
    of_raters, no_raters = _raters_qwks(run, scored), (Estimate.undefined(NO_SECOND_RATER),) * 2
    return ScoreReport(
        questions=[
            QuestionScores(
                name,
                qwk_estimate(*grader_pairs(groups[name])),
                *of_raters.get(name, no_raters),
                exact_agreement(*grader_pairs(groups[name])),
                is_training=name in left_out,
                unscored=unscored[name],
            )
            for name in run.record.questions
        ],
        mean=mean_qwk(graders),
        fisher_mean=mean_qwk(graders, fisher=True),
        pooled=qwk_estimate(*grader_pairs(graded)),
        human_mean=ratings.qwk(positions).estimate(why),
        human_pooled=ratings.qwk().estimate(why),
        with_raters_mean=ratings.qwk_with(predicted, positions).estimate(why),
        with_raters_pooled=ratings.qwk_with(predicted).estimate(why),
        ratings=ratings,
        exact=exact_agreement(*grader_pairs(graded)),
        majority_pooled=majority_pooled,
        majority_exact=exact_agreement(*majority) if majority[0] else majority_pooled,
        is_attached=is_attached(run.record.settings.grader),
    )


def _raters_qwks(run: Run, graded: Sequence[Graded]) -> dict[str, tuple[Estimate, Estimate]]:
    """Return the raters' QWK with each other and with the grader, by each question's id."""
    answers = [one.answer for one in graded]
    ratings, predicted = load_ratings(run.dataset, answers), np.array(grader_pairs(graded)[1])
    qwks = {}
    for name, places in positions_by_question(answers).items() if ratings.names else ():
        why = (part := ratings.of(places)).why_undefined
        qwks[name] = part.qwk().estimate(why), part.qwk_with(predicted[places]).estimate(why)
    return qwks


def confusion_levels(run: Run, graded: Sequence[Graded]) -> list[float]:
    """Return the scores that a confusion matrix of these answers has rows and columns for."""
    true, predicted = grader_pairs(graded)
    used = {*true, *predicted}
    scales = {run.record.questions[one.answer.question_id].scale for one in graded}
    levels = used.union(*(scale.levels for scale in scales if scale))
    return sorted(levels if len(levels) <= _MOST_LEVELS else used)


def confusion_matrix(
    run: Run, question_ids: Sequence[str] = ()
) -> tuple[list[float], list[list[int]]]:
    """Return the score levels, and the test answers' counts by [true][predicted] level."""
    graded = scored_test_answers(run, question_ids)
    levels = confusion_levels(run, graded)
    return levels, confusion(*grader_pairs(graded), levels)
