"""The live grader: ideas and proposals that follow each mark and tick, with no training step."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.classroom.ideas import is_made_of_ideas
from sag_core.classroom.near_identical import group_keys
from sag_core.classroom.proposals import (
    as_pending,
    lacks_matcher,
    matcher_of,
    rule_proposals,
    screened,
    screening_only,
)
from sag_core.classroom.review import Findings, Review, TrackRecord
from sag_core.classroom.ticks import is_fully_ticked, item_points, score_of
from sag_core.graders.reference import (
    Leniency,
    Mark,
    Posterior,
    QuestionModel,
    Reading,
    ideas_of,
    read_answers,
    reading_key,
    why_ungradable,
)
from sag_core.progress import Progress
from sag_core.records import Answer, AnswerKey, Prediction, Question
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, load_answers
from sag_core.store.disk.cache import cache_folder
from sag_core.store.grading.earlier_classes import EarlierClass, earlier_classes
from sag_core.store.grading.readings import load_readings, read_texts, save_readings

_READ_AT_ONCE = 256
_CONTRADICTION = math.log(10)
"""Earlier classes' marks are left out once a class's own are this much likelier without them."""
_SLIP = 0.01
"""The chance of any mark at all, so that one slip of the hand decides nothing."""


@dataclass(frozen=True)
class _Fit:
    """The model under some marks, with its prediction for each answer that is read."""

    posterior: Posterior
    predictions: list[Prediction]
    contradicts_earlier: bool
    """Whether the class's own marks speak against the earlier classes', which are then left out."""


class LiveGrader:
    """The reference grader for one question's answers, whatever marks they get.

    `readings` are by the answer's text. An answer with none gets no proposal from it.
    `earlier` has the marked answers of each class that answered the question before.
    """

    def __init__(
        self,
        question: Question,
        texts: Sequence[str],
        readings: Mapping[str, Reading],
        earlier: Sequence[Sequence[Answer]] = (),
    ) -> None:
        self._question = question
        self._items = {idea.item for idea in ideas_of(question)}
        self._read = [n for n, text in enumerate(texts) if text in readings]
        keys = group_keys(question, tuple(texts))
        self._alike = [keys[n] for n in self._read]
        # The model holds this class's answers first, and then those of each earlier one.
        in_model = [texts[n] for n in self._read]
        self._earlier: list[tuple[list[Answer], dict[int, Mark]]] = []
        for answers in earlier:
            if read := [answer for answer in answers if answer.text in readings]:
                alike = group_keys(question, tuple(answer.text for answer in read))
                self._earlier.append((read, self._marks(read, alike, len(in_model))))
                in_model += [answer.text for answer in read]
        self._model = QuestionModel(question, [readings[text] for text in in_model])
        # A page asks again and again under the same marks.
        self._fit = lru_cache(maxsize=2)(self._fit_to)

    def _fit_to(self, answers: tuple[Answer, ...], others: tuple[Leniency, ...]) -> _Fit:
        own = self._marks([answers[n] for n in self._read], self._alike)
        earlier = {n: mark for _, marks in self._earlier for n, mark in marks.items()}
        posterior = self._model.posterior(earlier | own, others)
        if earlier and len(own) > 1:
            alone = self._model.posterior(own, others)
            if self._surprise(posterior, own) - self._surprise(alone, own) > _CONTRADICTION:
                return _Fit(alone, alone.predictions(), True)
        return _Fit(posterior, posterior.predictions(), False)

    def _surprise(self, posterior: Posterior, marks: Mapping[int, Mark]) -> float:
        """Return minus the log of the chance of the marks, each predicted without itself."""
        scale = self._model.scale
        chances = (
            posterior.probabilities[position, scale.levels.index(scale.nearest(mark.score))]
            for position, mark in marks.items()
            if mark.score is not None
        )
        return -sum(math.log(chance + _SLIP) for chance in chances)

    def _marks(
        self, answers: Sequence[Answer], alike: Sequence[object], start: int = 0
    ) -> dict[int, Mark]:
        """Return one class's marks by position in the model, where its answers begin at `start`."""
        # Near-identical answers count once, as they were marked at once.
        first: dict[object, tuple[int, Mark]] = {}
        for position, (answer, key) in enumerate(zip(answers, alike, strict=True), start):
            if mark := self._mark_of(answer):
                same = key, mark.score, tuple(mark.items.items())
                if same not in first or mark.spans:
                    first[same] = position, mark
        return dict(first.values())

    def _mark_of(self, answer: Answer) -> Mark | None:
        """Return what the teacher has said of the answer and of today's ideas, if anything."""
        if answer.is_marked_along:  # or it would give away the mark that it was given with
            return None
        score, ticks = answer.score, answer.ticks
        given = item_points(self._question, ticks) if ticks else answer.item_scores
        items = {item: points for item, points in given.items() if item in self._items}
        if ticks and is_fully_ticked(self._question, ticks):
            score = score_of(self._question, ticks)
        spans = tuple(span for tick in ticks if tick.item in items for span in tick.spans)
        return Mark(score, items, spans) if items or score is not None else None

    def leniency(self, answers: Sequence[Answer]) -> Leniency:
        """Return what these answers' marks say of the teacher, for the other questions."""
        return self._fit(tuple(answers), ()).posterior.leniency

    def review(self, answers: Sequence[Answer], others: Sequence[Leniency] = ()) -> Review:
        """Return the answers with proposals. A marked one's is made without its own mark."""
        fit, keys = self._fit(tuple(answers), tuple(others)), [answers[n].key for n in self._read]
        proposals = screening_only(self._question, answers)
        for key, prediction in zip(keys, fit.predictions, strict=False):
            proposals[key] = screened(prediction, proposals[key].reason)
        gains = dict(zip(keys, fit.posterior.gains.tolist(), strict=False))
        pending = as_pending(proposals, self._question, by_cues=False)
        review = Review(self._question, answers, pending, gains, "marks")
        if fit.contradicts_earlier:
            return replace(review, contradicts_earlier=True)
        levels = self._model.scale.levels
        return replace(
            review,
            earlier_marks=[a for marked, _ in self._earlier for a in marked if a.score in levels],
            other_records=[self._record(marks, fit) for _, marks in self._earlier],
        )

    def _record(self, marks: Mapping[int, Mark], fit: _Fit) -> TrackRecord:
        """Return how well each of an earlier class's marks is predicted without itself."""
        pairs = [
            (fit.predictions[position], mark.score)
            for position, mark in marks.items()
            if mark.score is not None and not self._model.readings[position].is_blank
        ]
        return TrackRecord(self._model.scale, pairs)

    def findings(
        self,
        answers: Sequence[Answer],
        others: Sequence[Leniency],
        scores: Mapping[AnswerKey, float],
    ) -> Findings:
        """Return each read answer's findings. Where `scores` has its score, they explain that."""
        fit = self._fit(tuple(answers), tuple(others))
        keys = [answers[n].key for n in self._read]
        known = {position: scores[key] for position, key in enumerate(keys) if key in scores}
        explained = fit.posterior.explain(known)
        return {key: explained.get(n, fit.predictions[n]).findings for n, key in enumerate(keys)}


def stored_grader(
    dataset: Dataset, question: Question, answers: Sequence[Answer]
) -> LiveGrader | None:
    """Return the live grader of the stored readings. None until `store_readings` has made some."""
    if why_ungradable(question):
        return None
    version = reading_key(question)
    if not (known := read_texts(dataset, question.question_id, version)):
        return None
    earlier = tuple(
        (other, frozenset(read_texts(other.dataset, other.question.question_id, version)))
        for other in earlier_classes(dataset, question)
    )
    # A mark raises the revision, and changes nothing that a live grader holds.
    texts = tuple(answer.text for answer in answers)
    return _grader(replace(dataset, revision=0), question, texts, frozenset(known), earlier)


@lru_cache(maxsize=32)
def _grader(
    dataset: Dataset,
    question: Question,
    texts: tuple[str, ...],
    known: frozenset[str],
    earlier: tuple[tuple[EarlierClass, frozenset[str]], ...],
) -> LiveGrader:
    """Return the live grader. Each class comes with its texts that are read, for the cache."""
    version, stored = reading_key(question), dict[str, object]()
    for other, read in earlier:
        wanted = read.intersection(answer.text for answer in other.marked)
        found = load_readings(other.dataset, other.question.question_id, version)
        stored |= {text: found[text] for text in wanted & found.keys()}
    found = load_readings(dataset, question.question_id, version)
    stored |= {text: found[text] for text in known & found.keys()}
    readings = {text: from_json(Reading, content) for text, content in stored.items()}
    return LiveGrader(question, texts, readings, [other.marked for other, _ in earlier])


def review_before_reading(question: Question, answers: Sequence[Answer]) -> Review:
    """The answers while there are no readings: screened, and with the rubric's rule if any."""
    # A list of whole ideas was not written to be matched.
    has_rule = not (is_made_of_ideas(question.rubric) or lacks_matcher(question))
    found = (rule_proposals if has_rule else screening_only)(question, answers)
    proposals = as_pending(found, question, by_cues=True)
    return Review(question, answers, proposals, basis="rule")


def _to_read(
    dataset: Dataset, question: Question, answers: Sequence[Answer]
) -> list[tuple[Dataset, str, list[str]]]:
    """Return the texts that have no reading under the question as it is now.

    Each class that has some comes with its id of the question. The earlier ones are first, so that
    no proposal is shown without their marks.
    """
    if why_ungradable(question):
        return []
    classes = [
        (other.dataset, other.question.question_id, other.marked)
        for other in earlier_classes(dataset, question)
    ]
    unread = []
    for holder, name, of_class in (*classes, (dataset, question.question_id, answers)):
        known = read_texts(holder, name, reading_key(question))
        if texts := [text for text in dict.fromkeys(a.text for a in of_class) if text not in known]:
            unread.append((holder, name, texts))
    return unread


def is_read(dataset: Dataset, question: Question, answers: Sequence[Answer]) -> bool:
    """Return whether `store_readings` has nothing left to do for these answers."""
    return not (_to_read(dataset, question, answers) or lacks_matcher(question))


def store_readings(dataset: Dataset, question: Question, progress: Progress) -> None:
    """Compare the question's unread answers with its model answers, and store what is found.

    What is found in an earlier class's answers is stored with that class, and goes when it does.
    """
    if question.rubric:
        matcher_of(question, download=True)
    unread = _to_read(dataset, question, load_answers(dataset, [question.question_id]))
    done, total, version = 0, sum(len(texts) for _, _, texts in unread), reading_key(question)
    for holder, name, texts in unread:
        cache = cache_folder(holder.workspace, holder.id)
        for start in range(0, len(texts), _READ_AT_ONCE):
            part = texts[start : start + _READ_AT_ONCE]
            share = progress.part(done / total, (done + len(part)) / total)
            readings = read_answers(question, part, cache=cache, progress=share)
            contents = {reading.text: to_json(reading) for reading in readings}
            save_readings(holder, name, version, contents, is_for_later_class=holder != dataset)
            done += len(part)
