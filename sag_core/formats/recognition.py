"""Recognise a sheet by its columns, and hand it to its reader."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Literal

from sag_core.common import limits
from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Bundle, Upload
from sag_core.formats.files.header_words import PROMPT, QUESTION_ID, last_step
from sag_core.formats.files.nested_fields import with_plain_answers
from sag_core.formats.files.sheet_parsing import read_sheets
from sag_core.formats.files.sheets import (
    LAYOUT_PREFIX,
    ColumnNamer,
    Sheet,
    column_names,
    header_key,
    prefixed_column,
)
from sag_core.formats.layouts import (
    asap,
    blackboard,
    canvas,
    form_total,
    moodle,
    moodle_columns,
    new_quizzes,
    question_sheet,
    wide,
)
from sag_core.formats.options import ReadOptions
from sag_core.formats.people.leading_names import without_leading_names
from sag_core.formats.people.name_columns import is_name_header
from sag_core.formats.tables import answers, questions, rubric
from sag_core.formats.tables.suggestions import holds_answers, suggest, unread_note
from sag_core.formats.tools import label_studio_table, spreadsheet
from sag_core.wording import plural

Kind = Literal[
    "answers",
    "questions",
    "rubric",
    "annotations",
    "wide",
    "Moodle",
    "Moodle grades",
    "Canvas",
    "New Quizzes",
    "Blackboard",
    "Label Studio",
]
_LAYOUTS = (asap, blackboard, canvas, moodle_columns, new_quizzes, question_sheet)

COLUMNS = dict.fromkeys(
    (
        *answers.COLUMNS,
        *questions.COLUMNS,
        questions.CRITERIA,
        *rubric.COLUMNS,
        *spreadsheet.COLUMNS,
    )
)
_PREFIXES = (*answers.PREFIXES, questions.CRITERIA_PREFIX)
_SHAPES = {
    "answers": "one row an answer",
    "wide": "one row a student",
    "questions": "one row a question",
    "annotations": "one row a highlight",
}
_HEADERS_LISTED = 20


def sheets_of(
    upload: Upload, options: ReadOptions, namer: ColumnNamer | None = None
) -> list[Sheet]:
    """Return the upload's sheets, with their columns named as the options and known layouts say."""
    upload = upload.in_encoding(options.encoding)
    sheets = read_sheets(upload, namer or column_namer(options), options)
    return [_in_our_columns(asap.in_our_columns(sheet), options) for sheet in sheets]


def _in_our_columns(sheet: Sheet, options: ReadOptions) -> Sheet:
    kind = kind_of(sheet, options)
    if kind in (None, "questions"):
        if holds_answers(sheet, options):
            return sheet
        return question_sheet.in_our_columns(sheet, options.columns)
    sheet = blackboard.in_plain_text(sheet)
    if kind == "answers":
        sheet = _with_questions_apart(with_plain_answers(sheet), options)
    if "score" in options.columns or options.answer_columns or options.ignore_scores:
        return sheet
    return form_total.without_total(sheet)


def _with_questions_apart(sheet: Sheet, options: ReadOptions) -> Sheet:
    """Return the sheet with a column such as "Question" read, if else its questions would merge."""
    if not {"question_id", "prompt"}.isdisjoint({*sheet.known, *options.columns}):
        return sheet
    found = suggest(sheet, options, "answers").columns
    plain = {"question_id": (QUESTION_ID, PROMPT), "prompt": (PROMPT,)}
    for ours, patterns in plain.items():
        title = found.get(ours, "")
        if any(pattern.fullmatch(last_step(title)) for pattern in patterns):
            column = [cell.strip() for cell in sheet.header].index(title)
            if len(sheet.distinct_cells(column)) > 1:
                note = (
                    f"{sheet.name}: “{title}” tells the questions apart, and is read as {ours}. "
                    f"If all rows answer one question, give --column {ours}="
                )
                return replace(sheet.with_names({column: ours}), notes=(*sheet.notes, note))
    return sheet


def is_our_column(name: str) -> bool:
    """Return whether a mapping can give this name to a column."""
    return name in COLUMNS or _numbered_column(name) == name


def _numbered_column(cell: str) -> str | None:
    """Return our name for a header such as `rater:Ann` or `Reference 2`, or else None."""
    is_reference = questions.FURTHER_REFERENCE.fullmatch(key := header_key(cell))
    return key if is_reference else prefixed_column(cell, _PREFIXES)


def column_namer(options: ReadOptions) -> ColumnNamer:
    """Return a function that gives our name for a header. Raises SagError for a bad mapping."""
    for ours in options.columns:
        if not is_our_column(ours):
            raise SagError(
                f"“{ours}” is not a column. They are: {', '.join(COLUMNS)}; and rater:NAME, "
                "score:ITEM, criteria:LEVEL, reference2, reference3 and so on."
            )
    names = column_names(COLUMNS, options.columns)
    chosen = {*map(header_key, (*options.answer_columns, *options.score_columns))} - {""}

    @lru_cache(maxsize=limits.COLUMNS)
    def name(cell: str) -> str | None:
        if (key := header_key(cell)) in names:
            return names[key]
        if numbered := _numbered_column(cell):
            return numbered
        is_layout_header = any(layout.is_header_cell(cell) for layout in _LAYOUTS)
        if is_layout_header or key in chosen or is_name_header(cell):
            return LAYOUT_PREFIX + key
        return None

    return name


def kind_of(sheet: Sheet, options: ReadOptions) -> Kind | None:
    """Return the kind of table that the sheet's columns show it to be; None if it is none."""
    tests: dict[Kind, Callable[[], object]] = {
        "Blackboard": lambda: "text" not in sheet.known and blackboard.blocks(sheet),
        "wide": lambda: options.answer_columns and wide.fits(sheet, options),
        "annotations": lambda: spreadsheet.fits(sheet, options),
        "Label Studio": lambda: not _wants_answers(options) and label_studio_table.fits(sheet),
        "rubric": lambda: "keyphrase" in sheet.known,
        "New Quizzes": lambda: (
            "text" not in options.columns and new_quizzes.question_columns(sheet)
        ),
        "answers": lambda: "text" in sheet.known,
        "Moodle": lambda: moodle_columns.response_columns(sheet),
        "Moodle grades": lambda: moodle_columns.marks_columns(sheet),
        "Canvas": lambda: canvas.question_columns(sheet),
        "questions": lambda: _holds_questions(sheet) and not holds_answers(sheet, options),
    }
    return next((kind for kind, fits in tests.items() if fits()), None)


def _wants_answers(options: ReadOptions) -> bool:
    """Return whether the user named the answers' column, or gave the file to have it graded."""
    return options.ignore_scores or "text" in options.columns


def _holds_questions(sheet: Sheet) -> bool:
    # Answers whose text column has another name must not pass for questions.
    if "question_id" not in sheet.known or sheet.known & {"answer_id", "score"}:
        return False
    return len(sheet.header) == 1 or any(map(questions.describes_question, sheet.known))


def read_tables(files: Sequence[Sequence[Sheet]], options: ReadOptions, bundle: Bundle) -> None:
    """Add the records of all the sheets to the bundle. Each of `files` is one file's sheets."""
    kinds = [(sheet, kind_of(sheet, options)) for sheets in files for sheet in sheets]
    grades = [sheet for sheet, kind in kinds if kind == "Moodle grades"]
    has_responses = any(kind == "Moodle" for _, kind in kinds)
    answered = cache(lambda: {entry.record.question_id for entry in bundle.answers})
    # These come last, since one that names no question is for the answers beside it.
    for sheet, kind in sorted(kinds, key=lambda pair: pair[1] == "rubric" or pair[0].has_made_ids):
        with bundle.collecting(sheet.name):
            bundle.notes += _remarks(sheet, kind)
            if kind in ("answers", "questions", "wide") and not options.ignore_scores:
                bundle.notes += filter(None, [unread_note(sheet, suggest(sheet, options, kind))])
            match kind:
                case "answers":
                    _read_answers(sheet, options, bundle)
                case "questions" if sheet.has_made_ids:
                    fitting = question_sheet.for_the_answers(sheet, answered())
                    questions.read_questions(fitting, bundle)
                    if fitting is sheet:
                        bundle.made_question_ids |= question_sheet.made_ids(sheet)
                case "questions":
                    questions.read_questions(sheet, bundle)
                case "rubric":
                    rubric.read_rubric(sheet, answered(), options, bundle)
                case "annotations":
                    spreadsheet.read(sheet, options, bundle)
                case "Label Studio":
                    label_studio_table.read(sheet, options, bundle)
                case "New Quizzes":
                    new_quizzes.read(sheet, options, bundle)
                case "wide":
                    wide.read_chosen_columns(sheet, options, bundle)
                case "Blackboard":
                    blackboard.read(sheet, options, bundle)
                case "Canvas":
                    canvas.read(sheet, options, bundle)
                case "Moodle":
                    moodle.read(sheet, grades, options, bundle)
                case "Moodle grades" if not has_responses:
                    raise SagError("these are Moodle's marks. Give the Responses report with them.")


def _read_answers(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    if not _wants_answers(options):
        spreadsheet.refuse_unread_spans(sheet)
        if doubt := question_sheet.doubt_about(sheet, options.columns):
            bundle.doubts.append(doubt)
    answers.read_answers(without_leading_names(sheet, options, bundle), options, bundle)


def _remarks(sheet: Sheet, kind: Kind | None) -> list[str]:
    if not kind:
        return [f"{sheet.name} is none of the tables, and was left out."]
    is_empty = not sheet.broken and not any(cell for row in sheet.body for cell in row)
    remarks = {
        f"{sheet.name} has a header and no rows.": is_empty,
        f"{sheet.name}: “{sheet.title[:60]}” was taken as a title.": sheet.title,
        f"{sheet.name}: the workbook holds {plural(sheet.retyped, 'answer')} as a number or date, "
        "so 50% reads as 0.5. Format the column as text to keep what was typed.": sheet.retyped,
    }
    return [*sheet.notes, *(remark for remark, applies in remarks.items() if applies)]


def unrecognised(sheets: Sequence[Sheet], options: ReadOptions) -> SagError:
    """Return the error for a file with no known table, with the options that might read it."""
    if broken := [p for s in sheets if not s.header for p in s.problems(s.faults)]:
        return InputError(broken)
    found = [f"“{cell[:30]}”" for sheet in sheets for cell in sheet.header if cell.strip()]
    if not found:
        return SagError("the file is empty.")
    listed = ", ".join(found[:_HEADERS_LISTED]) + ("…" if found[_HEADERS_LISTED:] else ".")
    start = f"its header has {listed} Answers need a “text” column"
    for suggestion in (suggest(sheet, options) for sheet in sheets):
        if suggestion.is_enough:
            rows = _SHAPES[suggestion.shape]
            return SagError(f"{start}. It looks like {rows}. If so, give {suggestion.options}")
    return SagError(
        f"{start}, a rubric needs “keyphrase”, and questions need “question_id” and a column such "
        "as “prompt”. Rename the column, map it as in text=Response, or name each question's with "
        "--answer-column. If it holds questions and model answers, map those, as in prompt=Task "
        "and reference=Key."
    )
