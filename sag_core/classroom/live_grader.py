"""The live grader: ideas and proposals that follow each mark and tick, with no training step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
from sag_core.classroom.review import Findings, Review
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
from sag_core.store.grading.readings import load_readings, read_texts, save_readings

_READ_AT_ONCE = 256


class LiveGrader:
    """The reference grader for one question's answers, whatever marks they get.

    `readings` are by the answer's text. An answer with none gets no proposal from it.
    """

    def __init__(
        self, question: Question, texts: Sequence[str], readings: Mapping[str, Reading]
    ) -> None:
        self._question = question
        self._read = [n for n, text in enumerate(texts) if text in readings]
        keys = group_keys(question, tuple(texts))
        self._alike = [keys[n] for n in self._read]
        self._model = QuestionModel(question, [readings[texts[n]] for n in self._read])
        self._items = {idea.item for idea in ideas_of(question)}
        # A page asks again and again under the same marks.
        self._posterior = lru_cache(maxsize=2)(self._posterior_given)

    def _posterior_given(
        self, answers: tuple[Answer, ...], others: tuple[Leniency, ...]
    ) -> tuple[Posterior, list[Prediction]]:
        """Return the model under the answers' marks, and its prediction for each that is read."""
        # Near-identical answers count once, as they were marked at once.
        first: dict[object, tuple[int, Mark]] = {}
        for position, n in enumerate(self._read):
            if mark := self._mark_of(answers[n]):
                same = self._alike[position], mark.score, tuple(mark.items.items())
                if same not in first or mark.spans:
                    first[same] = position, mark
        posterior = self._model.posterior(dict(first.values()), others)
        return posterior, posterior.predictions()

    def _mark_of(self, answer: Answer) -> Mark | None:
        """Return what the teacher has said of the answer and of today's ideas, if anything."""
        score, ticks = answer.score, answer.ticks
        given = item_points(self._question, ticks) if ticks else answer.item_scores
        items = {item: points for item, points in given.items() if item in self._items}
        if ticks and is_fully_ticked(self._question, ticks):
            score = score_of(self._question, ticks)
        spans = tuple(span for tick in ticks if tick.item in items for span in tick.spans)
        return Mark(score, items, spans) if items or score is not None else None

    def leniency(self, answers: Sequence[Answer]) -> Leniency:
        """Return what these answers' marks say of the teacher, for the other questions."""
        return self._posterior(tuple(answers), ())[0].leniency

    def review(self, answers: Sequence[Answer], others: Sequence[Leniency] = ()) -> Review:
        """Return the answers with proposals. A marked one's is made without its own mark."""
        posterior, predictions = self._posterior(tuple(answers), tuple(others))
        keys = [answers[n].key for n in self._read]
        proposals = screening_only(self._question, answers)
        for key, prediction in zip(keys, predictions, strict=True):
            proposals[key] = screened(prediction, proposals[key].reason)
        gains = dict(zip(keys, posterior.gains.tolist(), strict=True))
        pending = as_pending(proposals, self._question, by_cues=False)
        return Review(self._question, answers, pending, gains, "marks")

    def findings(
        self,
        answers: Sequence[Answer],
        others: Sequence[Leniency],
        scores: Mapping[AnswerKey, float],
    ) -> Findings:
        """Return each read answer's findings. Where `scores` has its score, they explain that."""
        posterior, predictions = self._posterior(tuple(answers), tuple(others))
        keys = [answers[n].key for n in self._read]
        known = {position: scores[key] for position, key in enumerate(keys) if key in scores}
        explained = posterior.explain(known)
        return {key: explained.get(n, predictions[n]).findings for n, key in enumerate(keys)}


def stored_grader(
    dataset: Dataset, question: Question, answers: Sequence[Answer]
) -> LiveGrader | None:
    """Return the live grader of the stored readings. None until `store_readings` has made some."""
    if why_ungradable(question):
        return None
    known = read_texts(dataset, question.question_id, reading_key(question))
    if not known:
        return None
    # A mark raises the revision, and changes nothing that a live grader holds.
    texts = tuple(answer.text for answer in answers)
    return _grader(replace(dataset, revision=0), question, texts, frozenset(known))


@lru_cache(maxsize=32)
def _grader(
    dataset: Dataset, question: Question, texts: tuple[str, ...], known: frozenset[str]
) -> LiveGrader:
    stored = load_readings(dataset, question.question_id, reading_key(question))
    readings = {text: from_json(Reading, stored[text]) for text in known & stored.keys()}
    return LiveGrader(question, texts, readings)


def review_before_reading(question: Question, answers: Sequence[Answer]) -> Review:
    """The answers while there are no readings: screened, and with the rubric's rule if any."""
    # A list of whole ideas was not written to be matched.
    has_rule = not (is_made_of_ideas(question.rubric) or lacks_matcher(question))
    found = (rule_proposals if has_rule else screening_only)(question, answers)
    proposals = as_pending(found, question, by_cues=True)
    return Review(question, answers, proposals, basis="rule")


def unread_texts(dataset: Dataset, question: Question, answers: Sequence[Answer]) -> list[str]:
    """The distinct texts that have no reading under the question as it is now."""
    if why_ungradable(question):
        return []
    known = read_texts(dataset, question.question_id, reading_key(question))
    return [text for text in dict.fromkeys(a.text for a in answers) if text not in known]


def is_read(dataset: Dataset, question: Question, answers: Sequence[Answer]) -> bool:
    """Return whether `store_readings` has nothing left to do for these answers."""
    return not (unread_texts(dataset, question, answers) or lacks_matcher(question))


def store_readings(dataset: Dataset, question: Question, progress: Progress) -> None:
    """Compare the question's unread answers with its model answers, and store what is found."""
    name = question.question_id
    if question.rubric:
        matcher_of(question, download=True)
    texts = unread_texts(dataset, question, load_answers(dataset, [name]))
    for start in range(0, len(texts), _READ_AT_ONCE):
        part = texts[start : start + _READ_AT_ONCE]
        share = progress.part(start / len(texts), (start + len(part)) / len(texts))
        readings = read_answers(
            question, part, cache=cache_folder(dataset.workspace, dataset.id), progress=share
        )
        contents = {text: to_json(reading) for text, reading in zip(part, readings, strict=True)}
        save_readings(dataset, name, reading_key(question), contents)
