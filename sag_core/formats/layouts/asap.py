"""ASAP-SAS, in Kaggle's layout and in the workbooks of Zeng et al."""

import re
from dataclasses import replace
from pathlib import PurePath

from sag_core.formats.files.sheets import SPLITS, Sheet, header_key

_COLUMNS = {
    "id": "answer_id",
    "essayset": "question_id",
    "score1": "score",
    "essaytext": "text",
    "studentanswer": "text",
}


def is_header_cell(cell: str) -> bool:
    """Return whether the cell is one that only the header of an ASAP file has."""
    return header_key(cell) in ("essayset", "essaytext", "studentanswer")


def in_our_columns(sheet: Sheet) -> Sheet:
    """Return an ASAP sheet with our column names, or any other sheet as it is.

    A file name such as `essay_whole_test` gives the split.
    """
    theirs = [_COLUMNS.get(header_key(cell)) for cell in sheet.header]
    if "text" in sheet.known or not {"text", "question_id"} <= set(theirs):
        return sheet
    columns = tuple(
        name if name and name not in sheet.known else ours
        for name, ours in zip(theirs, sheet.columns, strict=True)
    )
    named = re.fullmatch(r"essay_whole_(train|valid|test)", PurePath(sheet.name).stem)
    return replace(sheet, columns=columns, split=SPLITS[named[1]] if named else None)
