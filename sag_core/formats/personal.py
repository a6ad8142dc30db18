"""Columns that say who wrote an answer. They are not stored unless the user chooses so."""

import re
from collections.abc import Callable, Collection, Sequence

from sag_core.formats.bundle import Bundle
from sag_core.formats.name_columns import header_letters, holds_names
from sag_core.formats.options import ReadOptions
from sag_core.formats.sheets import Sheet, header_key

_NAMES = """
    name mail email loginid sisid sisuserid idnumber nom courriel nombre apellido correo
    氏名 名前 姓 名 ふりがな フリガナ メール フルネーム idナンバー idナンバ
"""
_BESIDE_A_NAME = """
    first last sur given family full middle fore nick user display preferred sortable your
    school student pupil learner participant candidate respondent child what is please enter
    type write and of the class optional address adresse sis s vor nach pré de famille dirección
    electrónico
    生徒 学生 児童 の お アドレス ユーザー ユーザ を入力してください
"""
_NAME = re.compile("|".join(_NAMES.split()))
_WORD = re.compile("|".join(sorted((_NAMES + _BESIDE_A_NAME).split(), key=len, reverse=True)))
# These head names in one file, and numbers or codes in another.
_MAYBE_HEADER = re.compile(
    "student|pupil|learner|participant|candidate|respondent|author|user|who|schüler(in)?|生徒|学生"
)
_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@.]+\.[^\s@]+")
_ROWS_LOOKED_AT = 200


def is_name_header(header: str) -> bool:
    """Whether the header says that its column holds names or addresses.

    It must have nothing but such words, so "Name the gas" does not count.
    """
    letters = header_letters(header)
    return bool(_NAME.search(letters)) and not _WORD.sub("", letters)


def _is_plainly_personal(header: str, cells: Sequence[str]) -> bool:
    is_coded = all(any(map(str.isdigit, cell)) for cell in cells)
    if is_name_header(header) or (_MAYBE_HEADER.fullmatch(header_letters(header)) and not is_coded):
        return True
    return bool(cells) and 2 * sum(bool(_ADDRESS.search(c[:300])) for c in cells) >= len(cells)


def personal_columns(sheet: Sheet) -> list[int]:
    """The columns of names and e-mail addresses, told by their header or their cells."""
    return sorted({*plainly_personal_columns(sheet), *_columns(sheet, holds_names)})


def plainly_personal_columns(sheet: Sheet) -> list[int]:
    """The columns with such a word as "name" in their header, or with e-mail addresses.

    Stored unkeyed ids are hashes of just these, so a further kind belongs in `holds_names`.
    """
    return _columns(sheet, _is_plainly_personal)


def _columns(sheet: Sheet, test: Callable[[str, Sequence[str]], bool]) -> list[int]:
    rows = sheet.body[:_ROWS_LOOKED_AT]
    return [
        index
        for index, header in enumerate(sheet.header)
        if test(header, [cell for row in rows for cell in row[index : index + 1] if cell])
    ]


def withheld_columns(
    sheet: Sheet,
    personal: Sequence[int],
    used: Collection[int],
    options: ReadOptions,
    bundle: Bundle,
) -> set[int]:
    """The columns that are not to be stored, which are also named in a note of the bundle.

    The `used` columns are always stored.
    """
    chosen = {*map(header_key, options.leave_out)}
    columns = {index for index, cell in enumerate(sheet.header) if header_key(cell) in chosen}
    columns = columns.union(() if options.keep_personal else personal).difference(used)
    bundle.names.update(
        cell for row in sheet.body for i in personal if i not in used for cell in row[i : i + 1]
    )
    if columns:
        listed = ", ".join(f"“{sheet.column_title(index)}”" for index in sorted(columns))
        bundle.notes.append(f"{sheet.name}: these say who answered, and are not stored: {listed}.")
    return columns
