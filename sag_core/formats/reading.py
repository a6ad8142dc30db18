"""Recognise each file by its shape and hand it to its reader."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from typing import Any

from sag_core.errors import InputError, SagError
from sag_core.formats import answers, questions, riken, rubric
from sag_core.formats.annotations import read_annotation
from sag_core.formats.bundle import Bundle, Entry, Upload
from sag_core.formats.files import JSON_SUFFIXES, suffix_of, unpacked
from sag_core.formats.json_records import json_records
from sag_core.formats.markup import Markup
from sag_core.formats.sheets import ColumnNamer, Sheet, header_key, read_sheets
from sag_core.formats.tools import brat, doccano, label_studio, prodigy, spreadsheet
from sag_core.wording import plural

_COLUMNS = {
    header_key(name): name
    for name in (*answers.COLUMNS, *questions.COLUMNS, *rubric.COLUMNS, *spreadsheet.COLUMNS)
}


def read_files(
    uploads: Iterable[Upload],
    columns: Mapping[str, str] | None = None,
    annotator: str | None = None,
) -> Bundle:
    """Read any mix of files.

    `columns` maps our column names to the files' own headers. `annotator` is for files that name
    none; by default it is the file's name or, for brat, its folder's.
    """
    namer = column_namer(columns or {})
    bundle = Bundle()
    files: list[Upload] = []
    for upload in uploads:
        bundle.files.append(PurePath(upload.name).name)
        with bundle.collecting(upload.name):
            files += unpacked(upload)
    by_name = {file.name: file for file in files}
    headers: set[str] = set()
    for file in files:
        suffix, stem = suffix_of(file.name), file.name.rpartition(".")[0]
        with bundle.collecting(file.name):
            if suffix in JSON_SUFFIXES:
                _read_json(file, annotator, bundle)
            elif suffix == ".ann":
                _read_brat(file, by_name.get(f"{stem}.txt"), annotator, bundle)
            elif suffix != ".txt" or f"{stem}.ann" not in by_name:
                sheets = read_sheets(file, namer)
                headers |= {header_key(cell) for sheet in sheets for cell in sheet.header}
                _read_tables(sheets, bundle)
    bundle.problems += [
        f"{', '.join(bundle.files)}: there is no column “{theirs}” to read as {ours}."
        for ours, theirs in (columns or {}).items()
        if header_key(theirs) not in headers
    ]
    if bundle.problems:
        raise InputError(bundle.problems)
    return bundle


def column_namer(columns: Mapping[str, str]) -> ColumnNamer:
    for ours in columns:
        if ours not in _COLUMNS.values() and not ours.startswith(answers.ITEM_PREFIX):
            raise SagError(f"“{ours}” is not a column. They are: {', '.join(_COLUMNS.values())}.")
    # Where `text=Response`, the file's own `text` column is just one more of the user's.
    unmapped = {key: ours for key, ours in _COLUMNS.items() if ours not in columns}
    names = unmapped | {header_key(theirs): ours for ours, theirs in columns.items()}

    def name(cell: str) -> str | None:
        if header_key(cell) in names:
            return names[header_key(cell)]
        prefix, _, item = cell.replace("：", ":", 1).partition(":")
        if header_key(prefix) == "score" and item.strip():
            return answers.ITEM_PREFIX + unicodedata.normalize("NFC", item.strip())
        return None

    return name


def _read_brat(
    standoff: Upload, document: Upload | None, annotator: str | None, bundle: Bundle
) -> None:
    if not document:
        raise SagError(f"its text, {PurePath(standoff.name).stem}.txt, must come with it.")
    folder = PurePath(standoff.name).parent.name.removesuffix(".zip")
    markup = brat.read(standoff, document, annotator or folder or "brat")
    bundle.markups.append(Entry(markup, standoff.name))


def _read_json(upload: Upload, annotator: str | None, bundle: Bundle) -> None:
    records = list(json_records(upload))
    if not records:
        raise SagError("the file is empty.")
    stem = PurePath(upload.name).stem
    text_field = cache(lambda: label_studio.text_field(value for _, value in records))
    for where, value in records:
        with bundle.collecting(where):
            if riken.is_riken(value):
                riken.read_riken(where, value, stem, bundle)
            elif markups := _from_a_tool(value, where, annotator or stem, text_field):
                bundle.markups += [Entry(_named(markup, annotator), where) for markup in markups]
            else:
                read_annotation(where, value, bundle)


def _from_a_tool(
    value: Any, where: str, annotator: str, text_field: Callable[[], str]
) -> list[Markup]:
    """Nothing, for a record in our own format or in none."""
    if not isinstance(value, dict):
        return []
    if label_studio.is_task(value):
        return label_studio.read_task(value, text_field(), annotator, where)
    if prodigy.fits(value):
        return [prodigy.read(value, annotator)]
    if "spans" not in value and doccano.fits(value):
        return [doccano.read(value, annotator)]
    if label_studio.is_minimal(value):
        return [label_studio.read_minimal(value, text_field(), annotator)]
    return []


def _named(markup: Markup, annotator: str | None) -> Markup:
    """User 1 of one Label Studio is not user 1 of another, so a given name goes before it."""
    if (
        annotator
        and markup.annotator
        and markup.annotator.isdecimal()
        and markup.annotator != annotator
    ):
        return replace(markup, annotator=f"{annotator} {markup.annotator}")
    return markup


def _reader_for(sheet: Sheet) -> Callable[[Sheet, Bundle], None] | None:
    if spreadsheet.fits(sheet):
        return spreadsheet.read
    if "keyphrase" in sheet.known:
        return rubric.read_rubric
    if "text" in sheet.known:
        return answers.read_answers
    # Answers whose text column has another name must not pass for questions.
    of_questions = sheet.known & set(questions.COLUMNS[1:]) or len(sheet.header) == 1
    if "question_id" in sheet.known and of_questions and not sheet.known & {"answer_id", "score"}:
        return questions.read_questions
    return None


def _read_tables(sheets: list[Sheet], bundle: Bundle) -> None:
    if not any(map(_reader_for, sheets)):
        raise unrecognised(sheets)
    for sheet in sheets:
        if not (read := _reader_for(sheet)):
            bundle.notes.append(f"{sheet.name} is none of the tables, and was left out.")
            continue
        if not sheet.broken and not any(cell for row in sheet.body for cell in row):
            bundle.notes.append(f"{sheet.name} has a header and no rows.")
        if sheet.title:
            bundle.notes.append(f"{sheet.name}: “{sheet.title[:60]}” was taken as a title.")
        if sheet.retyped:
            bundle.notes.append(
                f"{sheet.name}: "
                f"the workbook holds {plural(sheet.retyped, 'answer')} as a number or "
                "date, so 50% reads as 0.5. Format the column as text to keep what was typed."
            )
        read(sheet, bundle)


def unrecognised(sheets: list[Sheet]) -> SagError:
    if broken := [sheet.broken for sheet in sheets if sheet.broken and not sheet.header]:
        return InputError(broken)
    found = [f"“{cell[:30]}”" for sheet in sheets for cell in sheet.header if cell.strip()]
    if not found:
        return SagError("the file is empty.")
    return SagError(
        f"its header has {', '.join(found[:12])}. Answers need a “text” column, a rubric needs "
        "“keyphrase”, and questions need “question_id” and a column such as “prompt”. Rename the "
        "column, or map it as in text=Response."
    )
