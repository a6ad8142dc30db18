"""Proposals from the model answer that follow the teacher's marks, with no training step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from sag_core.classroom.ideas import is_made_of_ideas
from sag_core.classroom.near_identical import group_keys
from sag_core.classroom.proposals import (
    Proposal,
    as_pending,
    lacks_matcher,
    matcher_of,
    rule_proposals,
    screened,
    screening_only,
)
from sag_core.classroom.review import Basis, Review
from sag_core.graders.reference import (
    Leniency,
    QuestionModel,
    Reading,
    read_answers,
    reading_key,
    why_ungradable,
)
from sag_core.progress import Progress
from sag_core.records import Answer, AnswerKey, Prediction, Question
from sag_core.rubric import negation_caveat
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, load_answers
from sag_core.store.disk.cache import cache_folder
from sag_core.store.grading.readings import load_readings, read_texts, save_readings

_READ_AT_ONCE = 256
_FEWEST_TO_COMPARE = 5
"""With fewer marks, luck decides which grader fits them best, so none takes over."""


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
        self._unmarked = self._model.posterior({}).predictions()

    def _marks(self, answers: Sequence[Answer]) -> dict[int, float]:
        """The marks by position. Near-identical answers count once, as they were marked at once."""
        first: dict[tuple[tuple[str, ...], float], int] = {}
        for position, n in enumerate(self._read):
            if (score := answers[n].score) is not None:
                first.setdefault((self._alike[position], score), position)
        return {position: score for (_, score), position in first.items()}

    def leniency(self, answers: Sequence[Answer]) -> Leniency:
        """What these answers' marks say of the teacher, for the live graders of other questions."""
        return self._model.posterior(self._marks(answers)).leniency

    def review(self, answers: Sequence[Answer], others: Sequence[Leniency] = ()) -> Review:
        """The answers with proposals. A marked one's is made without its own mark."""
        marks, read = self._marks(answers), [answers[n] for n in self._read]
        posterior = self._model.posterior(marks, others)
        followed, proposals = posterior.predictions(), _by_rule(self._question, answers)
        candidates: dict[Basis, Sequence[Prediction | None]] = {
            "marks": followed,
            "model answer": self._unmarked,
        }
        if _has_rule(self._question) and not negation_caveat(self._question.language):
            candidates["rule"] = [proposals[answer.key].prediction for answer in read]
        basis = _best(candidates, marks) if len(marks) >= _FEWEST_TO_COMPARE else "marks"
        for answer, from_marks, best in zip(read, followed, candidates[basis], strict=True):
            assert best
            prediction = _with_score(from_marks, best.score, self._question)
            proposals[answer.key] = screened(prediction, proposals[answer.key].reason)
        for answer in set(answers).difference(read):
            proposals[answer.key] = Proposal(None, proposals[answer.key].reason)
        gains = {
            answer.key: float(gain) for answer, gain in zip(read, posterior.gains, strict=True)
        }
        pending = as_pending(proposals, self._question, by_cues=False)
        return Review(self._question, answers, pending, gains, basis)


def _best(
    candidates: Mapping[Basis, Sequence[Prediction | None]], marks: Mapping[int, float]
) -> Basis:
    """The candidate whose scores are nearest to the marks; the first of equals."""

    def error(basis: Basis) -> float:
        current = candidates[basis]
        return sum(abs(p.score - score) for n, score in marks.items() if (p := current[n]))

    return min(candidates, key=error)


def _with_score(prediction: Prediction, score: float, question: Question) -> Prediction:
    """The prediction with another candidate's score, and its own chance that this is right."""
    if score == prediction.score or not question.scale:
        return prediction
    confidence = prediction.probabilities[question.scale.levels.index(score)]
    return replace(prediction, score=score, value=score, confidence=confidence)


def _has_keyphrases(question: Question) -> bool:
    """Whether the rubric was written to be matched, as a list of whole ideas is not."""
    return not is_made_of_ideas(question.rubric)


def _has_rule(question: Question) -> bool:
    """Return whether the rubric's rule can score answers now, with the matcher that it names."""
    return _has_keyphrases(question) and not lacks_matcher(question)


def _by_rule(question: Question, answers: Sequence[Answer]) -> dict[AnswerKey, Proposal]:
    """Each answer's screening and, if the rubric has keyphrases, the rule's score."""
    return (rule_proposals if _has_rule(question) else screening_only)(question, answers)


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
    proposals = as_pending(_by_rule(question, answers), question, by_cues=True)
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
