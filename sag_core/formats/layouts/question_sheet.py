"""A teacher's own sheet of questions and model answers, which may have no ids."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sag_core.formats.doubts import Doubt
from sag_core.formats.files.header_words import PROMPT, REFERENCE
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.layouts.wide import id_from_prompt
from sag_core.formats.tables.questions import describes_question

_OTHERS = {
    "prompt": PROMPT.pattern,
    "max_score": r"(max(imum)?\.?)?(points|marks)|max(imum)?\.?(score)?|outof|配点|満点",
    "question_id": r"id|#|(question|q)?(no\.?|nr\.?|number|#)|問題番号",
}
_OF_STUDENTS = re.compile("answer|response|student|pupil|name|grade|score|解答|回答|antwort")
_OF_ANSWERS_ONLY = {"answer_id", "score", "score2", "split", "keyphrase"}
_NUMBERING = re.compile(r"\s*(Q\.? ?)?[0-9]{1,4}[.\-]?[0-9a-z]{0,2}[.)]?\s*", re.IGNORECASE)


def is_header_cell(cell: str) -> bool:
    """Return whether the cell is a header such as "Model answer"."""
    return "answer" in (key := header_key(cell)) and bool(REFERENCE.fullmatch(key))


def in_our_columns(sheet: Sheet, chosen: Mapping[str, str]) -> Sheet:
    """Return a sheet of questions with our column names and with ids, or any other sheet as it is.

    `chosen` is the user's own mapping of columns.
    """
    if chosen.get("prompt") and "text" not in sheet.known:
        columns = tuple(None if name in _OF_ANSWERS_ONLY else name for name in sheet.columns)
        sheet = replace(sheet, columns=columns)
    if sheet.known & {"text", *_OF_ANSWERS_ONLY}:
        return sheet
    if "question_id" in sheet.known and any(map(describes_question, sheet.known)):
        return _with_our_names(sheet, chosen, {})  # its other columns are the user's own
    if all(map(describes_question, sheet.columns)) and _has_one_row(sheet):
        return _with_ids(sheet)
    named = _with_our_names(sheet, chosen, _OTHERS)
    is_plain = {"prompt", "reference"} <= named.known and _has_no_answers(named)
    if "prompt" not in named.known or not (is_plain or chosen.get("prompt")):
        return sheet
    return named if "question_id" in named.known else _with_ids(named)


def made_ids(sheet: Sheet) -> dict[str, str]:
    """Return the prompts of a sheet that `has_made_ids`, by those ids."""
    column = sheet.position_of("prompt")
    prompts = [] if column is None else sheet.cells_of(column)
    return {row[0]: prompt for row, prompt in zip(sheet.body, prompts, strict=False) if prompt}


def for_the_answers(sheet: Sheet, answered: Collection[str]) -> Sheet:
    """Return the sheet, where a lone question with no id takes that of the one `answered`."""
    if not (sheet.has_made_ids and len(answered) == 1 and _has_one_row(sheet)):
        return sheet
    body = [[*answered, *row[1:]] if _is_filled(row) else row for row in sheet.body]
    return replace(sheet, body=body)


def doubt_about(sheet: Sheet, chosen: Mapping[str, str]) -> Doubt | None:
    """Return the doubt about answers whose `text` may be questions, beside model answers."""
    references = [i for i, cell in enumerate(sheet.header) if REFERENCE.fullmatch(header_key(cell))]
    has_prompts = any(
        re.fullmatch(f"prompt|{_OTHERS['prompt']}", header_key(c)) for c in sheet.header
    )
    if not references or has_prompts:
        return None
    texts = _cells(sheet, sheet.columns.index("text"))
    if sheet.known & _OF_ANSWERS_ONLY and not all(text.endswith(("?", "？")) for text in texts):
        return None
    cells = _cells(sheet, references[0])
    if not cells or len(set(cells)) < len(cells):  # a class shares its model answer
        return None
    title = sheet.column_title(sheet.columns.index("text"))
    return Doubt(
        f"{sheet.name} looks like questions, as each row has a model answer of its own. "
        f"What does “{title}” hold?",
        {
            "Questions": {"columns": {**chosen, "prompt": title}},
            "Students' answers": {"columns": {**chosen, "text": title}},
        },
        f"Give --column prompt={title} for questions, or --column text={title} for answers.",
    )


def _is_filled(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


def _has_one_row(sheet: Sheet) -> bool:
    return sum(map(_is_filled, sheet.body)) == 1


def _cells(sheet: Sheet, column: int) -> list[str]:
    return [c.strip() for row in sheet.body for c in row[column : column + 1] if c.strip()]


def _with_our_names(sheet: Sheet, chosen: Mapping[str, str], others: Mapping[str, str]) -> Sheet:
    """Return the sheet with our names for model answers, and headers that `others` matches."""
    columns = list(sheet.columns)
    for index, key in enumerate(map(header_key, sheet.header)):
        if _is_ours(columns[index]):
            continue
        name = next((ours for ours, theirs in others.items() if re.fullmatch(theirs, key)), None)
        if reference := REFERENCE.fullmatch(key):
            place = int(reference["number"] or 1)
            name = f"reference{place}" if place > 1 else "reference"
        if name == "prompt" and all(map(_NUMBERING.fullmatch, _cells(sheet, index))):
            name = "question_id"
        if name == "max_score" and "levels" not in columns:
            name = name if all(map(str.isdecimal, _cells(sheet, index))) else None
        if name and name not in columns and name not in chosen:
            columns[index] = name
    return replace(sheet, columns=tuple(columns))


def _is_ours(name: str | None) -> bool:
    return name == "question_id" or describes_question(name)


def _has_no_answers(sheet: Sheet) -> bool:
    """Return whether each row is another question, and no further column seems to be students'."""
    prompts = _cells(sheet, sheet.columns.index("prompt"))
    further = (c for c, name in zip(sheet.header, sheet.columns, strict=True) if not _is_ours(name))
    return len(set(prompts)) == len(prompts) and not any(
        _OF_STUDENTS.search(header_key(cell)) for cell in further
    )


def _with_ids(sheet: Sheet) -> Sheet:
    """Return the sheet with a first column of ids, those that a form's headers would get."""
    body, taken = [], set[str]()
    for place, row in enumerate(sheet.body, 1):
        prompt = dict(zip(sheet.columns, row, strict=False)).get("prompt", "")
        name = id_from_prompt(prompt, place, taken)
        taken.add(name)
        body.append([name, *row])
    header, columns = ("question_id", *sheet.header), ("question_id", *sheet.columns)
    return replace(sheet, header=header, columns=columns, body=body, has_made_ids=True)
