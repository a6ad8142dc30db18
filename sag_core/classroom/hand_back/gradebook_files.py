"""A class's totals as the files that Canvas and Moodle import."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from sag_core.classroom.hand_back.graded_class import GradedClass, listed
from sag_core.classroom.hand_back.headings import Headings
from sag_core.classroom.hand_back.sections import sections_of
from sag_core.classroom.hand_back.students import Student
from sag_core.formats.files.writing import Table
from sag_core.formats.people.identities import Identity
from sag_core.formats.tables.gradebooks import (
    CANVAS_FIELDS,
    MOODLE_COLUMNS,
    Grade,
    canvas_table,
    moodle_table,
)
from sag_core.store.grading.feedback import FeedbackLine
from sag_core.wording import number, shortened

_OUT_OF = "--out-of (in Python, out_of)"


@dataclass(frozen=True)
class GradebookFile:
    """A file for a platform's import, or the reason why there is none."""

    make_table: Callable[[], Table] | None
    """Moodle's holds all of the feedback, so a table is made only when it is asked for."""
    note: str = ""
    """Why there is no table, or what to know before importing it, such as who is left out."""
    lacks_out_of: bool = False
    """Whether the teacher has yet to say what the grade is out of on the platform."""

    @cached_property
    def table(self) -> Table | None:
        return self.make_table() if self.make_table else None


def canvas_file(graded: GradedClass) -> GradebookFile:
    """Return the totals for Canvas's gradebook.

    Canvas takes the file's points possible only for a new assignment. So until the teacher says
    what the assignment is out of, the file is for a new one, whose title holds the maximum.
    """

    def key(who: Identity) -> str:
        return next(filter(None, (getattr(who, field) for field in CANVAS_FIELDS)), "")

    if reason := _why_no_file(graded, key, "Canvas finds students by their id, number or name"):
        return GradebookFile(None, reason)
    grades = [Grade(s.identity, _points(graded, s)) for s in _best_attempts(graded, key)]
    left_out = _unidentified(graded, key)
    if out_of := graded.settings.out_of:
        return GradebookFile(partial(canvas_table, graded.title, out_of, grades), left_out)
    if graded.settings.title:
        note = (
            f"What is “{graded.title}” out of in Canvas? It keeps an assignment's points possible, "
            f"and the totals are out of {number(graded.points_possible)}. Say it with {_OUT_OF}."
        )
        return GradebookFile(None, note, lacks_out_of=True)
    title = f"{graded.title}, out of {number(graded.points_possible)}"
    note = (
        f"It makes the new assignment “{title}”. To fill one that exists, give its "
        f"title, and say what it is out of with {_OUT_OF}. {left_out}"
    )
    table = partial(canvas_table, title, max(0, graded.points_possible or 0), grades)
    return GradebookFile(table, note.strip(), lacks_out_of=True)


def moodle_file(graded: GradedClass) -> GradebookFile:
    """Return the totals and the feedback for Moodle's grade import.

    Moodle takes a number as it is, whatever the grade item is out of.
    """
    field = max(
        MOODLE_COLUMNS, key=lambda f: sum(bool(getattr(s.identity, f)) for s in graded.students)
    )

    def key(who: Identity) -> str:
        return str(getattr(who, field))

    needs = "Moodle finds students by their e-mail address, user name or ID number"
    if reason := _why_no_file(graded, key, needs):
        return GradebookFile(None, reason)

    def table() -> Table:
        grades = [
            Grade(student.identity, _points(graded, student), feedback_text(graded, student))
            for student in _best_attempts(graded, key)
        ]
        return moodle_table(field, grades)

    left_out = _unidentified(graded, key)
    stated, points = graded.stated_maximum, graded.points_possible
    if graded.settings.out_of or stated == points:
        return GradebookFile(table, left_out)
    ask = f"say what the grade item is out of with {_OUT_OF}."
    if stated:
        note = f"The quiz is out of {number(stated)} and the totals of {number(points)}, so {ask}"
        return GradebookFile(None, note, lacks_out_of=True)
    note = f"Its grades are out of {number(points)}. If Moodle's are not, {ask} {left_out}"
    return GradebookFile(table, note.strip(), lacks_out_of=True)


def feedback_text(graded: GradedClass, student: Student) -> str:
    """A student's scores and feedback as plain text, with a paragraph for each question."""
    paragraphs = []
    for feedback in map(graded.feedback, student.answers):
        question = feedback.question
        if feedback.score is None or not question.scale:
            continue
        score = question.score_name(feedback.score)
        if not question.labels:
            score += f" / {number(question.scale.highest)}"
        lines = [f"[{score}] {shortened(question.prompt, 100) or question.question_id}"]
        for section in sections_of(feedback, graded.headings):
            lines.append(f"{section.heading}:")
            lines += [section.text] if section.text else []
            lines += [f"• {_line_text(line, graded.headings)}" for line in section.lines]
        paragraphs.append("\n".join([*lines, *feedback.comments]))
    return "\n\n".join(paragraphs)


def _line_text(line: FeedbackLine, headings: Headings) -> str:
    if line.any_of:
        return "\n  – ".join([headings.any(line.any_of), *line.idea.splitlines()])
    return f"{line.text} (“{line.quote}”)" if line.quote else line.text


def _why_no_file(graded: GradedClass, key: Callable[[Identity], str], needs: str) -> str:
    if not graded.roster.is_linked or not any(key(s.identity) for s in graded.students):
        return f"{needs}, and these answers come with none."
    if not _best_attempts(graded, key):
        return "No student has a total yet."
    return "" if graded.points_possible is not None else "Every question needs a scale."


def _attempts(graded: GradedClass, key: Callable[[Identity], str]) -> list[list[Student]]:
    """The attempts of each student whom a platform can tell from all the others by `key`."""
    by_key: dict[str, list[Student]] = {}
    for student in graded.students:
        if identifier := key(student.identity):
            by_key.setdefault(identifier.casefold(), []).append(student)

    def is_one_student(attempts: Sequence[Student]) -> bool:
        last = attempts[-1]
        # Two rows with nothing but the same name may well be two students.
        is_proven = len(attempts) == 1 or key(last.identity) != last.identity.name
        return is_proven and last.attempt == len(attempts)

    return list(filter(is_one_student, by_key.values()))


def _best_attempts(graded: GradedClass, key: Callable[[Identity], str]) -> list[Student]:
    """Each student's attempt with the highest total.

    One with an unfinished attempt gets no row, as an empty cell would clear the grade they have.
    """
    return [
        max(attempts, key=lambda student: graded.total(student) or 0)
        for attempts in _attempts(graded, key)
        if None not in map(graded.total, attempts)
    ]


def _points(graded: GradedClass, student: Student) -> float:
    """Return the total, scaled if the teacher has set another maximum.

    Where marks are only taken away, as from 0 to -2, the lowest possible total is scaled to 0.
    """
    total, highest = graded.total(student) or 0, graded.points_possible or 0
    if not (out_of := graded.settings.out_of):
        return total
    if highest > 0:
        return total * out_of / highest
    scales = (graded.reviews[answer.question_id].question.scale for answer in student.answers)
    lowest = sum(scale.lowest for scale in scales if scale)
    return out_of * (total - lowest) / (highest - lowest) if highest > lowest else out_of


def _unidentified(graded: GradedClass, key: Callable[[Identity], str]) -> str:
    """A sentence on the students who have no id, or share theirs with another student."""
    known = {student.id for attempts in _attempts(graded, key) for student in attempts}
    lost = [student.label for student in graded.finished if student.id not in known]
    return f"Left out, with no id of their own in the file: {listed(lost)}." if lost else ""
