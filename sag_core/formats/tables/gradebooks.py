"""CSV files in the layouts that Canvas's gradebook and Moodle's grade import take."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sag_core.formats.files.writing import Table, csv_text
from sag_core.formats.people.identities import Identity

MOODLE_COLUMNS = {"email": "Email address", "login": "Username", "number": "ID number"}
"""The fields of `Identity` by which Moodle finds a user, with their headers."""
CANVAS_FIELDS = ("canvas_id", "number", "login", "name")
"""The fields by which Canvas finds a student, in the order in which it tries them."""
CANVAS_SKIPS = re.compile("(Current|Final|Override) (Score|Grade)|(Current|Final) Points")
"""Canvas takes a column with these words in its header for one of its own, and skips it."""

_CANVAS_HEADER = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")


@dataclass(frozen=True)
class Grade:
    """One student's row in a gradebook."""

    identity: Identity
    points: float
    feedback: str = ""


def canvas_table(title: str, points_possible: float, grades: Sequence[Grade]) -> Table:
    """Return the file for Canvas. `title` is an assignment's name, or Canvas's "name (id)"."""
    rows = [["    Points Possible", "", "", "", "", f"{points_possible:.2f}"]]
    for grade in grades:
        who = grade.identity
        cells = (who.name, who.canvas_id, who.number, who.login or who.email, who.section)
        rows.append([*map(csv_text, cells), f"{grade.points:.2f}"])
    return Table([*_CANVAS_HEADER, csv_text(title)], rows)


def moodle_table(field: str, grades: Sequence[Grade]) -> Table:
    """Return the file for Moodle, in which users are found by this one of `MOODLE_COLUMNS`."""
    rows = [
        [
            csv_text(getattr(grade.identity, field)),
            f"{grade.points:.2f}",
            csv_text(html.escape(grade.feedback, quote=False)),  # Moodle shows it as HTML
        ]
        for grade in grades
    ]
    return Table([MOODLE_COLUMNS[field], "Grade", "Feedback"], rows)
