"""The Student Analysis of Canvas's New Quizzes. A question has five columns.

They are ItemID, ItemType, the responses under the question's text, EarnedPoints and Status.
"""

import re
from collections.abc import Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle
from sag_core.formats.files.html_text import without_html
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.layouts.wide import Attempt, Response, read_attempts
from sag_core.formats.options import ReadOptions
from sag_core.records import Question
from sag_core.wording import plural

_ID, _TYPE, _RESPONSE, _POINTS, _STATUS = range(5)
_HEADERS = {_ID: "itemid", _TYPE: "itemtype", _POINTS: "earnedpoints", _STATUS: "status"}
_GRADED = ("graded", "autograded", "manuallygraded")


def _key(cell: str) -> str:
    """Return the header as it is compared. pandas saves a repeated ItemID as ItemID.1."""
    return re.sub(r"\.[0-9]+$", "", header_key(cell))


def is_header_cell(cell: str) -> bool:
    """Return whether the cell is one that only the header of this report has."""
    return _key(cell) in ("itemtype", "earnedpoints")


def question_columns(sheet: Sheet) -> list[int]:
    """Return the first column of each question. Empty if the sheet is not this report."""
    keys = list(map(_key, sheet.header))
    starts = [index for index, key in enumerate(keys) if key == _HEADERS[_ID]]
    return starts if _HEADERS[_POINTS] in keys else []


def read(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add the report's answers and questions to the bundle."""
    starts = question_columns(sheet)
    _check_columns(sheet, starts)
    rows = list(sheet.cells_by_position(max(starts) + _POINTS))
    prompts = {}
    for start in starts:
        # One header cannot be the text of several items that were drawn from a bank.
        is_one_item = len({_item_id(cells[start]) for _, cells in rows} - {""}) == 1
        prompt = without_html(sheet.header[start + _RESPONSE], is_from_editor=False)
        prompts[start] = prompt if is_one_item else ""
    attempts, waiting = [], 0
    for where, cells in rows:
        responses = {}
        for start in starts:
            block = cells[start : start + 5]
            if (
                not block[_TYPE].strip()
                and not block[_RESPONSE].strip()
                and not block[_POINTS].strip()
            ):
                continue  # this student was not asked it
            if not (name := _item_id(block[_ID])):
                raise SagError(f"{where.rpartition(', ')[2]} has a response with no ItemID.")
            is_waiting = _awaits_marking(block)
            waiting += is_waiting
            is_essay = header_key(block[_TYPE]) == "essay"
            text = without_html(block[_RESPONSE], is_from_editor=is_essay)
            score = "" if is_waiting else block[_POINTS]
            responses[name] = Response(Question(name, prompts[start]), text, score)
        attempts.append(Attempt(where, cells, responses))
    if waiting and not options.ignore_scores:
        bundle.notes.append(
            f"{sheet.name}: {plural(waiting, 'answer')} with no points and a status other than "
            "“Graded” count as not graded yet."
        )
    used = {start + step for start in starts for step in range(5)}
    ids = [index for index in range(starts[0]) if header_key(sheet.header[index]) == "id"]
    read_attempts(sheet, attempts, used, options, bundle, identifying=ids, is_platform=True)


def _check_columns(sheet: Sheet, starts: Sequence[int]) -> None:
    keys = dict(enumerate(map(_key, sheet.header)))
    is_whole = all(keys.get(start + at) == key for start in starts for at, key in _HEADERS.items())
    if not is_whole or list(keys.values()).count(_HEADERS[_POINTS]) != len(starts):
        raise SagError(
            "a question's columns are missing or out of order. New Quizzes writes ItemID, "
            "ItemType, the question's text, EarnedPoints and Status."
        )


def _item_id(cell: str) -> str:
    """Return the id as Canvas wrote it. pandas saves 501 as 501.0."""
    return cell.strip().removesuffix(".0")


def _awaits_marking(cells: Sequence[str]) -> bool:
    has_points = bool(re.search("[1-9]", cells[_POINTS]))
    return not has_points and header_key(cells[_STATUS]) not in _GRADED
