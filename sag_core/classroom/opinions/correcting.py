"""From a run's opinions, the reference grader's and the marks to a question's proposals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sag_core.classroom.checking import is_off
from sag_core.classroom.opinions.trust import Opinions, weigh
from sag_core.classroom.ordering import FEWEST_MARKS
from sag_core.classroom.proposals import Proposal
from sag_core.classroom.review import Review, TrackRecord
from sag_core.metrics.estimate import Floats
from sag_core.records import Answer, AnswerKey, Prediction, Scale

_MOST_MARKS = 300
"""A question's run is corrected by this many marks, as the time grows with their cube."""
_LEAST_SURENESS, _MOST_SURENESS = 0.5, 1.2
_MOST_SHARE_OFF = 1 / 3


@dataclass(frozen=True)
class TwoGraders:
    """What a run and the reference grader make of one question's answers."""

    by_run: Review
    """The answers, with the run's opinions as their proposals."""
    by_reference: Mapping[AnswerKey, Prediction]
    """The reference grader's prediction for each answer that it has read, without its own mark."""

    @property
    def scale(self) -> Scale:
        assert self.by_run.question.scale
        return self.by_run.question.scale

    @cached_property
    def marked(self) -> list[Answer]:
        """The answers whose marks correct the run, those that were given here first."""
        marked = (g.first for g in (*self.by_run.compared, *self.by_run.flagged_and_compared))
        return sorted(marked, key=lambda answer: not answer.is_reviewed)[:_MOST_MARKS]

    @cached_property
    def opinions_on_marked(self) -> Opinions:
        return self.opinions_on(self.marked)

    def opinions_on(self, answers: Sequence[Answer]) -> Opinions:
        """Return the numbers that are weighed for these answers, which begin with the `marked`."""
        scale, predictions = self.scale, list(map(self.opinion, answers))
        levels = np.array(scale.levels)
        values = np.array([prediction.value for prediction in predictions])
        marks = np.array([answer.score for answer in self.marked], float)
        given = np.abs(marks[:, None] - levels).argmin(axis=1)
        return Opinions(
            levels=(levels - scale.lowest) / scale.width,
            texts=[answer.text for answer in answers],
            values=((values - scale.lowest) / scale.width).clip(0, 1),
            sureness=_sureness(predictions),
            reference=self._chances_by_reference(answers, given),
            given=given,
        )

    def _chances_by_reference(self, answers: Sequence[Answer], given: np.ndarray) -> Floats:
        """Return each answer's chances. With no reading, those are the other marks' frequencies."""
        levels = len(self.scale.levels)
        counts = np.tile(np.bincount(given, minlength=levels) + 4 / levels, (len(answers), 1))
        counts[np.arange(len(given)), given] -= 1
        chances: Floats = counts / counts.sum(axis=1, keepdims=True)
        for row, answer in zip(chances, answers, strict=True):
            if (read := self.by_reference.get(answer.key)) and read.probabilities:
                row[:] = read.probabilities
        return chances

    def opinion(self, answer: Answer) -> Prediction:
        """Return the run's prediction for an answer to which it gave a score."""
        prediction = self.by_run.proposal(answer).prediction
        assert prediction
        return prediction

    def record(self, chances: Floats | None = None) -> TrackRecord:
        """Return how the run did on the marks: as these chances correct it, or else as it is."""
        predictions = list(map(self.opinion, self.marked))
        if chances is not None:
            rows = chances[: len(predictions)]
            predictions = [_predicted(row, self.scale) for row in rows]
        marks = [answer.score or 0.0 for answer in self.marked]
        return TrackRecord(self.scale, list(zip(predictions, marks, strict=True)))


def corrected(here: TwoGraders, others: Sequence[TwoGraders]) -> Review:
    """Return a question's answers with the run's opinions as the marks correct them.

    `others` are the teacher's other questions. A marked answer's proposal is made without its own
    mark. The opinions stand as they are until there are two marks, as one may be a slip.
    """
    review, scale = here.by_run, here.scale
    others = [other for other in others if other.marked]
    marked = {answer.key for answer in here.marked}
    scored = (a for a in review.answers if review.proposal(a).proposed is not None)
    answers = [*here.marked, *(answer for answer in scored if answer.key not in marked)]
    proposals = {key: replace(p, opinion=p.prediction) for key, p in review.proposals.items()}
    if not answers or not scale.width:
        return replace(review, proposals=proposals)
    chances, *elsewhere = weigh(
        [here.opinions_on(answers), *(other.opinions_on_marked for other in others)]
    )
    marks, gains, disputed = sum(len(question.marked) for question in (here, *others)), {}, {}
    for answer, row in zip(answers, chances, strict=True):
        if marks > 1:
            proposals[answer.key] = _with_chances(proposals[answer.key], row, scale)
        errors = np.array(scale.levels) - (proposals[answer.key].proposed or 0.0)
        gains[answer.key] = float(row @ errors**2)
        second = here.by_reference.get(answer.key)
        if second and is_off(here.opinion(answer).score, second.score, scale):
            disputed[answer.key] = second.score
    records = [*review.other_records, *map(TwoGraders.record, others, elsewhere)]
    # Imported scores may be another class's, so they count as a record from elsewhere.
    imported = {a.key for a in review.answers if a.score is not None and not a.is_reviewed}
    pairs = [(proposals[a.key].prediction, a.score) for a in here.marked if a.key in imported]
    records.append(TrackRecord(scale, [(p, s) for p, s in pairs if p and s is not None]))
    return replace(
        review,
        proposals=proposals,
        gains=gains,
        disputed=disputed,
        other_records=records,
        run_records=[question.record() for question in (here, *others) if question.marked],
        doubts_run=_is_doubted(here, records),
    )


def _is_doubted(here: TwoGraders, elsewhere: Sequence[TrackRecord]) -> bool:
    """Return whether the run was off on several marks given here, or often so elsewhere.

    Elsewhere, it counts as the marks corrected it.
    """
    given = ((here.opinion(a).score, a.score or 0.0) for a in here.marked if a.is_reviewed)
    off = [is_off(said.score, mark, r.scale) for r in elsewhere for said, mark in r.pairs]
    is_often_off = len(off) >= FEWEST_MARKS and sum(off) > _MOST_SHARE_OFF * len(off)
    return is_often_off or sum(is_off(said, mark, here.scale) for said, mark in given) > 1


def _sureness(predictions: Sequence[Prediction]) -> Floats:
    """Return each confidence as a multiple of the run's usual one; 1 where it states none."""
    stated = np.array([prediction.confidence for prediction in predictions], float)
    if not (stated > 0).any():
        return np.ones(len(stated))
    relative = np.nan_to_num(stated / np.nanmean(stated), nan=1.0)
    return np.asarray(relative.clip(_LEAST_SURENESS, _MOST_SURENESS))


def _predicted(chances: Floats, scale: Scale) -> Prediction:
    """Return the prediction of the median level, which is off by the fewest points on average."""
    median = int((chances.cumsum() >= 0.5).argmax())
    value, confidence = float(chances @ scale.levels), float(chances[median])
    return Prediction(scale.levels[median], value, confidence, tuple(chances.tolist()))


def _with_chances(proposal: Proposal, chances: Floats, scale: Scale) -> Proposal:
    """Return a run's proposal under these chances. Its reasons stay only with its own score."""
    assert proposal.opinion
    new = _predicted(chances, scale)
    if new.score == proposal.opinion.score:
        new = replace(proposal.opinion, confidence=new.confidence, probabilities=new.probabilities)
    return replace(proposal, prediction=new)
