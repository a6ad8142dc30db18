"""Students' feedback as HTML: a page for each to print, and the same blocks for the dashboard."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any

from jinja2 import Environment, Template

from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.graded_class import GradedClass
from sag_core.classroom.hand_back.headings import Headings
from sag_core.classroom.hand_back.sections import sections_of
from sag_core.classroom.hand_back.students import Student
from sag_core.records import Question
from sag_core.store.grading.feedback import FeedbackLine
from sag_core.text import rules_of
from sag_core.text.code import is_code
from sag_core.views.writing_systems import direction_of, joined_slice, language_tag
from sag_core.wording import number


def feedback_stylesheet() -> str:
    return files(__package__).joinpath("feedback.css").read_text("utf-8")


def feedback_html(feedback: Feedback, headings: Headings) -> str:
    """Return one answer with its question, score and feedback. It needs `feedback_stylesheet`."""
    macros: Any = _template().module
    return str(macros.answer_block(feedback, headings))


def lines_html(lines: Sequence[FeedbackLine], question: Question, headings: Headings) -> str:
    """Return a list of credited, mistaken and missing ideas. It needs `feedback_stylesheet`."""
    macros: Any = _template().module
    return f'<div class="sag-wording">{macros.line_list(lines, question, headings)}</div>'


def idea_html(idea: str, question: Question) -> str:
    """Return an idea's text, with any code set as code. It needs `feedback_stylesheet`."""
    macros: Any = _template().module
    return f'<div class="sag-wording">{macros.wording(idea, question)}</div>'


def feedback_pages(graded: GradedClass, students: Sequence[Student]) -> str:
    """Return one self-contained HTML file, in which each student starts a new printed page."""
    return _template().render(graded=graded, students=students, stylesheet=feedback_stylesheet())


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "number": number,
        "marked_parts": _marked_parts,
        "code_parts": _code_parts,
    }
    environment.tests["code"] = is_code
    environment.globals |= {
        "sections_of": sections_of,
        "rules_of": rules_of,
        "direction_of": direction_of,
        "language_tag": language_tag,
    }
    return environment.from_string(files(__package__).joinpath("feedback.html").read_text("utf-8"))


def _code_parts(text: str) -> list[tuple[str, bool]]:
    """Return the text as runs of lines, each with whether it is code."""
    runs = groupby(text.splitlines(), lambda line: line[:1].isspace() or is_code(line))
    return [("\n".join(lines), is_program) for is_program, lines in runs]


def _marked_parts(feedback: Feedback) -> list[tuple[str, str]]:
    """Return the answer's text in parts, each with "credited", "mistake" or nothing."""
    text = feedback.answer.text
    kinds = [""] * len(text)
    for line in (*feedback.credited, *feedback.mistakes):
        words = r"\s+".join(map(re.escape, line.words.split()))
        # As whole words if it can be, so that "air" is not marked in "pair".
        if found := re.search(rf"(?<!\w){words}(?!\w)", text) or re.search(words, text):
            kind = "mistake" if line.is_mistake else "credited"
            kinds[found.start() : found.end()] = [kind] * len(found[0])
    runs = (list(run) for _, run in groupby(range(len(text)), kinds.__getitem__))
    return [(joined_slice(text, run[0], run[-1] + 1), kinds[run[0]]) for run in runs]
