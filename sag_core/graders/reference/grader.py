"""The reference grader as a run stores it: the marked answers' readings, and their marks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sag_core.errors import SagError
from sag_core.graders.base import Ability
from sag_core.graders.reference.learning.marks import Mark
from sag_core.graders.reference.learning.posterior import Leniency, QuestionModel
from sag_core.graders.reference.models import Models, models_for
from sag_core.graders.reference.prior import Prior, fitted_prior
from sag_core.graders.reference.reading.answers import READING_VERSION, Reading, read_answers
from sag_core.records import Answer, Prediction, Question
from sag_core.store.database.codec import from_json

MODEL_FILE = "reference.json"
MOST_MARKS = 1000
"""Of one question. The limit is there because the time grows with the cube of their number."""


@dataclass(frozen=True)
class MarkedQuestion:
    """What the grader has learnt of one question."""

    question: Question
    models: Models
    marks: dict[str, tuple[Reading, Mark | float]]
    """By answer id, its reading and its mark or total."""
    leniency: Leniency

    @classmethod
    def of(
        cls,
        question: Question,
        models: Models,
        marks: dict[str, tuple[Reading, Mark | float]],
        prior: Prior,
    ) -> "MarkedQuestion":
        """The question with its first `MOST_MARKS` marks, and the leniency that they show."""
        marks = dict(islice(marks.items(), MOST_MARKS))
        model = QuestionModel(question, [reading for reading, _ in marks.values()], prior)
        posterior = model.posterior(dict(enumerate(mark for _, mark in marks.values())))
        return cls(question, models, marks, posterior.leniency)

    def read_again(self, prior: Prior, cache: Path | None) -> "MarkedQuestion":
        """Return the question with new readings of its marked answers."""
        texts = [reading.text for reading, _ in self.marks.values()]
        readings = read_answers(self.question, texts, cache, prior=prior)
        pairs = zip(self.marks.items(), readings, strict=True)
        marks = {name: (new, mark) for (name, (_, mark)), new in pairs}
        return MarkedQuestion.of(self.question, models_for(self.question), marks, prior)

    def is_about(self, question: Question) -> bool:
        """Whether it is this question, and not another one with the same id."""
        known = self.question
        return (known.stated_text, known.rubric, known.scale) == (
            question.stated_text,
            question.rubric,
            question.scale,
        )


@dataclass(frozen=True)
class ReferenceModel:
    """A run's model. It holds its prior, so that newly fitted weights do not change its scores."""

    prior: Prior
    questions: dict[str, MarkedQuestion]
    reading_version: int = READING_VERSION

    @classmethod
    def read(cls, file: Path, cache: Path | None) -> "ReferenceModel":
        """Return the stored model.

        If an earlier release read its answers in another way, it keeps its marks, takes today's
        prior, and reads the answers again.
        """
        stored = json.loads(file.read_text("utf-8"))
        if stored.get("reading_version") == READING_VERSION:
            return from_json(cls, stored)
        prior, questions = fitted_prior(), from_json(dict[str, MarkedQuestion], stored["questions"])
        return cls(prior, {name: old.read_again(prior, cache) for name, old in questions.items()})

    def with_marks_of(self, others: Sequence["ReferenceModel"]) -> "ReferenceModel":
        """The model with the marks of the same run's other folds as well."""
        questions = {}
        for name, learnt in self.questions.items():
            marks = dict(learnt.marks)
            for other in others:
                marks |= other.questions[name].marks
            questions[name] = MarkedQuestion.of(learnt.question, learnt.models, marks, self.prior)
        return ReferenceModel(self.prior, questions)


@dataclass(frozen=True)
class ReferenceGrader:
    """Scores answers to any question that has a model answer, a rubric or criteria."""

    model: ReferenceModel
    cache: Path | None = None
    abilities: frozenset[Ability] = field(default=frozenset({"ideas"}))

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction]:
        prior, known = self.model.prior, self.model.questions
        of_question = known.get(question.question_id)
        if of_question and not of_question.is_about(question):
            of_question = None
        if (
            of_question
            and of_question.marks
            and of_question.models != (now := models_for(question))
        ):
            raise SagError(
                f"This run read its marked answers with {of_question.models}, and the settings "
                f"now name {now}. Change them back, or train it again."
            )
        learnt = list(of_question.marks.values()) if of_question else []
        marked = [reading for reading, _ in learnt]
        marks = dict(enumerate(mark for _, mark in learnt))
        readings = read_answers(question, [a.text for a in answers], self.cache, prior=prior)
        others = [other.leniency for other in known.values() if other is not of_question]
        posterior = QuestionModel(question, [*marked, *readings], prior).posterior(marks, others)
        return posterior.predictions()[len(marked) :]
