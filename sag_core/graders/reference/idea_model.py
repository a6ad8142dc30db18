"""Each answer's chance of stating each idea, as the marks correct it. It needs no torch.

An answer states an idea if its hidden strength for that idea, plus noise, is above a cut. The
strength starts from the reading's evidence, and a Gaussian process for each idea learns how the
teacher departs from that. A tick says which side of the cut one strength is on, and a total says
something about all of an answer's strengths together.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.evidence import LIKELY, Evidence
from sag_core.graders.reference.examples import MOST_EXAMPLES, Phrases
from sag_core.graders.reference.ideas import ideas_of
from sag_core.graders.reference.marks import Mark
from sag_core.graders.reference.ordinal import Terms, propagate
from sag_core.graders.reference.reading import Reading
from sag_core.graders.reference.scoring import amounts_of, score_of_total
from sag_core.graders.reference.sums import Indices, Sums
from sag_core.metrics.estimate import Floats
from sag_core.records import Question

MOST_TEACHING = 200
"""The ideas learn from this many marks, those with ticks first, as time grows with their cube."""
_VARIANCES = {"strictness": 0.6, "evidence": 0.1, "words": 1.0, "meaning": 1.0, "paraphrase": 0.6}
_WEIGHT_OF_THE_EXAMPLES = 5.0
_NOISE = 0.15
_PARAPHRASE_REACH = 0.25
_SUREST = 0.002
_WIDTH_OF_A_WORDING, _WIDTH_OF_THE_PARTS, _TO_A_BETTER_WORDING = 0.1, 2.0, 2.0
"""How much strength lies between an idea's cuts."""
_SLIP = {True: (2.0, 4.0), False: (1.0, 3.0)}
"""With and without a rubric, the log odds against a score that the ideas do not come to, and what
is added to them for a distance of the whole scale."""
_TINY = 1e-12


class IdeaModel:
    """One question's ideas in its answers, ready to take marks. Arrays are by (idea, answer)."""

    def __init__(self, question: Question, readings: Sequence[Reading]) -> None:
        self.question, self.readings, self.ideas = question, readings, ideas_of(question)
        by_idea = [[reading.ideas[n] for reading in readings] for n in range(len(self.ideas))]
        chances = np.array([[each.chance for each in row] for row in by_idea], float)
        denied = np.array([[each.denied for each in row] for row in by_idea], float)
        is_excluded = np.array([[each.is_excluded for each in row] for row in by_idea], bool)
        is_blank = np.array([reading.is_blank for reading in readings], bool)
        self.is_barred = (denied >= LIKELY) | is_excluded | is_blank
        """Where only a tick can make the idea found."""
        self.closest = np.array(
            [
                [idea.wordings[each.wording].points for each in row]
                for idea, row in zip(self.ideas, by_idea, strict=True)
            ]
        )
        """The points of the wording that each answer comes closest to."""
        self.evidence = ndtri((chances * (1 - denied)).clip(_SUREST, 1 - _SUREST))
        self._words = list(map(_word_table, by_idea))
        variances = _VARIANCES | {
            "evidence": _VARIANCES["evidence"] * self.evidence**2,
            "words": _VARIANCES["words"] * np.array([(t**2).sum(axis=1) for t in self._words]),
        }
        self.variance: Floats = np.asarray(sum(variances.values()))
        self.deviation = np.sqrt(self.variance + _NOISE)

    def given(self, marks: Mapping[int, Mark]) -> "IdeaChances":
        """Return the chances under these marks, which are by position among the readings."""
        return IdeaChances(self, marks)

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases(self.readings, len(self.ideas))

    def covariance_with(self, marked: Indices) -> Floats:
        """Return the prior covariance of the strengths, by (idea, answer, marked answer)."""
        bearing = self.phrases.bearing
        cosines = (bearing @ bearing[:, marked].mT).clip(-1, 1)
        alike = _VARIANCES["meaning"] * cosines
        alike += _VARIANCES["paraphrase"] * np.exp((cosines - 1) / _PARAPHRASE_REACH)
        alike += _VARIANCES["words"] * np.array([table @ table[marked].T for table in self._words])
        evidence = self.evidence[:, :, None] * self.evidence[:, None, marked]
        return np.asarray(_VARIANCES["strictness"] + _VARIANCES["evidence"] * evidence + alike)


class IdeaChances:
    """What the marks make of each idea in each answer. Arrays are by (idea, amount, answer)."""

    def __init__(self, model: IdeaModel, marks: Mapping[int, Mark]) -> None:
        question, self.model, self.marks = model.question, model, marks
        assert question.scale
        self.amounts = amounts_of(question, marks.values())
        self.sums = Sums(model.ideas, self.amounts)
        levels = np.array(question.scale.levels)
        self.scores = np.array([score_of_total(question, t) for t in self.sums.totals.tolist()])
        """The score that each of the sums' totals comes to."""
        distances = np.abs(self.scores[:, None] - levels) / question.scale.width
        against, by_distance = _SLIP[bool(question.rubric)]
        self.fits: Floats = np.exp(-against * (distances > 0) - by_distance * distances)
        """How well each total accounts for each level of the scale, where 1 is fully."""
        self._mean = model.evidence * model.deviation
        self._cuts = self._cuts_between_amounts()
        self.ticks = self._ticks(self._chances(self._mean, model.variance))
        """1 for each amount that the answer's own mark allows, and else 0."""
        self.phrases: Indices | None = None
        """Where ticked answers are examples, the phrase that is most like theirs for each idea."""
        self._follow_examples()
        mean, variance = self._learn(levels)
        self.chances = self._barred(self._chances(mean, variance))
        """The chance of each amount. For a marked answer, its own mark is left out."""

    @cached_property
    def is_ticked(self) -> NDArray[np.bool_]:
        """Whether the answer's own mark says if the idea is stated, by (idea, answer)."""
        return np.asarray(~self.ticks.all(axis=1))

    @cached_property
    def with_own_ticks(self) -> Floats:
        """The chances, with those that the answer's own mark rules out at 0."""
        allowed = np.where(self.is_ticked[:, None], self.ticks * (self.chances + _TINY), 0)
        allowed *= np.isfinite(self._cuts[:, :-1]) | (np.arange(allowed.shape[1]) == 0)[:, None]
        allowed /= allowed.sum(axis=1, keepdims=True).clip(_TINY**2)
        return np.where(self.is_ticked[:, None], allowed, self.chances)

    def _follow_examples(self) -> None:
        """Move each strength by how much the answer resembles those that have the idea."""
        model = self.model
        ticked = [n for n in self.marks if self.is_ticked[:, n].any() and model.readings[n].phrases]
        examples = np.array(sorted(ticked, key=lambda n: not self.marks[n].spans)[:MOST_EXAMPLES])
        if len(examples) < 2:
            return
        stated = self.is_ticked[:, examples] * (1 - 2 * self.ticks[:, 0, examples])
        words = {
            (n, position): self.chosen_words(n, position)
            for position in examples.tolist()
            for n in range(len(model.ideas))
        }
        resemblance = model.phrases.resemblance(examples, stated.astype(np.float32), words)
        self._mean = self._mean + _WEIGHT_OF_THE_EXAMPLES * resemblance.gains * model.deviation
        self.phrases = resemblance.phrases

    def chosen_words(self, idea: int, position: int) -> list[Range]:
        """Return the words in which, by the answer's mark, it states this idea's item."""
        wanted = self.model.ideas[idea]
        against = "negative" if wanted.points >= 0 else "positive"
        spans = self.marks[position].spans if position in self.marks else ()
        return [(s.start, s.end) for s in spans if s.item == wanted.item and s.polarity != against]

    def _learn(self, levels: Floats) -> tuple[Floats, Floats]:
        """Return the mean and variance of each strength, given the other answers' marks."""
        model, marks = self.model, self.marks
        written = [n for n in marks if not model.readings[n].is_blank]
        written.sort(key=lambda n: not (marks[n].items or marks[n].spans))
        marked = np.array(written[:MOST_TEACHING], np.intp)
        if not len(marked):
            return self._mean, model.variance
        fits = np.ones((len(self.scores), len(marked)))
        for column, n in enumerate(marked.tolist()):
            if (score := marks[n].score) is not None:
                fits[:, column] = self.fits[:, np.abs(levels - score).argmin()]
        ticks = self.ticks[..., marked]
        cuts = self._cuts[..., marked] - self._mean[:, None, marked]

        def terms(mean: Floats, variance: Floats) -> Terms:
            deviation = np.sqrt(variance + _NOISE)
            bounds = (cuts - mean[:, None]) / deviation[:, None]
            chances = np.diff(ndtr(bounds), axis=1)
            # A tick may be a slip, which also keeps the digits where it is far from the prior.
            support = self.sums.support((chances + _TINY) * ticks, fits) * ticks
            support = support / support.max(axis=1, keepdims=True) + _SUREST
            density = np.exp(-(bounds**2) / 2) / np.sqrt(2 * np.pi)
            whole = (support * chances).sum(axis=1)
            slope = -(support * np.diff(density, axis=1)).sum(axis=1) / whole
            bend = (support * np.diff(np.nan_to_num(bounds) * density, axis=1)).sum(axis=1) / whole
            return slope / deviation, (slope**2 + bend) / deviation**2

        across = model.covariance_with(marked)
        sites = propagate(across[:, marked], terms, settled=0.03)
        pull = across @ sites.inverse
        mean = (pull @ sites.residuals[..., None])[..., 0]
        variance = np.maximum(model.variance - (pull * across).sum(axis=2), 0)
        mean[:, marked], variance[:, marked] = sites.held_out()
        return self._mean + mean, variance

    def _chances(self, mean: Floats, variance: Floats) -> Floats:
        bounds = (self._cuts - mean[:, None]) / np.sqrt(variance + _NOISE)[:, None]
        return np.asarray(np.diff(ndtr(bounds), axis=1))

    def _barred(self, chances: Floats) -> Floats:
        left_out = (np.arange(chances.shape[1]) == 0)[:, None]
        return np.where(self.model.is_barred[:, None], left_out, chances)

    def _cuts_between_amounts(self) -> Floats:
        """Return the strength from which each amount is earned, from minus to plus infinity.

        An answer that states an idea mostly earns its closest wording's points, or part of them.
        """
        model = self.model
        cuts = np.full(
            (len(model.ideas), max(map(len, self.amounts)) + 1, len(model.readings)), 0.0
        )
        cuts[:, 0], cuts[:, 1:] = -np.inf, np.inf
        for n, (idea, (_, *amounts)) in enumerate(zip(model.ideas, self.amounts, strict=True)):
            is_part = ~np.isin(amounts, [wording.points for wording in idea.wordings])
            width_of_a_part = _WIDTH_OF_THE_PARTS / (is_part.sum() + 1)
            widths = np.where(is_part, 2 * width_of_a_part, _WIDTH_OF_A_WORDING)
            starts = np.cumsum(widths) - widths
            closest = (np.array(amounts)[:, None] == model.closest[n]).argmax(axis=0)
            centred = starts[:, None] - starts[closest] / 2
            is_better = np.arange(len(amounts))[:, None] > closest
            beyond = _TO_A_BETTER_WORDING + np.maximum(self._mean[n], 0)
            cuts[n, 1 : len(amounts) + 1] = centred + is_better * beyond
        return cuts

    def _ticks(self, chances: Floats) -> Floats:
        """Return which amounts each mark allows. An item's points go to its likeliest steps."""
        model, ticks = self.model, np.ones_like(chances)
        for item in dict.fromkeys(idea.item for idea in model.ideas):
            steps = [n for n, idea in enumerate(model.ideas) if idea.item == item]
            if scored := [n for n, mark in self.marks.items() if item in mark.items]:
                sums = Sums([model.ideas[n] for n in steps], [self.amounts[n] for n in steps])
                misses = np.abs(sums.totals[:, None] - [self.marks[n].items[item] for n in scored])
                is_nearest = misses <= misses.min(axis=0) + _TINY
                path = sums.likeliest(chances[steps][..., scored] + _TINY, 1.0 * is_nearest)
                for step, earned in zip(steps, path, strict=True):
                    ticks[step][:, scored] = np.arange(ticks.shape[1])[:, None] == earned
            for n, mark in self.marks.items():
                if mark.spans and item not in mark.items and self.chosen_words(steps[0], n):
                    ticks[max(steps, key=lambda step: self._mean[step, n]), 0, n] = 0
        return ticks


def _word_table(evidence: Sequence[Evidence]) -> Floats:
    """Return how well each answer matches each word of one idea's wordings, around 0."""
    lengths = {each.wording: len(each.words) for each in evidence if each.words}
    longest = max(lengths.values(), default=0)
    table = np.zeros((len(evidence), max(lengths, default=0) + 1, longest), np.float32)
    for row, each in zip(table, evidence, strict=True):
        if each.words:
            centred = 2 * np.array(each.words) / 9 - 1
            row[each.wording, : len(centred)] = centred / np.sqrt(len(centred))
    return np.asarray(table.reshape(len(evidence), table.shape[1] * longest), float)
