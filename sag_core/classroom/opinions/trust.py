"""How the marks correct a run's scores, and how far they let it be trusted.

There are two steps. A Gaussian process learns how the teacher departs from the run: everywhere,
at each of its scores, and in answers that are alike. The corrected score is then weighed against
the reference grader's chances, with weights that are averaged by how well they predict the marks.
Both steps share what they learn among the teacher's questions. Scores are shares of the scale.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from sag_core.graders.reference.learning.kernels import spellings
from sag_core.metrics.estimate import Floats

_NOISES, _PRIOR_OF_NOISES = (1.0, 0.1), np.array([0.8, 0.2])
"""The variance of one mark's noise: where the run errs at random, and where it errs by habit."""
# The variances of the teacher's departure from the run.
_SHARED_LINE, _SINGLE_LINE = np.array([0.1, 0.15]), np.array([0.07, 0.1])
"""Of a shift and a stretch of all scores: in all the questions, and in this one."""
_AT_ONE_SCORE, _AMONG_ALIKE = 0.05, 0.5
_WIDTH_OF_A_SCORE = 0.25
_ALIKE_AT_ANOTHER_SCORE = 0.3

# A level's log chance is its trust times its closeness to the corrected score, plus a weight times
# its log chance by the reference grader. A setting is one of each, and a noise.
_LOG_TRUSTS, _WEIGHTS = np.linspace(-2.4, 1.6, 11), np.linspace(0, 1.25, 6)
_USUAL_TRUST, _USUAL_WEIGHT = 2.2, 0.5
_SHARED_SPREADS, _SINGLE_SPREADS = (0.8, 0.3), (0.4, 0.2)
"""The deviations of the log trust and of the weight: among runs, and among one's questions."""
_POWER_OF_A_DISTANCE = 1.3
_CHANCE_OF_AN_ODD_QUESTION = 0.05
_CHANCE_OF_A_SLIP = 0.01
_CHANCES_AT_ONCE = 4000


@dataclass(frozen=True)
class Opinions:
    """What a run and the reference grader say of one question's answers, the marked ones first."""

    levels: Floats
    texts: Sequence[str]
    values: Floats
    """The run's unrounded scores."""
    sureness: Floats
    """The run's confidence in each, as a multiple of its usual one."""
    reference: Floats
    """The reference grader's chances, by (answer, level), each without the answer's own mark."""
    given: NDArray[np.intp]
    """The position on the scale of each mark."""

    @property
    def marked(self) -> NDArray[np.intp]:
        return np.arange(len(self.given))

    @cached_property
    def line(self) -> Floats:
        """What a shift and a stretch of the scores each add to an answer."""
        return np.stack([np.ones_like(self.values), 2 * self.values - 1], axis=1)

    @cached_property
    def departures(self) -> Floats:
        """By how much each mark is above the run's score."""
        return self.levels[self.given] - self.values[self.marked]

    @cached_property
    def covariance(self) -> Floats:
        """That of the departures which only this question has, by (answer, marked answer)."""
        gaps = (self.values[:, None] - self.values[self.marked]) / _WIDTH_OF_A_SCORE
        same_score, ngrams = np.exp(-(gaps**2)), spellings(self.texts)
        # The cube leaves little of the likeness that any two answers to one question have.
        alike = (ngrams @ ngrams[self.marked].T).toarray() ** 3
        alike *= _ALIKE_AT_ANOTHER_SCORE + (1 - _ALIKE_AT_ANOTHER_SCORE) * same_score
        line = (self.line * _SINGLE_LINE) @ self.line[self.marked].T
        return np.asarray(line + _AT_ONE_SCORE * same_score + _AMONG_ALIKE * alike)


def weigh(questions: Sequence[Opinions]) -> list[Floats]:
    """Return each question's chances by (answer, level). An answer's own mark is left out."""
    by_noise = zip(*(_corrected_values(questions, noise) for noise in _NOISES), strict=True)
    values = list(map(np.array, by_noise))
    fits = list(map(_fit, questions, values))
    return list(map(_averaged, questions, values, fits, _beliefs(fits)))


def _fit(question: Opinions, values: Floats) -> Floats:
    """Return the chance that each setting gave each mark, by (setting, marked answer)."""
    tables = _chances_by_setting(question, values, len(question.given))
    return np.hstack([table[:, np.arange(len(at)), question.given[at]] for at, table in tables])


def _averaged(question: Opinions, values: Floats, fit: Floats, belief: Floats) -> Floats:
    """Return the chances by (answer, level), averaged over the settings by the belief in each."""
    beliefs = np.repeat(belief[:, None], len(question.values), axis=1)
    beliefs[:, question.marked] /= fit
    beliefs /= beliefs.sum(axis=0)
    tables = _chances_by_setting(question, values, len(question.values))
    return np.concatenate([np.einsum("sa,sal->al", beliefs[:, at], table) for at, table in tables])


def _corrected_values(questions: Sequence[Opinions], noise: float) -> list[Floats]:
    """Return the run's scores with the departures that the other marks lead one to expect."""
    precisions, estimates = [], []
    for question in questions:
        line, marked = question.line[question.marked], question.marked
        solved = np.linalg.solve(question.covariance[marked] + noise * np.eye(len(marked)), line)
        precisions.append(solved.T @ line)
        estimates.append(solved.T @ question.departures)
    all_precision = np.diag(1 / _SHARED_LINE) + sum(precisions)
    all_estimates = sum(estimates)
    corrected = []
    for question, precision, estimate in zip(questions, precisions, estimates, strict=True):
        # The other questions say where the shared line lies, and how much doubt is left about it.
        doubt, line, marked = (
            np.linalg.inv(all_precision - precision),
            question.line,
            question.marked,
        )
        shared = line @ doubt @ (all_estimates - estimate)
        covariance = question.covariance + line @ doubt @ line[marked].T
        inverse = np.linalg.inv(covariance[marked] + noise * np.eye(len(marked)))
        rest = question.departures - shared[marked]
        single = covariance @ (inverse @ rest)
        single[marked] = rest - inverse @ rest / inverse.diagonal()
        corrected.append(question.values + shared + single)
    return corrected


def _chances_by_setting(
    question: Opinions, values: Floats, answers: int
) -> Iterator[tuple[NDArray[np.intp], Floats]]:
    """Yield the first `answers` in parts: their positions, and chances by (setting, answer, level).

    `values` are by (noise, answer).
    """
    levels, slip = len(question.levels), _CHANCE_OF_A_SLIP / len(question.levels)
    for at in np.array_split(np.arange(answers), 1 + answers * levels // _CHANCES_AT_ONCE):
        # On a finer scale, a run is off by more levels, but by less of the whole.
        distances = np.abs(question.levels - values[:, at, None]) * np.sqrt(levels - 1)
        closeness = -_USUAL_TRUST * distances**_POWER_OF_A_DISTANCE * question.sureness[at, None]
        closeness -= closeness.max(axis=-1, keepdims=True)
        by_run = np.exp(np.exp(_LOG_TRUSTS)[:, None, None, None] * closeness[:, None, None])
        odds = by_run * (question.reference[at] + slip) ** _WEIGHTS[:, None, None]
        odds *= (1 - _CHANCE_OF_A_SLIP) / odds.sum(axis=-1, keepdims=True)
        yield at, odds.reshape(len(_NOISES) * len(_LOG_TRUSTS) * len(_WEIGHTS), -1, levels) + slip


def _beliefs(fits: Sequence[Floats]) -> list[Floats]:
    """Return how likely each setting is in each question, by the chances that it gave marks."""
    usual = _around(np.zeros(1), np.array([_USUAL_WEIGHT]), _SHARED_SPREADS)[0]
    prior, nearby = (
        np.kron(_PRIOR_OF_NOISES, usual),
        _around(_LOG_TRUSTS, _WEIGHTS, _SINGLE_SPREADS),
    )
    single_given_shared = np.kron(np.eye(len(_NOISES)), nearby)
    single_given_shared += _CHANCE_OF_AN_ODD_QUESTION * (prior - single_given_shared)
    likelihoods = [scipy.special.softmax(np.log(fit).sum(axis=1)) for fit in fits]
    of_shared = [np.log(single_given_shared @ likelihood) for likelihood in likelihoods]
    log_shared = np.log(prior) + sum(of_shared)
    return [
        scipy.special.softmax(log_shared - own) @ single_given_shared * likelihood
        for own, likelihood in zip(of_shared, likelihoods, strict=True)
    ]


def _around(log_trusts: Floats, weights: Floats, spreads: tuple[float, float]) -> Floats:
    """Return a normal distribution over all trusts and weights (columns) around these (rows)."""
    by_trust = scipy.special.softmax(
        -0.5 * ((_LOG_TRUSTS - log_trusts[:, None]) / spreads[0]) ** 2, axis=1
    )
    by_weight = scipy.special.softmax(
        -0.5 * ((_WEIGHTS - weights[:, None]) / spreads[1]) ** 2, axis=1
    )
    return np.asarray(np.kron(by_trust, by_weight), float)
