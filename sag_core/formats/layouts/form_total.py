"""A quiz's total, which is headed "Score" in a sheet with one row a student."""

import re
from dataclasses import replace

from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.layouts import canvas
from sag_core.formats.people.personal import personal_columns

_ROWS_LOOKED_AT = 20
_OUT_OF = re.compile(r"\s*[-0-9.,]+\s*/\s*[0-9.,]+\s*")
_DATE_AND_TIME = re.compile(r"[0-9]{1,4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{1,4}.*[0-9]:[0-9]{2}")


def without_total(sheet: Sheet) -> Sheet:
    """Return the sheet with "Score" as a column of the user's, if it totals several questions."""
    if not {"text", "score"} <= sheet.known or "question_id" in sheet.known:
        return sheet
    text, score = sheet.columns.index("text"), sheet.columns.index("score")
    if not _has_several_questions(sheet, text, score):
        return sheet
    note = (
        f"{sheet.name}: “{sheet.column_title(score)}” looks like the total of several questions, "
        "and is kept as a further column. If it is this question's score, choose it as that "
        f'(--column "score={sheet.column_title(score)}").'
    )
    columns = tuple(None if name == "score" else name for name in sheet.columns)
    return replace(sheet, columns=columns, notes=(*sheet.notes, note))


def _has_several_questions(sheet: Sheet, text: int, score: int) -> bool:
    asking = {i for i, cell in enumerate(sheet.header) if cell.strip().endswith(("?", "？", "؟"))}
    if (text in asking and len(asking) > 1) or len(canvas.question_columns(sheet)) > 1:
        return True
    if score > text:
        return False
    # Google Forms writes the time, the total as "3 / 4", and then the questions.
    is_picked = header_key(sheet.header[text]) != "text"
    signs = [is_picked, _all_match(sheet, 0, _DATE_AND_TIME), _all_match(sheet, score, _OUT_OF)]
    if sum(signs) < 2:
        return False
    others = set(range(score + 1, len(sheet.header))) - {text, *personal_columns(sheet)}
    return any(sheet.header[index].strip() for index in others)


def _all_match(sheet: Sheet, column: int, pattern: re.Pattern[str]) -> bool:
    rows = sheet.body[:_ROWS_LOOKED_AT]
    cells = [cell for row in rows for cell in row[column : column + 1] if cell.strip()]
    return bool(cells) and all(pattern.match(cell[:60]) for cell in cells)
