"""How many of a question's proposals are off, and so how many a teacher must check."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit, ndtr, softmax

from sag_core.classroom.ordering import Turn
from sag_core.classroom.review import Review, TrackRecord
from sag_core.errors import SagError
from sag_core.metrics.estimate import Floats
from sag_core.records import Prediction, Scale
from sag_core.wording import plural

TOLERATED_SHARE = 0.1
"""Checking is advised until at most this share of a question's answers is expected to be off."""
_COVERAGE = 0.95
"""Above the nine in ten that is promised, since the grader also moves while the teacher checks."""
_SUREST = 0.02
_TINY = 1e-100

# A grader's chance p of being off is corrected to expit(slope * logit(p) + shift). These are the
# corrections that are weighed against the teacher's marks, with their log prior.
_SLOPES, _SHIFTS = np.linspace(0, 1.5, 7), np.linspace(-4, 4, 25)
_LOG_PRIOR_OF_SLOPES = -0.5 * ((_SLOPES - 0.8) / 0.35) ** 2
# A shift is the sum of one that the grader has everywhere, and one for this question and class.
_SHARED_SHIFT, _SINGLE_SHIFT = 0.6, 0.5
_LOG_PRIOR = _LOG_PRIOR_OF_SLOPES[:, None] - 0.5 * (_SHIFTS / _SHARED_SHIFT) ** 2
_SHIFT_GIVEN_SHARED = softmax(-0.5 * ((_SHIFTS - _SHIFTS[:, None]) / _SINGLE_SHIFT) ** 2, axis=1)


@dataclass(frozen=True)
class Forecast:
    """What is left if the teacher checks the queue's next answers, and accepts the others."""

    checks: int
    """How many more marks that takes. One mark covers a group of near-identical answers."""
    others: int
    """How many answers then keep their proposal."""
    expected: float
    """How many of the others are expected to be off."""
    at_most: int
    """A number that those which are off do not exceed, in nine classes of ten."""


def margin(scale: Scale) -> float:
    """The least difference from the teacher's score that counts as being off.

    It is a point, but half of a scale under two points, and a fifth of one over five.
    """
    wanted = max(min(1.0, scale.width / 2), scale.width / 5)
    distances = (level - scale.lowest for level in scale.levels)
    return next((distance for distance in distances if distance >= wanted), wanted)


def is_off(proposed: float, given: float, scale: Scale) -> bool:
    return abs(proposed - given) >= margin(scale) - 1e-9


def chance_off(prediction: Prediction, scale: Scale) -> float:
    """The grader's own chance that its score is off; a half if it states none."""
    if len(prediction.probabilities) == len(scale.levels):
        distances = np.abs(np.array(scale.levels) - prediction.score)
        return float(np.array(prediction.probabilities) @ (distances >= margin(scale) - 1e-9))
    return 0.5 if prediction.confidence is None else 1 - prediction.confidence


def checks_before_forecast(queue: Sequence[Turn]) -> int:
    """How many of the queue's answers are to be marked before there is evidence for a forecast."""
    proposed = [turn for turn in queue if turn.group.proposal.proposed is not None]
    if proposed and (proposed[0].has_evidence or all(t.group.proposal.is_exact for t in proposed)):
        return 0
    return sum(not turn.has_evidence for turn in queue)


def require_evidence(review: Review, queue: Sequence[Turn]) -> None:
    """Raise a SagError if too few answers are marked to say how good the proposals are."""
    if checks := checks_before_forecast(queue):
        raise SagError(
            f"Nothing shows yet how good the proposals for question {review.question.question_id} "
            f"are. Mark the next {plural(checks, 'answer')} first."
        )


def compared_scores(review: Review) -> list[tuple[Prediction, float]]:
    """Return the proposal and the mark, once for each marked group of near-identical answers."""
    groups = (*review.compared, *review.flagged_and_compared)
    pairs = ((group.proposal.prediction, group.first.score) for group in groups)
    return [(proposed, given) for proposed, given in pairs if proposed and given is not None]


class Checking:
    """Forecasts for a question, from the grader's confidence and how it did on the marks so far.

    `queue` is the order in which the teacher would go on.
    """

    def __init__(self, review: Review, queue: Sequence[Turn]) -> None:
        scale = review.question.scale
        assert scale
        self._answers = len(review.answers)
        self._first = sum(turn.group.proposal.proposed is None for turn in queue)
        self._weights = _weights_of_corrections(review, scale)
        predictions = [turn.group.proposal.prediction for turn in queue]
        chances = expit(_corrected([chance_off(p, scale) if p else 1.0 for p in predictions]))
        chances *= [not turn.group.proposal.is_exact for turn in queue]
        sizes = np.array([len(turn.group.answers) for turn in queue])
        self._others = _sums_from(sizes)
        self._means = _sums_from(chances * sizes)
        self._variances = _sums_from(chances * (1 - chances) * sizes**2)

    def after(self, checks: int) -> Forecast:
        """The forecast once the queue's first `checks` answers are marked."""
        others, means = int(self._others[checks]), self._means[:, checks]
        deviations = np.sqrt(self._variances[:, checks]) + 1e-9

        def is_enough(count: int) -> bool:
            return bool(self._weights @ ndtr((count + 0.5 - means) / deviations) >= _COVERAGE)

        at_most = bisect_left(range(others), True, key=is_enough)
        return Forecast(checks, others, float(self._weights @ means), at_most)

    def now(self) -> Forecast:
        """The forecast if only the answers that need a person are still marked."""
        return self.after(self._first)

    def advised(self) -> Forecast:
        """The forecast for the fewest checks that leave only the tolerated share off."""
        is_enough = self._weights @ self._means <= TOLERATED_SHARE * self._answers
        return self.after(max(self._first, int(is_enough.argmax())))

    def choices(self, count: int = 6) -> list[Forecast]:
        """Forecasts from the fewest possible checks to all, the advised one among them."""
        spread = np.linspace(self._first, len(self._others) - 1, count).round().astype(int)
        return [self.after(checks) for checks in sorted({*spread.tolist(), self.advised().checks})]


def _corrected(chances: Sequence[float]) -> Floats:
    """Return the log-odds of each chance (columns) under each correction (rows)."""
    log_odds = logit(np.clip(chances, _SUREST, 1 - _SUREST))
    by_slope_and_shift = _SLOPES[:, None, None] * log_odds + _SHIFTS[:, None]
    return np.asarray(by_slope_and_shift.reshape(_LOG_PRIOR.size, len(chances)))


def _weights_of_corrections(review: Review, scale: Scale) -> Floats:
    """Return the posterior of the corrections, given which marked answers' proposals were off."""
    log_shared = _LOG_PRIOR
    for record in review.other_records:
        log_shared = log_shared + np.log(_likelihoods(record) @ _SHIFT_GIVEN_SHARED.T + _TINY)
    here = _likelihoods(TrackRecord(scale, compared_scores(review)))
    weights = (softmax(log_shared) @ _SHIFT_GIVEN_SHARED * here).ravel() + _TINY
    return np.asarray(weights / weights.sum())


def _likelihoods(record: TrackRecord) -> Floats:
    """Return how well each correction accounts for a record, by (slope, shift)."""
    scale, pairs = record.scale, record.pairs
    signs = [1 if is_off(prediction.score, given, scale) else -1 for prediction, given in pairs]
    log_odds = _corrected([chance_off(prediction, scale) for prediction, _ in pairs])
    return np.asarray(softmax(log_expit(log_odds * signs).sum(1)).reshape(_LOG_PRIOR.shape))


def _sums_from(values: Floats) -> Floats:
    """Along the last axis, the sum from each position to the end, and then a zero."""
    sums = np.flip(np.flip(values, -1).cumsum(-1), -1)
    return np.concatenate([sums, np.zeros((*values.shape[:-1], 1))], -1)
