"""A study's design, and everything that is fixed when it is set up."""

from dataclasses import dataclass
from typing import Literal

from sag_core.records import Answer, Language, Question, Span

StudyKind = Literal["annotation", "highlights"]
Group = Literal["control", "highlighted"]
KIND_TITLES: dict[StudyKind, str] = {
    "annotation": "Study 1: score and annotate",
    "highlights": "Study 2: do highlights help?",
}


@dataclass(frozen=True)
class Design:
    """What the organiser chooses for a study. Give `graders_an_answer` or `answers_each`."""

    kind: StudyKind
    question_ids: tuple[str, ...]
    answers_a_level: int
    participants: int
    consent: str
    graders_an_answer: int | None = None
    answers_each: int | None = None
    practice_answers: int = 2
    """For each question, in Study 1."""
    top_up_from_dev: bool = False
    method: str = ""
    """What highlights the words, in Study 2. If empty, `plan_study` takes the grader's own."""
    seed: int = 0
    language: Language = "en"
    """The language of the participants' pages, whatever that of the answers."""


@dataclass(frozen=True)
class Item:
    """An answer that participants grade, with the highlights that Study 2 shows on it."""

    answer: Answer
    is_top_up: bool = False
    """Taken from dev, because its level had too few test answers."""
    highlights: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Seat:
    """One participant's place in the design."""

    items: tuple[int, ...]
    """Positions in `Protocol.items`, in the order in which they are shown."""
    group: Group | None = None


@dataclass(frozen=True)
class Protocol:
    """A copy of all that participants see, so that later imports cannot change a running study."""

    design: Design
    questions: dict[str, Question]
    exemplars: tuple[Answer, ...]
    practice: tuple[Answer, ...]
    items: tuple[Item, ...]
    seats: tuple[Seat, ...]
    notes: tuple[str, ...]
    run_name: str = ""
