"""The parts of an answer's feedback in the order that students read them, on paper or in Moodle."""

from dataclasses import dataclass

from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.headings import Headings
from sag_core.store.grading.feedback import FeedbackLine


@dataclass(frozen=True)
class Section:
    """A heading, with either lines or one text under it."""

    name: str
    heading: str
    lines: tuple[FeedbackLine, ...] = ()
    text: str = ""


def sections_of(feedback: Feedback, headings: Headings) -> list[Section]:
    """Return the sections that have something to say."""
    # One quotation can stand for several ideas.
    credited = {line.text: line for line in feedback.credited}.values()
    sections = [
        Section("credited", headings.credited, tuple(credited)),
        Section("mistakes", headings.mistakes, tuple(feedback.mistakes)),
        Section("missing", headings.missing, tuple(feedback.missing)),
        Section("compare", headings.compare, text=feedback.model_answer),
    ]
    return [section for section in sections if section.lines or section.text]
