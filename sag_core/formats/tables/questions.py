"""Reading and writing the questions table."""

import re
from collections.abc import Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.files.cells import read_number
from sag_core.formats.files.sheets import Row, Sheet
from sag_core.formats.files.writing import Table
from sag_core.records import Question
from sag_core.text import language_code
from sag_core.text.normalize import fold
from sag_core.wording import number

COLUMNS = (
    "question_id",
    "prompt",
    "reference",
    "material",
    "min_score",
    "max_score",
    "levels",
    "language",
    "points_to_score",
    "labels",
)
CRITERIA = "criteria"
CRITERIA_PREFIX = "criteria:"
"""Starts the name of a column that describes one score."""
FURTHER_REFERENCE = re.compile("reference([2-9]|[1-9][0-9]{1,5})")
_LIST_SEPARATOR = re.compile(r"[,;]?\s+|;")


def describes_question(name: str | None) -> bool:
    """Return whether this is our name for a column of the questions table, other than the id."""
    return name in COLUMNS[1:] or _is_kept_as_extra(name or "")


def _is_kept_as_extra(name: str) -> bool:
    is_criteria = name == CRITERIA or name.startswith(CRITERIA_PREFIX)
    return is_criteria or bool(FURTHER_REFERENCE.fullmatch(name))


def read_questions(sheet: Sheet, bundle: Bundle) -> None:
    """Add a question for each of the sheet's rows to the bundle."""
    for row in sheet.rows(lambda name: name in COLUMNS or _is_kept_as_extra(name), "question_id"):
        with bundle.collecting(row.where):
            bundle.questions.append(Entry(read_question(row), row.where, sheet.known))


def read_question(row: Row) -> Question:
    """Return the question in a row. Raises a SagError for a bad cell."""
    if not row["question_id"].strip():
        raise SagError("question_id is empty.")
    return Question(
        question_id=row["question_id"].strip(),
        prompt=row["prompt"],
        reference=row["reference"],
        material=row["material"],
        min_score=read_number(row["min_score"], "min_score"),
        max_score=read_number(row["max_score"], "max_score"),
        levels=_levels(row["levels"]),
        stated_language=language_code(row["language"]) if row["language"].strip() else None,
        points_to_score=_points_to_score(row["points_to_score"]),
        labels=tuple(filter(None, map(str.strip, row["labels"].split("|")))),
        extra={**{c: cell for c, cell in row.cells.items() if _is_kept_as_extra(c)}, **row.extra},
    )


def _levels(cell: str) -> tuple[float, ...]:
    parts = _LIST_SEPARATOR.split(cell.strip())
    if len(parts) == 1 and parts[0]:
        raise SagError(f"levels is “{cell[:40]}”; list two or more with spaces, such as 0 0.5 1.")
    levels = {read_number(part, "a level") for part in parts}
    return tuple(sorted(level for level in levels if level is not None))


def _points_to_score(cell: str) -> tuple[tuple[float, float], ...]:
    steps: dict[float, float] = {}
    for part in filter(None, _LIST_SEPARATOR.split(fold(cell).strip())):
        pair = [read_number(side, "points_to_score") for side in part.split(":") if ":" in part]
        if len(pair) != 2 or pair[0] is None or pair[1] is None or pair[0] in steps:
            raise SagError(
                f"points_to_score is “{cell[:40]}”; write points:score pairs, such as 1:1 3:2 4:3."
            )
        steps[pair[0]] = pair[1]
    return tuple(sorted(steps.items()))


def questions_table(questions: Sequence[Question]) -> Table:
    return Table.of(
        COLUMNS[:-1],
        [
            {
                "question_id": question.question_id,
                "prompt": question.prompt,
                "reference": question.reference,
                "material": question.material,
                "min_score": number(question.min_score),
                "max_score": number(question.max_score),
                "levels": " ".join(map(number, question.levels)),
                "language": question.language,
                "points_to_score": " ".join(
                    f"{number(points)}:{number(score)}"
                    for points, score in question.points_to_score
                ),
                **({"labels": "|".join(question.labels)} if question.labels else {}),
                **question.extra,
            }
            for question in questions
        ],
    )
