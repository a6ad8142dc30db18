"""Each answer's hidden quality before any mark: the fitted prior, and two rules on top of it."""

from collections.abc import Sequence

import numpy as np

from sag_core.graders.reference.ideas import points_for_full_marks
from sag_core.graders.reference.prior import Weights
from sag_core.graders.reference.reading import Reading
from sag_core.metrics.estimate import Floats
from sag_core.records import Question, Scale
from sag_core.rubric import score_from_points

_WEIGHT_OF_THE_RUBRIC = 0.5
"""Its points say what the teacher wants, but findings miss about a third of what is stated."""
_UNRELATED, _RELATED = 0.1, 0.2
_RECALL_BY_CHANCE = 0.2
_THREE_LEVELS = Scale((0.0, 1.0, 2.0))


def prior_means(question: Question, readings: Sequence[Reading], weights: Weights) -> Floats:
    """The expected quality of each answer, none of them blank."""
    assert question.scale
    cuts = weights.cuts(question.scale)
    means = np.array(
        [
            weights.quality(reading.features) - weights.coarse.spread * reading.mistakes
            for reading in readings
        ]
    )
    # A fine scale's lenient cuts would give "I don't know" partial credit.
    leniency = max(0.0, weights.coarse.on(_THREE_LEVELS)[1] - cuts.on(question.scale)[1])
    means -= leniency * np.interp(list(map(_relatedness, readings)), (_UNRELATED, _RELATED), (1, 0))
    if question.rubric:
        shares = np.array([_earned_share(question, reading) for reading in readings])
        by_points = cuts.quality_of(shares, question.scale)
        means += _WEIGHT_OF_THE_RUBRIC * (by_points - means)
    return means


def _relatedness(reading: Reading) -> float:
    features = reading.features
    return max(features["most_cosine"], features["most_new_recall"] - _RECALL_BY_CHANCE)


def _earned_share(question: Question, reading: Reading) -> float:
    """The share of the scale that the points of the ideas found come to."""
    assert question.scale
    points = sum(finding.points for finding in reading.findings if finding.status == "found")
    if question.points_to_score:
        return (score_from_points(question, points) - question.scale.lowest) / question.scale.width
    return min(max(points / points_for_full_marks(question), 0.0), 1.0)
