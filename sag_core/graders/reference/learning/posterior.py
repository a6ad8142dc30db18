"""The fast step: each answer's chances of each score, given the marks so far. It needs no torch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from sag_core.graders.reference.clauses import plain
from sag_core.graders.reference.ideas import model_answers
from sag_core.graders.reference.learning.findings import Reasons, Scored, reasons_for
from sag_core.graders.reference.learning.idea_chances import IdeaChances
from sag_core.graders.reference.learning.idea_model import IdeaModel
from sag_core.graders.reference.learning.kernels import Kernels, Positions
from sag_core.graders.reference.learning.marks import Mark
from sag_core.graders.reference.learning.means import with_ideas
from sag_core.graders.reference.learning.ordinal import fit_sites
from sag_core.graders.reference.learning.scoring import points_to_total, score_of_total
from sag_core.graders.reference.prior import Prior, fitted_prior
from sag_core.graders.reference.reading.answers import Reading
from sag_core.metrics.estimate import Floats
from sag_core.records import Prediction, Question
from sag_core.text.code import exact_form, is_answered_in_code

_MOST_LANDMARKS = 400
"""In a larger class, what answers have in common is worked out through this many of them."""
_PULL_OF_A_PROPOSAL, _MARKS_FOR_HALF_THE_PULL = 0.4, 10
"""With a rubric, how far the score that an answer gets as a whole may sway its findings. A
teacher's total sways them by 1."""
_PULL_OF_A_COPY = 10.0
_WEIGHT_OF_TYPICALITY = 1.4
_COST_OF_AN_ECHO = 0.8
"""The models take an answer that only repeats the prompt for a close and true one."""
_JITTER = 1e-6
_SHARED_LENIENCY = 0.15
"""The variance of the leniency that a teacher shows on all questions alike."""


@dataclass(frozen=True)
class Leniency:
    """What one question's marks say of how much higher than the prior the teacher scores."""

    precision: float = 0.0
    weighted: float = 0.0
    """The estimate times its precision."""


class QuestionModel:
    """One question's answers, ready to take marks.

    Example:
        >>> model = QuestionModel(question, read_answers(question, texts))
        >>> model.posterior({0: 2.0, 7: 0.0}).scores
    """

    def __init__(
        self, question: Question, readings: Sequence[Reading], prior: Prior | None = None
    ) -> None:
        assert question.scale
        self.question, self.scale, self.readings = question, question.scale, readings
        self.ideas = IdeaModel(question, readings)
        self.written = np.flatnonzero([not reading.is_blank for reading in readings])
        """The positions of the answers that are not blank. The other arrays hold only these."""
        form = exact_form if is_answered_in_code(question) else plain
        copied = set(map(form, model_answers(question)))
        self.copies = np.flatnonzero([form(reading.text) in copied for reading in readings])
        """The positions of the copies of a model answer, which get full marks."""
        written = [reading for reading in readings if not reading.is_blank]
        self.weights = weights = (prior or fitted_prior()).weights(
            written[0].features if written else {}
        )
        self.cuts, self.noise = weights.cuts.on(self.scale), weights.variances["noise"]
        self.kernels = Kernels(written, weights)
        self.mean = self.kernels.quality - _COST_OF_AN_ECHO * np.array([r.is_echo for r in written])
        self.variance = self.kernels.variance()
        self._covariances: dict[int, Floats] = {}

    def posterior(
        self, marks: Mapping[int, Mark | float], others: Iterable[Leniency] = ()
    ) -> "Posterior":
        """Return the scores and ideas given these marks or totals, by position among the readings.

        `others` is the `leniency` of the same teacher's other questions.
        """
        given = {n: mark if isinstance(mark, Mark) else Mark(mark) for n, mark in marks.items()}
        return Posterior(self, given, list(others))

    def covariance_with(self, columns: Positions) -> Floats:
        """The prior covariance of all written answers with those at these places."""
        if len(self.written) <= _MOST_LANDMARKS:
            return self.with_landmarks[:, columns]
        # Each marked answer's is kept, so that another mark costs little.
        if new := [n for n in columns.tolist() if n not in self._covariances]:
            rows = self.kernels.covariance(np.array(new), np.arange(len(self.written)))
            self._covariances |= zip(new, rows, strict=True)
        kept = [self._covariances[n] for n in columns.tolist()]
        return np.array(kept, float).reshape(len(columns), len(self.written)).T

    @cached_property
    def landmarks(self) -> Positions:
        count = len(self.written)
        return np.linspace(0, count - 1, min(count, _MOST_LANDMARKS)).round().astype(np.intp)

    @cached_property
    def with_landmarks(self) -> Floats:
        return self.kernels.covariance(np.arange(len(self.written)), self.landmarks)


class Posterior:
    """What the marks make of each answer. For a marked one, its own mark is left out."""

    def __init__(
        self, model: QuestionModel, given: Mapping[int, Mark], others: Sequence[Leniency]
    ) -> None:
        self._model, self._levels = model, np.array(model.scale.levels)
        self._marks = marks = _totals(model, given)
        self._ideas = IdeaChances(model.ideas, given)
        self._marked = marked = np.flatnonzero(np.isin(model.written, list(marks)))
        means = model.mean + _WEIGHT_OF_TYPICALITY * model.kernels.typicality(marked)
        means = with_ideas(means, self._ideas, model.written, model.weights)
        totals = np.array([marks[position] for position in model.written[marked].tolist()])
        steps = self._steps(totals)
        across = model.covariance_with(marked)
        lower, upper = (model.cuts[steps + side] - means[marked] for side in (0, 1))
        sites = fit_sites(across[marked] + _SHARED_LENIENCY, lower, upper, model.noise)
        alone = sites.under(across[marked])
        self.leniency = Leniency(
            float(alone.inverse.sum()), float((alone.inverse @ alone.residuals).sum())
        )
        # The other questions' marks move the teacher's leniency, and leave less doubt about it.
        self._doubt = 1 / (1 / _SHARED_LENIENCY + sum(other.precision for other in others))
        shift = self._doubt * sum(other.weighted for other in others)
        self._across = across = across + self._doubt
        sites = sites.under(across[marked])
        self._pull = across @ sites.inverse
        self._mean = means + shift + self._pull @ (sites.residuals - shift)
        self._variance = np.maximum(model.variance + self._doubt - (self._pull * across).sum(1), 0)

        mean, variance = self._mean.copy(), self._variance.copy()
        mean[marked], variance[marked] = sites.held_out(shift)
        mean[marked] += means[marked] + shift
        self._deviation = np.sqrt(variance + model.noise)[:, None]
        self._bounds = (model.cuts - mean[:, None]) / self._deviation
        self.probabilities: Floats = np.zeros((len(model.readings), len(self._levels)))
        """For each answer, the chance of each level of the scale."""
        of_a_blank = self._steps(np.array([score_of_total(model.question, 0.0)]))
        self.probabilities[:, of_a_blank] = 1
        self.probabilities[model.written] = np.diff(scipy.special.ndtr(self._bounds))
        self.probabilities[model.copies] = self._levels == model.scale.highest

    def _steps(self, scores: Floats) -> Positions:
        """Return the position on the scale of the level that is nearest to each score."""
        steps: Positions = np.abs(scores[:, None] - self._levels).argmin(axis=1)
        return steps

    @cached_property
    def _medians(self) -> Positions:
        medians: Positions = (self.probabilities.cumsum(axis=1) >= 0.5).argmax(axis=1)
        return medians

    @cached_property
    def _pulls(self) -> Floats:
        """How far each answer's median may sway its findings.

        With no marks, a rubric's findings say more than the answer as a whole does.
        """
        count, pulls = len(self._marks), np.ones(len(self._medians))
        if self._model.question.rubric:
            pulls *= _PULL_OF_A_PROPOSAL * count / (count + _MARKS_FOR_HALF_THE_PULL)
        pulls[self._model.copies] = _PULL_OF_A_COPY
        return pulls

    @cached_property
    def _reasons(self) -> list[Reasons]:
        everyone = np.arange(len(self._medians))
        scored = Scored(everyone, self._medians, self._pulls, self.probabilities)
        return reasons_for(self._ideas, scored, with_own_marks=False)

    @cached_property
    def scores(self) -> Floats:
        """The proposed scores.

        With a rubric, each is what the answer's findings come to. Otherwise it is the median,
        which is off by the fewest points on average.
        """
        if self._model.question.rubric:
            return np.array([reasons.score for reasons in self._reasons], float)
        return np.asarray(self._levels[self._medians], float)

    @property
    def values(self) -> Floats:
        """The expected scores."""
        return np.asarray(self.probabilities @ self._levels, float)

    @property
    def confidences(self) -> Floats:
        """The chance that each proposed score is right."""
        return self.probabilities[np.arange(len(self.scores)), self._steps(self.scores)]

    @cached_property
    def gains(self) -> Floats:
        """By how much marking each answer is expected to lower the sheet's sum of squared errors.

        That is its own error, and what the other unmarked answers learn from it.
        """
        model = self._model
        gains: Floats = (self.probabilities * (self._levels - self.scores[:, None]) ** 2).sum(1)
        # How each level's chance moves with an answer's quality.
        slopes = -np.diff(np.exp(-(self._bounds**2) / 2) / np.sqrt(2 * np.pi)) / self._deviation
        information = (
            slopes**2 / np.maximum(np.diff(scipy.special.ndtr(self._bounds)), 1e-12)
        ).sum(1)
        sensitivity = (slopes @ self._levels) ** 2
        sensitivity[self._marked] = 0
        squares = self._covariance_with_landmarks**2
        squares[model.landmarks, np.arange(len(model.landmarks))] = 0
        each_stands_for = len(model.written) / max(1, len(model.landmarks))
        taught = information * (squares @ sensitivity[model.landmarks]) * each_stands_for
        gains[model.written] += taught
        gains[list(self._marks)] = 0
        return gains

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """`count` draws of all answers' true scores together, one a row. Marks stay as they are."""
        model, shared = self._model, self._covariance_with_landmarks
        among = shared[model.landmarks] + _JITTER * np.eye(len(model.landmarks))
        factors = scipy.linalg.solve_triangular(np.linalg.cholesky(among), shared.T, lower=True)
        remaining = np.maximum(self._variance - (factors**2).sum(axis=0), 0) + model.noise
        quality = self._mean + rng.standard_normal((count, len(factors))) @ factors
        quality += rng.standard_normal(quality.shape) * np.sqrt(remaining)
        scores = np.full((count, len(model.readings)), self._levels[0])
        scores[:, model.written] = self._levels[np.searchsorted(model.cuts[1:-1], quality)]
        scores[:, model.copies] = model.scale.highest
        scores[:, list(self._marks)] = list(self._marks.values())
        return scores

    def predictions(self) -> list[Prediction]:
        """Return each answer's proposed score, with its chances and its findings."""
        return self._predictions(np.arange(len(self.scores)), self.scores, self._reasons)

    def explain(self, scores: Mapping[int, float]) -> dict[int, Prediction]:
        """Return the findings for scores that come from elsewhere, by position among the readings.

        They follow the answer's own ticks, and come to its score where its words allow that.
        Where they do not, `Prediction.unexplained` says so.
        """
        positions, given = np.array(list(scores), np.intp), np.array(list(scores.values()), float)
        steps, beliefs = self._steps(given), self.probabilities[positions]
        is_marked = np.array([self._marks.get(n) == s for n, s in scores.items()], bool)
        beliefs[is_marked] = np.eye(len(self._levels))[steps[is_marked]]
        # A proposal that is handed back keeps the findings that it was shown with.
        is_proposal = (given == self.scores[positions]) & ~is_marked
        steps[is_proposal] = self._medians[positions[is_proposal]]
        scored = Scored(positions, steps, np.where(is_proposal, self._pulls[positions], 1), beliefs)
        reasons = reasons_for(self._ideas, scored, with_own_marks=True)
        return dict(zip(scores, self._predictions(positions, given, reasons), strict=True))

    def _predictions(
        self, positions: Positions, scores: Floats, reasons: Sequence[Reasons]
    ) -> list[Prediction]:
        chances = self.probabilities[positions]
        confidences = chances[np.arange(len(scores)), self._steps(scores)]
        columns = (scores, self.values[positions], confidences, chances)
        return [
            Prediction(
                score,
                value,
                confidence,
                tuple(by_level),
                dict(why.item_scores),
                findings=why.findings,
                unexplained=why.unexplained(score),
            )
            for why, score, value, confidence, by_level in zip(
                reasons, *(column.tolist() for column in columns), strict=True
            )
        ]

    @cached_property
    def _covariance_with_landmarks(self) -> Floats:
        landmarks = self._model.landmarks
        before = self._model.with_landmarks + self._doubt
        return before - self._pull @ self._across[landmarks].T


def _totals(model: QuestionModel, marks: Mapping[int, Mark]) -> dict[int, float]:
    """Return the total of each mark that gives one, or that gives every item its points."""
    items, totals = {idea.item for idea in model.ideas.ideas}, {}
    for position, mark in marks.items():
        if mark.score is not None:
            totals[position] = mark.score
        elif items <= mark.items.keys():
            totals[position] = points_to_total(model.question, mark.items)
    return totals
