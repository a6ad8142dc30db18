"""How well a run's scores agree with people's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sag_core.metrics.agreement import confusion, mean_qwk, qwk_estimate
from sag_core.metrics.estimate import Estimate, clustered_mean
from sag_core.store.runs import Graded, Run, load_graded

FEW_TEST_ANSWERS = 30
Pairs = tuple[list[float], list[float]]
"""The true scores, and those held against them."""


@dataclass(frozen=True)
class QuestionScores:
    question_id: str
    qwk: Estimate
    human_qwk: Estimate
    exact: Estimate

    def as_json(self) -> dict[str, object]:
        return {
            "question_id": self.question_id,
            "n": self.qwk.n,
            **self.qwk.as_json("qwk"),
            **self.human_qwk.as_json("human_qwk"),
            "human_n": self.human_qwk.n,
            **self.exact.as_json("exact"),
        }


@dataclass(frozen=True)
class ScoreReport:
    questions: list[QuestionScores]
    mean: Estimate
    fisher_mean: Estimate
    pooled: Estimate
    human_mean: Estimate
    human_pooled: Estimate
    exact: Estimate
    majority_pooled: Estimate
    """Always giving each question's commonest training score. Within a question, its QWK is 0."""
    majority_exact: Estimate

    @property
    def leads_with_pooled(self) -> bool:
        """A mean of kappas that each rest on a handful of answers says little."""
        return len(self.questions) > 1 and self.pooled.n < FEW_TEST_ANSWERS * len(self.questions)

    def as_json(self) -> dict[str, object]:
        return {
            "questions": [question.as_json() for question in self.questions],
            "n": self.pooled.n,
            "questions_in_mean": sum(q.qwk.value is not None for q in self.questions),
            **self.mean.as_json("mean_qwk"),
            **self.fisher_mean.as_json("fisher_mean_qwk"),
            **self.pooled.as_json("pooled_qwk"),
            **self.human_mean.as_json("mean_human_qwk"),
            **self.human_pooled.as_json("pooled_human_qwk"),
            **self.exact.as_json("exact"),
            **self.majority_pooled.as_json("majority_pooled_qwk"),
            **self.majority_exact.as_json("majority_exact"),
        }


def known_pairs(pairs: Iterable[tuple[float | None, float | None]]) -> Pairs:
    known = [(a, b) for a, b in pairs if a is not None and b is not None]
    return [a for a, _ in known], [b for _, b in known]


def grader_pairs(graded: Iterable[Graded]) -> Pairs:
    return known_pairs((g.answer.score, g.prediction.score) for g in graded)


def _rater_pairs(graded: Iterable[Graded]) -> Pairs:
    return known_pairs((g.answer.score, g.answer.score2) for g in graded)


def _exact(pairs: Pairs) -> Estimate:
    hits = [float(a == b) for a, b in zip(*pairs, strict=True)]
    return clustered_mean(hits, range(len(hits)), if_empty="no graded answers")


def by_question(graded: Iterable[Graded]) -> dict[str, list[Graded]]:
    groups = defaultdict(list)
    for one in graded:
        groups[one.answer.question_id].append(one)
    return groups


def evaluate(run: Run) -> ScoreReport:
    """On the test answers, against the true scores as they were at training."""
    graded = load_graded(run)
    groups = by_question(graded)
    own = {name: grader_pairs(groups[name]) for name in run.record.questions}
    raters = {name: _rater_pairs(groups[name]) for name in run.record.questions}
    majority = known_pairs((g.answer.score, g.majority) for g in graded)
    no_rater = "no second rater"
    human_pooled = qwk_estimate(*_rater_pairs(graded), if_empty=no_rater)
    return ScoreReport(
        questions=[
            QuestionScores(
                name,
                qwk_estimate(*pairs),
                qwk_estimate(*raters[name], if_empty=no_rater),
                _exact(pairs),
            )
            for name, pairs in own.items()
        ],
        mean=mean_qwk(list(own.values())),
        fisher_mean=mean_qwk(list(own.values()), fisher=True),
        pooled=qwk_estimate(*grader_pairs(graded)),
        human_mean=mean_qwk(list(raters.values())) if human_pooled.n else human_pooled,
        human_pooled=human_pooled,
        exact=_exact(grader_pairs(graded)),
        majority_pooled=qwk_estimate(*majority, if_empty="no training answers"),
        majority_exact=_exact(majority),
    )


def confusion_matrix(
    run: Run, question_ids: Sequence[str] = ()
) -> tuple[list[float], list[list[int]]]:
    """(levels, counts by true and predicted level)"""
    true, predicted = grader_pairs(load_graded(run, question_ids or None))
    scales = [run.record.questions[name].scale for name in question_ids or run.record.questions]
    levels = sorted({*true, *predicted, *(level for s in scales if s for level in s.levels)})
    if len(levels) > 20:  # a scale of 0 to 100 would be a wall of zeros
        levels = sorted({*true, *predicted})
    return levels, confusion(true, predicted, levels)
