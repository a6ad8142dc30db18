"""The reference grader as a run stores it: the marked answers' readings, and their marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from sag_core.errors import SagError
from sag_core.graders.base import Ability
from sag_core.graders.reference.learning.marks import Mark
from sag_core.graders.reference.learning.posterior import Leniency, QuestionModel
from sag_core.graders.reference.models import Models, models_for
from sag_core.graders.reference.prior import Prior
from sag_core.graders.reference.reading.answers import Reading, read_answers
from sag_core.records import Answer, Prediction, Question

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

    def up_to_date(self, prior: Prior, cache: Path | None) -> "MarkedQuestion":
        """Return the question with its answers read again, if their readings hold no ideas.

        That is how earlier releases stored them.
        """
        if all(reading.ideas for reading, _ in self.marks.values()):
            return self
        texts = [reading.text for reading, _ in self.marks.values()]
        readings = read_answers(self.question, texts, cache, prior=prior)
        marks = zip(self.marks.items(), readings, strict=True)
        return replace(self, marks={name: (new, mark) for (name, (_, mark)), new in marks})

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
    """A run's model. It holds its prior, so that a later release gives the same scores."""

    prior: Prior
    questions: dict[str, MarkedQuestion]

    def with_marks_of(
        self, others: Sequence["ReferenceModel"], cache: Path | None
    ) -> "ReferenceModel":
        """The model with the marks of the same run's other folds as well."""
        questions = {}
        for name, learnt in self.questions.items():
            marks = dict(learnt.marks)
            for other in others:
                marks |= other.questions[name].marks
            marks = replace(learnt, marks=marks).up_to_date(self.prior, cache).marks
            questions[name] = MarkedQuestion.of(learnt.question, learnt.models, marks, self.prior)
        return ReferenceModel(self.prior, questions)


@dataclass(frozen=True)
class ReferenceGrader:
    """Scores answers to any question that has a model answer or a rubric."""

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
        learnt = (
            list(of_question.up_to_date(prior, self.cache).marks.values()) if of_question else []
        )
        marked = [reading for reading, _ in learnt]
        marks = dict(enumerate(mark for _, mark in learnt))
        readings = read_answers(question, [a.text for a in answers], self.cache, prior=prior)
        others = [other.leniency for other in known.values() if other is not of_question]
        posterior = QuestionModel(question, [*marked, *readings], prior).posterior(marks, others)
        return posterior.predictions()[len(marked) :]
