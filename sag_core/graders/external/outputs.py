"""Another grader's outputs, matched with a data set's answers and put on their scales."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Self

from sag_core.errors import SagError
from sag_core.formats.files.cells import read_number
from sag_core.formats.tables.predictions import OutputRow
from sag_core.formats.tables.scores import TRUTH_SCORES, label_key, read_fraction
from sag_core.graders.base import Ability
from sag_core.records import Answer, AnswerKey, NoScore, Prediction, Question
from sag_core.store.database.codec import read_record, write_record
from sag_core.wording import number, shortened

NO_ROW = NoScore("There is no row for this answer.")
_FILE = "outputs.json"


@dataclass(frozen=True)
class Problem:
    """A row of outputs that was not used as it stands."""

    where: str
    question_id: str
    answer_id: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


@dataclass
class Outputs:
    """What a grader said about a data set's answers, and what of that could not be used."""

    results: dict[AnswerKey, Prediction | NoScore] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    """How long the grader took in all, if its rows say so."""


@dataclass(frozen=True)
class StoredOutputs:
    """A grader that only looks up its outputs. An answer whose text has changed gets none."""

    predictions: dict[str, Prediction]
    """By a hash of the answer's ids and text."""
    problems: tuple[Problem, ...]

    @classmethod
    def of(cls, outputs: Outputs, answers: Sequence[Answer]) -> Self:
        found = ((answer, outputs.results.get(answer.key)) for answer in answers)
        scored = {
            _hash(answer): result for answer, result in found if isinstance(result, Prediction)
        }
        return cls(scored, tuple(outputs.problems))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return read_record(folder / _FILE, cls)

    def save(self, folder: Path) -> None:
        write_record(folder / _FILE, self)

    @property
    def abilities(self) -> frozenset[Ability]:
        gives_reasons = any(
            prediction.rationale or prediction.quotes for prediction in self.predictions.values()
        )
        return frozenset({"quotes"} if gives_reasons else ())

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction | NoScore]:
        return [self.predictions.get(_hash(answer), NO_ROW) for answer in answers]


def _hash(answer: Answer) -> str:
    return hashlib.sha256(repr((answer.key, answer.text)).encode()).hexdigest()[:24]


def match_rows(
    rows: Sequence[OutputRow], questions: Mapping[str, Question], answers: Sequence[Answer]
) -> Outputs:
    """Return each row as its answer's result. Rows that disagree give their answer no score."""
    questions_of = defaultdict(list)
    for answer in answers:
        questions_of[answer.answer_id].append(answer.question_id)
    keys = {answer.key for answer in answers}
    outputs, odd_confidences = Outputs(), 0
    first_rows: dict[AnswerKey, OutputRow] = {}
    already_read: dict[object, tuple[Prediction | NoScore, str]] = {}  # most rows have only a score
    # A failed call comes last, as it does not count against the score of a second try.
    for given in sorted(rows, key=lambda row: bool(row.fault)):
        row = given
        if row.answer_id.endswith(".0") or row.question_id.endswith(".0"):
            row = replace(
                given,
                question_id=_stored_id(given.question_id, questions),
                answer_id=_stored_id(given.answer_id, questions_of),
            )
        names = [row.question_id] if row.question_id else questions_of.get(row.answer_id, [])
        if len(names) != 1 or (key := (names[0], row.answer_id)) not in keys:
            cause = row.fault if row.is_damaged else _why_unmatched(row, names, questions)
            outputs.problems.append(Problem(row.where, row.question_id, row.answer_id, cause))
            continue
        cells = key[0], row.predicted, row.confidence, row.rationale, row.quotes, row.fault
        if cells not in already_read:
            already_read[cells] = _read_row(questions[key[0]], row)
        result, cause = already_read[cells]
        odd_confidences += isinstance(result, Prediction) and bool(cause)
        if (first := first_rows.setdefault(key, row)) is not row:
            earlier = outputs.results[key]
            result, cause = (earlier, cause) if row.fault else _repeated(earlier, result, first)
        outputs.results[key] = result
        if cause:
            outputs.problems.append(Problem(row.where, *key, cause))
    _drop_confidences_if_most_are_odd(outputs, odd_confidences)
    _add_seconds(outputs, list(first_rows.values()))
    return outputs


def _add_seconds(outputs: Outputs, rows: Sequence[OutputRow]) -> None:
    """Set the time of all rows from the mean of those that state theirs."""
    try:
        stated = [s for row in rows if row.seconds and (s := read_number(row.seconds, "seconds"))]
    except SagError as error:
        outputs.notes.append(f"No time is known, as {error}")
    else:
        outputs.seconds = max(0.0, fmean(stated)) * len(rows) if stated else 0.0


def _stored_id(given: str, stored: Container[str]) -> str:
    """Return the id as it is stored. pandas writes 17 as 17.0 in a column with an empty cell."""
    whole = given.removesuffix(".0")
    return whole if given not in stored and whole.isdecimal() and whole in stored else given


def _why_unmatched(row: OutputRow, names: Sequence[str], questions: Mapping[str, Question]) -> str:
    answer_id = shortened(row.answer_id, 40)
    if not row.answer_id:
        return "It has no answer_id."
    if len(names) > 1:
        return f"{len(names)} questions have an answer “{answer_id}”. Give its question_id."
    if not row.question_id:
        return f"There is no answer “{answer_id}”."
    if row.question_id not in questions:
        return f"There is no question “{shortened(row.question_id, 40)}”."
    return f"Question {row.question_id} has no answer “{answer_id}”."


def _repeated(
    earlier: Prediction | NoScore, later: Prediction | NoScore, first: OutputRow
) -> tuple[Prediction | NoScore, str]:
    """Return the result of an answer that has another row, and what to say of that row."""
    scores = [
        result.score if isinstance(result, Prediction) else None for result in (earlier, later)
    ]
    if scores[0] == scores[1]:
        return earlier, f"It repeats the answer of {first.where}, and is not used."
    cause = f"It disagrees with {first.where} about the same answer, which gets no score."
    return NoScore("Its rows give different scores."), cause


def _read_row(question: Question, row: OutputRow) -> tuple[Prediction | NoScore, str]:
    """Return the row's result, and what is wrong with the row if anything is."""
    if row.fault:
        return NoScore(row.fault), row.fault
    try:
        score = read_score(question, row.predicted)
        if not question.scale or score not in question.scale.levels:
            raise off_scale(question, score)
    except SagError as error:
        return NoScore(str(error)), str(error)
    prediction = Prediction(score, score, rationale=row.rationale, quotes=row.quotes)
    try:
        return replace(prediction, confidence=read_confidence(row.confidence)), ""
    except SagError as error:
        return prediction, f"{error} The score is used without it."


def _drop_confidences_if_most_are_odd(outputs: Outputs, odd: int) -> None:
    """Drop all confidences if most are not from 0 to 1, since a 1 of 100 is no certainty."""
    confident = {
        key: result
        for key, result in outputs.results.items()
        if isinstance(result, Prediction) and result.confidence is not None
    }
    if odd > len(confident):
        outputs.results |= {
            key: replace(prediction, confidence=None) for key, prediction in confident.items()
        }
        outputs.notes.append("Most confidences are not from 0 to 1, so none is used.")


def read_score(question: Question, cell: str) -> float:
    """Return the number in a cell such as `2` or `2 / 3`, or that of a label of the question."""
    labels = [label_key(label) for label in question.labels]
    if label_key(cell) in labels:
        return float(labels.index(label_key(cell)))
    if label_key(cell) in TRUTH_SCORES and question.scale and question.scale.levels == (0, 1):
        return TRUTH_SCORES[label_key(cell)]
    try:
        score, top = read_fraction(cell, "The score")
    except SagError:
        if not labels:
            raise
        raise SagError(
            f"The score “{cell[:40]}” is none of the labels {', '.join(question.labels)}."
        ) from None
    if score is None:
        raise SagError("The score is empty.")
    if top is not None and question.scale and top != question.scale.highest:
        raise SagError(f"The score is out of {number(top)}, and the scale is {question.scale}.")
    return score


def off_scale(question: Question, score: float) -> SagError:
    """Return the error for a score that the question cannot give."""
    if not question.scale:
        return SagError(f"Question {question.question_id} has no scale. State its max_score.")
    hint = " If it should be, state the scale." if question.scale_is_inferred else ""
    return SagError(f"The score {number(score)} is not on the scale {question.scale}.{hint}")


def read_confidence(cell: str) -> float | None:
    """Return the chance in a cell such as `0.85` or `85%`; None for an empty cell."""
    confidence = read_number(cell.removesuffix("%"), "The confidence")
    if confidence is not None and cell.endswith("%"):
        confidence /= 100
    if confidence is not None and not 0 <= confidence <= 1:
        raise SagError(f"The confidence {cell[:40]} is not from 0 to 1.")
    return confidence
