"""Each answer's chance of stating each idea, as the marks correct it. It needs no torch.

A Gaussian process for each idea learns how the teacher departs from the readings. A tick says on
which side of the cut one strength is, and a total says something of all of an answer's together.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.learning.examples import MOST_EXAMPLES, Resemblance
from sag_core.graders.reference.learning.idea_model import NOISE, IdeaModel
from sag_core.graders.reference.learning.marks import Mark
from sag_core.graders.reference.learning.ordinal import Terms, propagate
from sag_core.graders.reference.learning.scoring import amounts_of, score_of_total
from sag_core.graders.reference.learning.sums import Sums
from sag_core.graders.reference.reading.idea_reading import LIKELY
from sag_core.metrics.estimate import Floats

MOST_TEACHING = 200
"""The ideas learn from this many marks, those with ticks first, as time grows with their cube."""
_WEIGHT_OF_THE_EXAMPLES = 5.0
_WIDTH_OF_A_WORDING, _WIDTH_OF_THE_PARTS, _TO_A_BETTER_WORDING = 0.1, 3.0, 2.0
"""How much strength lies between an idea's cuts."""
_AGAINST_A_GAP = {True: (2.0, 4.0), False: (1.0, 3.0)}
"""With and without a rubric, the log odds against a score that the ideas do not come to, and what
is added to them for a gap of the whole scale."""
_WEIGHT_OF_A_HIGH_TOTAL = 0.3
"""With no rubric, teachers often give full marks for part of the model answer."""
_CHANCE_OF_A_SLIP = 0.002
_SETTLED = 0.03
_TINY = 1e-12


class IdeaChances:
    """What the marks make of each idea in each answer. Arrays are by (idea, amount, answer).

    The marks are by position among the model's readings.
    """

    def __init__(self, model: IdeaModel, marks: Mapping[int, Mark]) -> None:
        question, self.model, self._marks = model.question, model, marks
        assert question.scale
        self.amounts = amounts_of(question, marks.values())
        self.sums = Sums(model.ideas, self.amounts)
        self.scores = np.array([score_of_total(question, t) for t in self.sums.totals.tolist()])
        """The score that each of the sums' totals comes to."""
        self._levels = np.array(question.scale.levels)
        gaps = np.abs(self.scores[:, None] - self._levels) / question.scale.width
        against_any, by_width = _AGAINST_A_GAP[bool(question.rubric)]
        self.fits: Floats = np.exp(-against_any * (gaps > 0) - by_width * gaps)
        """How well each total accounts for each level of the scale, where 1 is fully."""
        is_lenient = (self.scores[:, None] < self._levels) & (not question.rubric)
        self.likelihoods: Floats = self.fits ** np.where(is_lenient, _WEIGHT_OF_A_HIGH_TOTAL, 1)
        """What each level, as a mark, says of each total."""
        self._cuts = self._cuts_between_amounts()
        self._left_out = (np.arange(self._cuts.shape[1] - 1) == 0)[:, None]
        self._allowed = self._allowed_by_marks(self._chances(model.mean, model.variance))
        self.is_ticked: NDArray[np.bool_] = np.asarray(~self._allowed.all(axis=1))
        """Whether the answer's own mark says if the idea is stated, by (idea, answer)."""
        self._ticks = self.is_ticked * (1 - 2 * self._allowed[:, 0])
        """1 where it says that the idea is stated, and -1 where it says that it is not."""
        self.resemblance = self._resemblance()
        gains = self.resemblance.gains if self.resemblance else 0.0
        mean = model.mean + _WEIGHT_OF_THE_EXAMPLES * gains * model.deviation
        learnt = self._chances(*self._learn(mean))
        self._unless_denied = self._without(learnt, model.is_excluded | model.is_blank)
        self.is_denied = self._standing_denials()
        """Whether the answer denies the idea, by (idea, answer)."""
        self.chances = self._without(self._unless_denied, self.is_denied)
        """The chance of each amount. For a marked answer, its own mark is left out."""

    @cached_property
    def with_own_marks(self) -> Floats:
        """The chances under each answer's own ticks. Its own total can overrule a denial."""
        has_total = np.zeros(len(self.model.readings), bool)
        has_total[[n for n, mark in self._marks.items() if mark.score is not None]] = True
        chances = np.where(has_total, self._unless_denied, self.chances)
        ticked = self._allowed * (chances + _TINY) * (self._cuts[:, :-1] < np.inf)
        return np.where(self.is_ticked[:, None], ticked / ticked.sum(1, keepdims=True), chances)

    def chosen_words(self, idea: int, position: int) -> list[Range]:
        """Return the words in which, by the answer's mark, it states this idea's item."""
        wanted = self.model.ideas[idea]
        against = "negative" if wanted.points >= 0 else "positive"
        spans = self._marks[position].spans if position in self._marks else ()
        return [(s.start, s.end) for s in spans if s.item == wanted.item and s.polarity != against]

    def _resemblance(self) -> Resemblance | None:
        """Return how each answer resembles the ticked ones, if there are any to compare."""
        is_example = self.is_ticked.any(axis=0) & ~self.model.is_blank
        ticked = [n for n in self._marks if is_example[n]]
        examples = sorted(ticked, key=lambda n: not self._marks[n].spans)[:MOST_EXAMPLES]
        if len(examples) < 2:
            return None
        ideas = range(len(self.model.ideas))
        words = {(idea, n): self.chosen_words(idea, n) for n in examples for idea in ideas}
        stated = self._ticks[:, examples].astype(np.float32)
        return self.model.phrases.resemblance(np.array(examples), stated, words)

    def _learn(self, prior_mean: Floats) -> tuple[Floats, Floats]:
        """Return the mean and variance of each strength, given the other answers' marks."""
        model, marks = self.model, self._marks
        written = [n for n in marks if not model.is_blank[n]]
        written.sort(key=lambda n: not (marks[n].items or marks[n].spans))
        marked = np.array(written[:MOST_TEACHING], np.intp)
        if not len(marked):
            return prior_mean, model.variance
        fits = np.ones((len(self.scores), len(marked)))
        for column, n in enumerate(marked.tolist()):
            if (score := marks[n].score) is not None:
                fits[:, column] = self.likelihoods[:, np.abs(self._levels - score).argmin()]
        allowed = self._allowed[..., marked]
        cuts = self._cuts[..., marked] - prior_mean[:, None, marked]

        def terms(mean: Floats, variance: Floats) -> Terms:
            deviation = np.sqrt(variance + NOISE)
            bounds = (cuts - mean[:, None]) / deviation[:, None]
            chances = np.diff(scipy.special.ndtr(bounds), axis=1)
            support = self.sums.support((chances + _TINY) * allowed, fits) * allowed
            support = support / support.max(axis=1, keepdims=True) + _CHANCE_OF_A_SLIP
            support /= (support * chances).sum(axis=1, keepdims=True)
            density = np.exp(-(bounds**2) / 2) / np.sqrt(2 * np.pi)
            slope = -(support * np.diff(density, axis=1)).sum(axis=1)
            bend = (support * np.diff(np.nan_to_num(bounds) * density, axis=1)).sum(axis=1)
            return slope / deviation, (slope**2 + bend) / deviation**2

        across = model.covariance_with(marked)
        sites = propagate(across[..., marked].astype(float), terms, _SETTLED)
        pull = sites.inverse.astype(np.float32) @ across
        weights = sites.residuals[:, None] @ sites.inverse
        mean = (weights.astype(np.float32) @ across)[:, 0].astype(float)
        variance = np.maximum(model.variance - np.einsum("ima,ima->ia", pull, across), 0)
        mean[:, marked], variance[:, marked] = sites.held_out()
        return prior_mean + mean, variance

    def _standing_denials(self) -> NDArray[np.bool_]:
        """Return where an idea is denied, unless the teacher mostly overrules its denials."""
        is_denied = self.model.denied >= LIKELY
        votes = self._ticks * is_denied
        return np.asarray(is_denied & (votes.sum(axis=1, keepdims=True) - votes <= 0))

    def _chances(self, mean: Floats, variance: Floats) -> Floats:
        bounds = (self._cuts - mean[:, None]) / np.sqrt(variance + NOISE)[:, None]
        return np.asarray(np.diff(scipy.special.ndtr(bounds), axis=1))

    def _without(self, chances: Floats, is_ruled_out: NDArray[np.bool_]) -> Floats:
        return np.where(is_ruled_out[:, None], self._left_out, chances)

    def _cuts_between_amounts(self) -> Floats:
        """Return the strength from which each amount is earned, from minus to plus infinity.

        An answer that states an idea mostly earns its closest wording's points, or part of them.
        """
        model, most = self.model, max(map(len, self.amounts))
        cuts = np.full((len(model.ideas), most + 1, len(model.readings)), np.inf)
        cuts[:, 0] = -np.inf
        for n, (idea, (_, *amounts)) in enumerate(zip(model.ideas, self.amounts, strict=True)):
            is_part = ~np.isin(amounts, [wording.points for wording in idea.wordings])
            width_of_a_part = _WIDTH_OF_THE_PARTS / (is_part.sum() + 1)
            widths = np.where(is_part, width_of_a_part, _WIDTH_OF_A_WORDING)
            starts = np.cumsum(widths) - widths
            closest = (np.array(amounts)[:, None] == model.closest[n]).argmax(axis=0)
            is_better = np.arange(len(amounts))[:, None] > closest
            beyond = is_better * (_TO_A_BETTER_WORDING + np.maximum(model.mean[n], 0))
            cuts[n, 1 : len(amounts) + 1] = starts[:, None] - starts[closest] / 2 + beyond
        return cuts

    def _allowed_by_marks(self, chances: Floats) -> Floats:
        """Return 1 for each amount that an answer's own mark allows, and 0 for the others.

        An item's points go to its likeliest steps, and so do words that come with no points.
        """
        model, marks, allowed = self.model, self._marks, np.ones_like(chances)
        for item in dict.fromkeys(idea.item for idea in model.ideas):
            steps = [n for n, idea in enumerate(model.ideas) if idea.item == item]
            if scored := [n for n, mark in marks.items() if item in mark.items]:
                sums = Sums([model.ideas[n] for n in steps], [self.amounts[n] for n in steps])
                misses = np.abs(sums.totals[:, None] - [marks[n].items[item] for n in scored])
                is_nearest = misses <= misses.min(axis=0) + _TINY
                path = sums.likeliest(chances[steps][..., scored] + _TINY, 1.0 * is_nearest)
                for step, earned in zip(steps, path, strict=True):
                    allowed[step][:, scored] = np.arange(allowed.shape[1])[:, None] == earned
            for n, mark in marks.items():
                if mark.spans and item not in mark.items and self.chosen_words(steps[0], n):
                    allowed[steps[model.mean[steps, n].argmax()], 0, n] = 0
        return allowed
