"""Grading from model answers, with any number of marks. See docs/reference/reference-grader.md.

`read_answers`, in `reading/`, is the slow step, and `QuestionModel.posterior`, in `learning/`, the
fast one. Only the first loads torch, and only for texts that it has not met.
"""

from sag_core.graders.reference.ideas import Idea, ideas_of, ideas_rubric, split_ideas
from sag_core.graders.reference.learning.marks import Mark
from sag_core.graders.reference.learning.posterior import Leniency, Posterior, QuestionModel
from sag_core.graders.reference.learning.scoring import points_to_total, short_rubric_note
from sag_core.graders.reference.models import language_note
from sag_core.graders.reference.reading.answers import (
    Reading,
    read_answers,
    reading_key,
    why_ungradable,
)

__all__ = [
    "Idea",
    "Leniency",
    "Mark",
    "Posterior",
    "QuestionModel",
    "Reading",
    "ideas_of",
    "ideas_rubric",
    "language_note",
    "points_to_total",
    "read_answers",
    "reading_key",
    "short_rubric_note",
    "split_ideas",
    "why_ungradable",
]
