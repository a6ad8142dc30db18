"""Who a row of the teacher's file is about, read from its cells. None of this is stored."""

import re
from dataclasses import dataclass

from sag_core.formats.bundle import AnswerGrid
from sag_core.formats.people.likely_names import likely_name_columns, one_row_a_student
from sag_core.formats.people.name_columns import (
    EMAIL_ADDRESS,
    MAIL_WORD,
    SCHOOL_NUMBER_WORD,
    header_letters,
    holds_names,
    student_number,
    without_decimals,
)
from sag_core.formats.people.rounded_ids import is_rounded

_LOGIN_HEADERS = ("username", "login", "loginid", "sisloginid", "ユーザー名", "ユーザ名")
_SECTION_HEADERS = ("section", "sectionnames")
_ONLY_IN_CANVAS = {"sisid", "sectionid", "sectionids", "ncorrect", "numberofcorrect"}
_FAMILY_NAME = re.compile("last|sur|family|nach|famille|^nom$|apellido|^姓$")
_EAST_ASIAN = re.compile("[\u3040-\u9fff\uac00-\ud7a3]")
_MOODLE_TOTAL = re.compile(r"\D{1,30}/\s*([0-9]{1,6}(?:[.,][0-9]{1,5})?)")
_OUR_HEADERS = ("answer_id", "score", "score2", "split")
_ROWS_LOOKED_AT = 200


@dataclass(frozen=True)
class Identity:
    """The cells that say who answered. Each is empty if the file has no such column."""

    name: str = ""
    email: str = ""
    number: str = ""
    """The school's number for the student: Canvas's SIS id, or Moodle's ID number."""
    login: str = ""
    canvas_id: str = ""
    section: str = ""


def read_identities(grid: AnswerGrid) -> list[Identity]:
    """Return an identity for each of the grid's rows."""
    columns = _identity_columns(grid)
    identities = []
    for cells, _ in grid.rows:
        parts = {field: [cells[index] for index in indices] for field, indices in columns.items()}
        if names := columns.get("name"):
            parts["name"] = _in_spoken_order([(grid.header[i], cells[i]) for i in names])
        fields = {field: " ".join(" ".join(values).split()) for field, values in parts.items()}
        identities.append(
            Identity(**{f: without_decimals(c) for f, c in fields.items() if not is_rounded(c)})
        )
    return identities


def _in_spoken_order(names: list[tuple[str, str]]) -> list[str]:
    """Return the cells of (header, cell) pairs, the family name last, or first in East Asia."""
    family_first = any(_EAST_ASIAN.search(cell) for _, cell in names)
    in_order = sorted(
        names, key=lambda pair: bool(_FAMILY_NAME.search(header_letters(pair[0]))) != family_first
    )
    return [cell for _, cell in in_order]


def stated_maximum(grid: AnswerGrid) -> float | None:
    """Return the quiz's maximum grade, where the header has one, as in Moodle's "Grade/10.00"."""
    asked = {a.question_id for _, answers in grid.rows[:1] for a in answers.values()}
    headers = (header for header in grid.header[2:] if header.strip() not in asked)
    found = next(filter(None, map(_MOODLE_TOTAL.fullmatch, headers)), None)
    return float(found[1].replace(",", ".")) if found else None


def _identity_columns(grid: AnswerGrid) -> dict[str, list[int]]:
    """Return the columns of each field of `Identity`. Only a name can have several."""
    rows = [row for row in grid.rows if row[1]][:_ROWS_LOOKED_AT]
    is_canvas = bool(_ONLY_IN_CANVAS.intersection(map(header_letters, grid.header)))
    columns: dict[str, list[int]] = {}
    used = set()
    for index, header in enumerate(grid.header):
        filled = [(cells[index], answers) for cells, answers in rows if cells[index].strip()]
        # Short answers such as "Marie Curie" look like names.
        if all(
            any(cell in (a.text, a.question_id) for a in row_answers.values())
            for cell, row_answers in filled
        ):
            used.add(index)
            continue
        field = _field_of(header, [cell.strip() for cell, _ in filled], is_canvas=is_canvas)
        if field == "name" or (field and field not in columns):
            columns.setdefault(field, []).append(index)
    if "name" not in columns and columns.get("email", [0])[0] >= 2 and stated_maximum(grid):
        columns["name"] = [0, 1]  # in any language, Moodle's reports start with the two names
    if "name" not in columns and (likely := _likely_names(grid, used.union(*columns.values()))):
        columns["name"] = likely
    return columns


def _likely_names(grid: AnswerGrid, used: set[int]) -> list[int]:
    """Return the first column that looks like names, with its neighbour if that does too."""
    used = used | {i for i, header in enumerate(grid.header) if header in _OUR_HEADERS}
    rows = [
        [*cells, answers[""].question_id if "" in answers else ""]
        for cells, answers in grid.rows
        if answers
    ]
    likely = likely_name_columns(grid.header, one_row_a_student(rows, len(grid.header)), used)
    return [index for index in likely if index <= likely[0] + 1]


def _field_of(header: str, cells: list[str], *, is_canvas: bool) -> str:
    """Return the field of `Identity` that a column with these filled cells holds; empty if none."""
    letters = header_letters(header)
    if letters in _LOGIN_HEADERS and not all(map(EMAIL_ADDRESS.fullmatch, cells)):
        return "login"
    if 2 * sum(bool(EMAIL_ADDRESS.fullmatch(cell)) for cell in cells) > len(cells):
        return "email"
    if is_canvas and letters == "id":
        return "canvas_id"
    if letters in _SECTION_HEADERS:
        return "section"
    if SCHOOL_NUMBER_WORD.fullmatch(letters) or all(
        student_number({header: cell}) or is_rounded(cell) for cell in cells
    ):
        return "number"
    if holds_names(header, cells):
        return "" if MAIL_WORD.search(letters) else "name"
    return ""
