"""Canvas's Student Analysis. A question has two columns, and the second's header repeats."""

import re
from collections.abc import Mapping, Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle
from sag_core.formats.doubts import Doubt
from sag_core.formats.files.cells import read_number
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.layouts.wide import Attempt, Response, read_attempts
from sag_core.formats.options import ReadOptions
from sag_core.records import Question
from sag_core.wording import plural

_QUESTION = re.compile(r"\s*([0-9]{1,18}):(?:\s+(.*))?", re.DOTALL)
_POINTS = re.compile(r"\s*\d+([.,]\d+)?([eE][+-]?\d+)?\s*")
_ZERO = re.compile(r"\s*(0+([.,]0+)?)?\s*")
_ZERO_READINGS = {
    "Not graded yet": {"zero_is_ungraded": True},
    "No points": {"zero_is_ungraded": False},
}


def is_header_cell(cell: str) -> bool:
    """Return whether the cell is one that only the header of a Canvas export has."""
    return header_key(cell) in ("sisid", "sectionid", "ncorrect", "nincorrect")


def question_columns(sheet: Sheet) -> dict[int, re.Match[str]]:
    """Return each question's (id, text), by the position of its first column."""
    return {
        index: match
        for index, cell in enumerate(sheet.header[:-1])
        if (match := _QUESTION.fullmatch(cell)) and _POINTS.fullmatch(sheet.header[index + 1])
    }


def read(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add the report's answers and questions to the bundle."""
    paired = {index + step for index in question_columns(sheet) for step in (0, 1)}
    for index, cell in enumerate(sheet.header):
        if index not in paired and (_QUESTION.fullmatch(cell) or _POINTS.fullmatch(cell)):
            raise SagError(
                f"the column “{cell[:40]}” lacks its partner. Canvas heads a question's columns "
                "“ID: text” and then its points."
            )
    questions = {
        index: Question(
            match[1],
            match[2] or "",
            max_score=read_number(sheet.header[index + 1], "points") or None,
        )
        for index, match in question_columns(sheet).items()
    }
    rows = list(sheet.cells_by_position(max(questions) + 1))
    unmarked = [i for i in questions if all(_ZERO.fullmatch(cells[i + 1]) for _, cells in rows)]
    if unmarked and rows:
        names = ", ".join(questions[index].question_id for index in unmarked)
        bundle.notes.append(
            f"{sheet.name}: every score of question {names} is 0 or empty, which is read as not "
            "graded yet."
        )
    marked = {index: question for index, question in questions.items() if index not in unmarked}
    if options.zero_is_ungraded is None and not options.ignore_scores:
        _ask_about_zeros(sheet, [cells for _, cells in rows], marked, bundle)
    attempts = []
    for where, cells in rows:
        responses = {
            q.question_id: Response(q, cells[i], None if i in unmarked else cells[i + 1])
            for i, q in questions.items()
            # Both cells are empty where a question group gave this student other questions.
            if cells[i].strip() or cells[i + 1].strip()
        }
        attempts.append(Attempt(where, cells, responses))
    ids = [index for index, cell in enumerate(sheet.header) if header_key(cell) == "id"]
    read_attempts(sheet, attempts, paired, options, bundle, identifying=ids, is_platform=True)


def _ask_about_zeros(
    sheet: Sheet, rows: Sequence[Sequence[str]], marked: Mapping[int, Question], bundle: Bundle
) -> None:
    """Add a doubt if written answers have a 0 that may only mean that nobody has marked them.

    Canvas never counts an essay under "n incorrect", so a 0 that is counted there is a score.
    Many zeros are asked about all the same.
    """
    starts = list(question_columns(sheet))
    wrong = max(starts) + 3  # after "n correct", in any language

    def is_counted_wrong(cells: Sequence[str]) -> bool:
        zeros = sum(_is_zero(cells[start + 1]) for start in starts)
        count = "".join(cells[wrong : wrong + 1]).strip()
        return count.isdecimal() and len(count) < 10 and int(count) >= zeros

    is_certain = list(map(is_counted_wrong, rows))
    doubtful, counted = {}, 0
    for start, asked in marked.items():
        written = [place for place, cells in enumerate(rows) if cells[start].strip()]
        zeros = [place for place in written if _is_zero(rows[place][start + 1])]
        are_many = len(zeros) > 1 and 3 * len(zeros) >= len(written)
        if are_many or not all(is_certain[place] for place in zeros):
            doubtful[asked.question_id] = len(zeros)
        counted += len(zeros)
    if doubtful:
        question = (
            f"{sheet.name}: question {', '.join(doubtful)} has the score 0 on "
            f"{plural(sum(doubtful.values()), 'written answer')}, and Canvas also gives 0 to an "
            "essay that nobody has marked yet. What does 0 mean here?"
        )
        advice = "Give --zero-ungraded if it is not graded yet, or --zero-graded if it is a score."
        bundle.doubts.append(Doubt(question, _ZERO_READINGS, advice))
    elif counted:
        bundle.notes.append(
            f"{sheet.name}: the score 0 of {plural(counted, 'written answer')} is taken as given, "
            "since Canvas counts it as incorrect, which it never does for an unmarked essay."
        )


def _is_zero(cell: str) -> bool:
    return bool(cell.strip() and _ZERO.fullmatch(cell))
