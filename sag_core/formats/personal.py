"""Columns that say who wrote an answer. They are not stored unless the user chooses so."""

import re
from collections.abc import Sequence

from sag_core.formats.bundle import Bundle
from sag_core.formats.options import ReadOptions
from sag_core.formats.sheets import Sheet, header_key

_HEADER = re.compile(
    r"(first|last|sur|given|family|full|middle|fore|nick|user|display|preferred|sortable|your"
    r"|(student|pupil|learner|participant|candidate|respondent)('?s)?(first|last|full)?)?name\d?"
    r"|(your|student('?s)?|user|school)?e?mail(add?ress?e?)?|(login|sis(login|user)?)id|idnumber"
    r"|vorname|nachname|(pré)?nom(defamille)?|(adressede)?courriel|nombre|apellidos?(\(s\))?"
    r"|(direcciónde)?correo(electrónico)?|(生徒|学生|児童)?(氏名|お?名前|姓名?|名)|ふりがな|フリガナ"
    r"|e?メール(アドレス)?|ユーザー?名|idナンバー?"
)
# These head names in one file, and numbers or codes in another.
_MAYBE_HEADER = re.compile(
    r"student|pupil|learner|participant|candidate|respondent|author|user|who|生徒|学生"
)
_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@.]+\.[^\s@]+")
_ROWS_LOOKED_AT = 200


def _is_personal(header: str, cells: Sequence[str]) -> bool:
    key = header_key(header).rstrip(":?*.")
    if _HEADER.fullmatch(key):
        return True
    if _MAYBE_HEADER.fullmatch(key) and not all(any(map(str.isdigit, cell)) for cell in cells):
        return True
    return bool(cells) and 2 * sum(bool(_ADDRESS.search(c[:300])) for c in cells) >= len(cells)


def personal_columns(sheet: Sheet) -> list[int]:
    """By their header, or because they hold e-mail addresses."""
    rows = sheet.body[:_ROWS_LOOKED_AT]
    return [
        index
        for index, header in enumerate(sheet.header)
        if _is_personal(header, [cell for row in rows for cell in row[index : index + 1] if cell])
    ]


def withhold(
    sheet: Sheet, columns: Sequence[int], options: ReadOptions, bundle: Bundle
) -> set[int]:
    """Point the columns out, and give those that are not to be stored."""
    bundle.personal += [sheet.column_title(index) for index in columns]
    if columns and not options.keep_personal:
        listed = ", ".join(f"“{sheet.column_title(index)}”" for index in columns)
        bundle.notes.append(f"{sheet.name}: these say who answered, and are not stored: {listed}.")
        return set(columns)
    return set()
