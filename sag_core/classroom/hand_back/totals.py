"""Each student's total. A student with an answer that has no final score has none."""

from collections.abc import Mapping

from sag_core.classroom.hand_back.students import Roster, Student
from sag_core.classroom.review import Review
from sag_core.formats.files.score_workbook import ScoreSheet
from sag_core.formats.files.writing import Table
from sag_core.wording import number

_DECIMALS = 9  # so that 0.1 and 0.2 make 0.3
_IDENTITY_COLUMNS = {"email": "email", "number": "student_number", "canvas_id": "canvas_id"}


def unscored_questions(student: Student, reviews: Mapping[str, Review]) -> list[str]:
    """The ids of the questions to which the student's answer has no final score."""
    return [a.question_id for a in student.answers if reviews[a.question_id].final_score(a) is None]


def total_of(student: Student, reviews: Mapping[str, Review]) -> float | None:
    """The sum of the student's final scores. None if one of them is missing."""
    scores = [reviews[answer.question_id].final_score(answer) for answer in student.answers]
    known = [score for score in scores if score is not None]
    return round(sum(known), _DECIMALS) if len(known) == len(scores) else None


def points_possible(roster: Roster, reviews: Mapping[str, Review]) -> float | None:
    """The most that any student's questions are worth. None if a question has no scale.

    It is less than all questions are worth where each student got a random few.
    """
    highest = {name: r.question.scale.highest for name, r in reviews.items() if r.question.scale}
    asked = [[answer.question_id for answer in student.answers] for student in roster.students]
    if any(name not in highest for names in asked for name in names):
        return None
    return round(max((sum(highest[n] for n in names) for names in asked), default=0), _DECIMALS)


def totals_sheet(roster: Roster, reviews: Mapping[str, Review]) -> ScoreSheet:
    """A row a student: who they are, each question's score, the total, and what is unscored."""
    identities = [student.identity for student in roster.students]
    fields = [f for f in _IDENTITY_COLUMNS if any(getattr(who, f) for who in identities)]
    asked = {answer.question_id for student in roster.students for answer in student.answers}
    question_ids = [name for name in reviews if name in asked]
    possible = number(points_possible(roster, reviews))
    rows = []
    for student in roster.students:
        scores = {a.question_id: reviews[a.question_id].final_score(a) for a in student.answers}
        rows.append(
            [
                student.label,
                *(getattr(student.identity, field) for field in fields),
                *(number(scores.get(name)) for name in question_ids),
                number(total_of(student, reviews)),
                possible,
                ", ".join(unscored_questions(student, reviews)),
            ]
        )
    who = ["student", *(_IDENTITY_COLUMNS[field] for field in fields)]
    figures = [*(f"score ({name})" for name in question_ids), "total", "out_of"]
    table = Table([*who, *figures, "unscored"], rows)
    return ScoreSheet("Totals", table, range(len(who), len(who) + len(figures)))
