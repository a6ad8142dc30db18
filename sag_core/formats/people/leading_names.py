"""Names that stand before the answer in one line or cell, as in "Ola: It evaporates"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sag_core.formats.bundle import Bundle
from sag_core.formats.doubts import Doubt
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.options import ReadOptions
from sag_core.formats.people.likely_names import are_names, name_in, one_row_a_student
from sag_core.wording import shortened

COLON = re.compile(r"\s*(?::(?!//|:)|：)\s*")
_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@]{1,190}")
_SHARE_OF_LINES = 0.7
_FEWEST_IN_A_FILE = 3
_LONGEST_START = 200


def split_name(line: str, separator: re.Pattern[str]) -> tuple[str, str]:
    """Return the name or address that the line starts with, or else "", and the rest of it."""
    if found := separator.search(line[:_LONGEST_START]):
        start = line[: found.start()].strip(' "')
        if name_in(start) or _ADDRESS.fullmatch(start):
            return start, line[found.end() :]
    return "", line


def start_with_names(
    lines: Sequence[str], separator: re.Pattern[str], *, needs_capitals: bool = False
) -> bool:
    """Return whether most lines have a name of their own before the separator."""
    names = [name for line in lines if (name := split_name(line, separator)[0])]
    are_addresses = 2 * sum("@" in name for name in names) > len(names)
    return len(names) >= _SHARE_OF_LINES * len(lines) and (
        are_addresses or are_names(names, needs_capitals=needs_capitals)
    )


def without_leading_names(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> Sheet:
    """Return a table of answers with the names before its texts in a column of their own.

    That changes the texts, so until the user says so, there is only a doubt.
    """
    column = sheet.columns.index("text")
    if options.names_in_text:
        body = []
        for row in sheet.body:
            name, text = split_name("".join(row[column : column + 1]), COLON)
            body.append([name, *row[:column], text, *row[column + 1 :]] if row else row)
        header, columns = ("Student's name", *sheet.header), (None, *sheet.columns)
        return replace(sheet, header=header, columns=columns, body=body)
    rows = one_row_a_student(sheet.body, sheet.position_of("question_id"))
    texts = [text for row in rows for text in row[column : column + 1] if text.strip()]
    if (
        options.names_in_text is None
        and len(texts) >= _FEWEST_IN_A_FILE
        and start_with_names(texts, COLON, needs_capitals=True)
    ):
        example = next(text for text in texts if split_name(text, COLON)[0])
        bundle.doubts.append(
            Doubt(
                f"{sheet.name}: the answers seem to start with a name, as in "
                f"“{shortened(example, 50)}”. What stands before the colon?",
                {
                    "A name, which is not stored": {"names_in_text": True},
                    "Part of the answer": {"names_in_text": False},
                },
                "Give --names-in-text to take the names off, or --no-names-in-text.",
            )
        )
    return sheet
