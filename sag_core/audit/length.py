"""How much of the scores an answer's length alone explains."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from sag_core.audit.findings import LengthEffect
from sag_core.metrics.estimate import Estimate, Floats, bootstrap
from sag_core.records import Question
from sag_core.store.results.runs import Graded
from sag_core.text import passage_of


def length_effect(tested: Sequence[Graded], questions: Mapping[str, Question]) -> LengthEffect:
    """Return R² of the grader's scores, and of people's, on the logarithm of the number of words.

    Each question's mean is taken off first, and its scores are divided by its scale's width.
    """
    by_question = defaultdict(list)
    for graded in tested:
        question = questions[graded.answer.question_id]
        if question.scale and graded.answer.score is not None:
            length = np.log1p(passage_of(graded.answer, question.language).length)
            scores = np.array([graded.prediction.score, graded.answer.score]) / question.scale.width
            by_question[question.question_id].append([length, *scores])
    if not by_question:
        return LengthEffect(*[Estimate.undefined("no test answer has a true score")] * 3)
    rows = np.concatenate(
        [np.array(of_question) - np.mean(of_question, 0) for of_question in by_question.values()]
    )
    lengths, predicted, true = rows.round(12).T

    def explained(drawn: NDArray[np.int64]) -> Floats:
        grader, people = (_r_squared(lengths[drawn], scores[drawn]) for scores in (predicted, true))
        return np.stack([grader, people, grader - people], -1)

    count = len(rows)
    values, draws = explained(np.arange(count)), bootstrap(count, explained)
    return LengthEffect(
        *(
            Estimate.from_draws(value, drawn_values, count)
            if np.isfinite(value)
            else Estimate.undefined("the lengths or the scores are all the same", count)
            for value, drawn_values in zip(values, draws.T, strict=True)
        )
    )


def _r_squared(x: Floats, y: Floats) -> Floats:
    """Return the squared correlation along the last axis; NaN where either is constant."""
    x, y = x - x.mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((x * y).sum(-1) ** 2 / ((x * x).sum(-1) * (y * y).sum(-1)))
