"""Columns that say who wrote an answer. They are not stored unless the user chooses so."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle
from sag_core.formats.doubts import Doubt
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.options import ReadOptions
from sag_core.formats.people import rounded_ids
from sag_core.formats.people.likely_names import likely_name_columns, one_row_a_student
from sag_core.formats.people.name_columns import (
    EMAIL_ADDRESS,
    header_letters,
    heads_student_numbers,
    holds_names,
)
from sag_core.formats.people.rounded_ids import is_rounded

_PRIVATE_HEADER = re.compile(
    "(remote|client|last|user)?ip(addr|address|adresse)?|(location|gps|geo)?(latitude|longitude)"
    "|lat|lon|lng|(home|street|postal)?address|(tele|mobile|cell)?phone(number)?"
    "|dateofbirth|birth(day|date)|dob|住所|電話番号|生年月日"
)
_IP_ADDRESS = re.compile(r"([0-9]{1,3}\.){3}[0-9]{1,3}|([0-9a-f]{0,4}:){4,7}[0-9a-f]{1,4}")
_ID_HEADER = re.compile("(id|idnumber|login|username)$")
_ROWS_LOOKED_AT = 200


def personal_columns(sheet: Sheet) -> list[int]:
    """Return the columns of names and e-mail addresses, told by their header or their cells."""
    return _columns(sheet, _is_personal)


def _is_personal(header: str, cells: Sequence[str]) -> bool:
    addresses = sum(bool(EMAIL_ADDRESS.search(cell[:300])) for cell in cells)
    return 2 * addresses >= len(cells) > 0 or holds_names(header, cells)


def _columns(sheet: Sheet, test: Callable[[str, Sequence[str]], bool]) -> list[int]:
    rows = sheet.body[:_ROWS_LOOKED_AT]
    return [
        index
        for index, header in enumerate(sheet.header)
        if test(header, [cell for row in rows for cell in row[index : index + 1] if cell])
    ]


@dataclass(frozen=True)
class PersonalColumns:
    """What a sheet's columns say about who answered."""

    names: Sequence[int]
    """The columns that tell the students apart, from which ids are made."""
    withheld: Collection[int]
    """The columns that are not to be stored."""


def withhold_personal(
    sheet: Sheet,
    used: Collection[int],
    options: ReadOptions,
    bundle: Bundle,
    identifying: Collection[int] = (),
    *,
    guesses: bool = True,
) -> PersonalColumns:
    """Find the columns that are not to be stored, and tell the user through the bundle.

    The `used` columns are always stored. `identifying` are those that the layout knows to say who
    answered. With `guesses`, any other column that looks like names is taken for names.
    """
    known = {*personal_columns(sheet), *identifying}.difference(used)
    private = set(_columns(sheet, _is_private)).difference(used)
    rows = one_row_a_student(sheet.body, sheet.position_of("question_id"))
    likely = likely_name_columns(sheet.header, rows, {*used, *known, *private}) if guesses else []
    kept, unwanted = _chosen(sheet, options.keep_columns), _chosen(sheet, options.leave_out)
    if needed := unwanted.intersection(used):
        raise SagError(f"“{sheet.column_title(min(needed))}” is read, and cannot be left out.")
    names = {*known, *likely} - kept
    bundle.names.update(cell for row in sheet.body for i in names for cell in row[i : i + 1])
    if options.keep_personal:
        kept |= {*names, *private}
    certain, guessed = (known | private) - kept, [i for i in likely if i not in kept | unwanted]
    for columns, why in ((certain, "say who answered"), (unwanted - certain, "were left out")):
        if listed := ", ".join(f"“{sheet.column_title(index)}”" for index in sorted(columns)):
            bundle.notes.append(f"{sheet.name}: these {why}, and are not stored: {listed}.")
    bundle.doubts += (_doubt_about_names(sheet, index) for index in guessed)
    withheld = {*certain, *guessed, *unwanted}
    _note_rounded_numbers(sheet, used, bundle)
    return PersonalColumns(sorted(known or likely), withheld)


def _is_private(header: str, cells: Sequence[str]) -> bool:
    """Return whether the column says where someone is or how to reach them."""
    has_addresses = 2 * sum(bool(_IP_ADDRESS.fullmatch(cell)) for cell in cells) > len(cells)
    return has_addresses or bool(_PRIVATE_HEADER.fullmatch(header_letters(header)))


def _chosen(sheet: Sheet, headers: Collection[str]) -> set[int]:
    keys = set(map(header_key, headers))
    return {i for i in range(len(sheet.header)) if header_key(sheet.column_title(i)) in keys}


def _doubt_about_names(sheet: Sheet, index: int) -> Doubt:
    title, usual = sheet.column_title(index), "Names: do not store it"
    return Doubt(
        f"{sheet.name}: “{title}” looks like a column of names.",
        {usual: {}, "Something else: store it": {"keep_columns": (title,)}},
        f"It is not stored, unless you give --keep-column {shlex.quote(title)}.",
        stops_import=False,
        usual_reply=usual,
    )


def doubt_about_ids(sheet: Sheet, options: ReadOptions) -> Doubt | None:
    """Return the doubt about an `answer_id` column of names or addresses, if nobody chose it."""
    index = sheet.position_of("answer_id")
    if index is None or options.keep_personal or "answer_id" in options.columns:
        return None
    if index not in personal_columns(sheet) or index in _chosen(sheet, options.keep_columns):
        return None
    title = sheet.column_title(index)
    return Doubt(
        f"{sheet.name}: the ids in “{title}” say who answered. Should they be stored?",
        {
            "No: make other ids": {"columns": {**options.columns, "answer_id": ""}},
            "Yes": {"keep_columns": (title,)},
        },
        f"Give --column answer_id= for other ids, or --keep-column {shlex.quote(title)}.",
    )


def _note_rounded_numbers(sheet: Sheet, used: Collection[int], bundle: Bundle) -> None:
    for index, header in enumerate(sheet.header):
        is_id = heads_student_numbers(header) or _ID_HEADER.search(header_letters(header))
        cells = (cell for row in sheet.body for cell in row[index : index + 1])
        if is_id and index not in used and (cell := next(filter(is_rounded, cells), "")):
            bundle.notes.append(
                f"{sheet.name}: a spreadsheet has rounded the student numbers in "
                f"“{sheet.column_title(index)}”, as in {cell}. Such a number is taken as none: it "
                f"links no answers, and goes into no gradebook. {rounded_ids.ADVICE}"
            )
