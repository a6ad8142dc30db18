"""Each answer's hidden quality before its like are marked: the prior, and what its ideas earn."""

import numpy as np

from sag_core.graders.reference.ideas import total_points
from sag_core.graders.reference.learning.idea_chances import IdeaChances
from sag_core.graders.reference.learning.scoring import score_of_total
from sag_core.graders.reference.learning.sums import Indices
from sag_core.graders.reference.prior import Weights
from sag_core.metrics.estimate import Floats

_WEIGHT_OF_THE_IDEAS = 0.7
_SHARPNESS = 2.0
"""Without it, the slight chances of many ideas would add up to a point for any answer."""
_STRETCH = 1.5
"""An answer with no idea, or with all, is well beyond the nearest cut."""


def with_ideas(means: Floats, ideas: IdeaChances, written: Indices, weights: Weights) -> Floats:
    """Return the means, moved towards the score that a rubric's ideas are expected to earn.

    With only a model answer, they are just held to what the ideas that are not denied can earn.
    """
    question = ideas.model.question
    assert question.scale
    if not question.rubric:
        return np.minimum(means, _ceilings(ideas, written, weights))
    sharp = ideas.chances[..., written] ** _SHARPNESS
    expected = ideas.scores @ ideas.sums.total_chances(sharp / sharp.sum(axis=1, keepdims=True))
    shares = (expected - question.scale.lowest) / question.scale.width
    by_ideas = weights.cuts.quality_of(0.5 + _STRETCH * (shares - 0.5))
    return means + _WEIGHT_OF_THE_IDEAS * (by_ideas - means)


def _ceilings(ideas: IdeaChances, written: Indices, weights: Weights) -> Floats:
    """Return the highest quality that each answer can have, given the ideas that it denies."""
    question, listed, is_denied = (
        ideas.model.question,
        ideas.model.ideas,
        ideas.is_denied[:, written],
    )
    assert question.scale
    scale, ceilings = question.scale, np.full(len(written), np.inf)
    points = np.array([idea.points for idea in listed])
    for answer in np.flatnonzero(is_denied.any(axis=0)):
        left = total_points(listed, (points * ~is_denied[:, answer]).tolist())
        if (score := score_of_total(question, left)) < scale.highest:
            share = np.array([(score - scale.lowest) / scale.width])
            ceilings[answer] = weights.cuts.quality_of(share)[0]
    return ceilings
