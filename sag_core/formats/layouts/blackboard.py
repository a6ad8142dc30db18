"""Blackboard's test results, with one row a student or one row for each student and question.

Its `Question ID` is only the place in which a student got the question, so the text tells which.
"""

import re
from collections import Counter
from dataclasses import replace

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle
from sag_core.formats.files.cells import means_no_score, read_score
from sag_core.formats.files.html_text import without_html
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.layouts.wide import Attempt, Response, position_of, read_attempts
from sag_core.formats.options import ReadOptions
from sag_core.formats.question_ids import made_question_id
from sag_core.records import Question
from sag_core.wording import number

_HEADER = re.compile("(questionid|question|answer|possiblepoints|autoscore|manualscore)([0-9]*)")
_UNANSWERED = "<Unanswered>"

Block = dict[str, int]
"""The places of one question's columns, by their headers without the number."""


def is_header_cell(cell: str) -> bool:
    """Return whether the cell is one that only the header of Blackboard's results has."""
    found = _HEADER.fullmatch(header_key(cell))
    return bool(found and found[1].endswith(("points", "score")))


def blocks(sheet: Sheet) -> list[Block]:
    """Return the columns of each question; none if the sheet is not Blackboard's."""
    by_number: dict[str, Block] = {}
    for index, cell in enumerate(sheet.header):
        if found := _HEADER.fullmatch(header_key(cell)):
            by_number.setdefault(found[2], {})[found[1]] = index
    return [
        block
        for block in by_number.values()
        if {"question", "answer"} <= block.keys() and {"autoscore", "manualscore"} & block.keys()
    ]


def in_plain_text(sheet: Sheet) -> Sheet:
    """Return Blackboard's sheet with no HTML in its questions and answers; any other as it is."""
    columns = {block[name] for block in blocks(sheet) for name in ("question", "answer")}
    if not columns:
        return sheet
    body = [
        [_text(cell) if index in columns else cell for index, cell in enumerate(row)]
        for row in sheet.body
    ]
    return replace(sheet, body=body)


def _text(cell: str) -> str:
    return "" if cell.strip() == _UNANSWERED else without_html(cell)


def read(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add the answers and their questions to the bundle. A manual score outranks Blackboard's."""
    used = {index for block in blocks(sheet) for index in block.values()}
    chosen = _chosen_blocks(sheet, options)
    is_long = header_key(sheet.header[chosen[0]["answer"]]) == "answer"
    attempts = []
    for where, cells in sheet.cells_by_position(chosen[0]["answer"]):
        responses, asked = {}, Counter[str]()
        for block in chosen:
            row = {name: cells[index] for name, index in block.items() if index < len(cells)}
            with bundle.collecting(where):
                if response := _response(row, asked):
                    responses["" if is_long else response.question.question_id] = response
        attempts.append(Attempt(where, cells, responses))
    attempts = _with_stated_maxima(attempts)
    logins = [index for index, cell in enumerate(sheet.header) if header_key(cell) == "username"]
    used.update(index for block in chosen for index in block.values())
    questions = read_attempts(sheet, attempts, used, options, bundle, logins, is_platform=True)
    bundle.made_question_ids |= {name: q.prompt for name, q in questions.items() if q.prompt}


def _with_stated_maxima(attempts: list[Attempt]) -> list[Attempt]:
    """Return the attempts with each question's one maximum, also where a row leaves it out."""
    stated: dict[str, Question] = {}
    for question in (r.question for attempt in attempts for r in attempt.responses.values()):
        name, top = question.question_id, question.max_score
        if top and (first := stated.setdefault(name, question).max_score) != top:
            raise SagError(
                f"question “{name}” has {number(first)} and {number(top)} possible points. Make "
                "them agree, or reword one if these are two questions."
            )

    def filled(response: Response) -> Response:
        question = stated.get(response.question.question_id, response.question)
        return replace(response, question=question)

    return [
        replace(attempt, responses={c: filled(r) for c, r in attempt.responses.items()})
        for attempt in attempts
    ]


def _chosen_blocks(sheet: Sheet, options: ReadOptions) -> list[Block]:
    """Return the blocks of the answer columns that the user named, or else all of them."""
    by_answer = {block["answer"]: block for block in blocks(sheet)}
    chosen = []
    for header, scored_in in options.scored_answer_columns():
        if not (block := by_answer.get(position_of(sheet, header))):
            raise SagError(f"“{header}” is none of the columns of answers in Blackboard's results.")
        if scored_in:
            block = {name: i for name, i in block.items() if name != "autoscore"}
            block["manualscore"] = position_of(sheet, scored_in)
        chosen.append(block)
    return chosen or list(by_answer.values())


def _response(row: dict[str, str], asked: Counter[str]) -> Response | None:
    """Return the response in one block's cells. `asked` counts the student's questions so far."""
    if not (prompt := row["question"].strip()):
        if row["answer"].strip():
            raise SagError("it has an answer with no question.")
        return None  # this student got fewer questions
    asked[prompt] += 1
    name = made_question_id(prompt) + (f" {asked[prompt]}" if asked[prompt] > 1 else "")
    top = read_score(row.get("possiblepoints", ""), "Possible Points")
    manual = row.get("manualscore", "")
    score = manual if manual.strip() and not means_no_score(manual) else row.get("autoscore", "")
    return Response(Question(name, prompt, max_score=top or None), row["answer"], score)
