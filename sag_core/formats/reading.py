"""Recognise each file by its shape and hand it to its reader."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePath

from sag_core.errors import InputError, SagError
from sag_core.formats import answers, questions, riken, rubric
from sag_core.formats.annotations import read_annotation
from sag_core.formats.bundle import Bundle, Upload
from sag_core.formats.json_records import json_records
from sag_core.formats.sheets import WORKBOOK_SUFFIXES, ColumnNamer, Sheet, header_key, read_sheets

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_COLUMNS = {
    header_key(name): name for name in (*answers.COLUMNS, *questions.COLUMNS, *rubric.COLUMNS)
}


def gather_files(paths: Iterable[str | Path]) -> list[Upload]:
    """The named files, and the tables and annotations that lie directly in the named folders."""
    uploads = []
    for path in map(Path, paths):
        try:
            files = sorted(filter(_looks_importable, path.iterdir())) if path.is_dir() else [path]
            uploads += [Upload(str(file), file.read_bytes()) for file in files]
        except OSError as error:
            raise InputError([f"{error.filename}: {error.strerror}."]) from error
        if not files:
            raise InputError([f"{path}: the folder holds no CSV, TSV, Excel or JSON file."])
    return uploads


def _looks_importable(path: Path) -> bool:
    is_side_file = path.name.startswith((".", "~$"))  # left by macOS and by an open Excel
    return not is_side_file and path.suffix.lower() in (*TABLE_SUFFIXES, *JSON_SUFFIXES)


def read_files(uploads: Iterable[Upload], columns: Mapping[str, str] | None = None) -> Bundle:
    """Read any mix of files. `columns` maps our column names to the files' own headers."""
    namer = column_namer(columns or {})
    bundle = Bundle()
    headers: set[str] = set()
    for upload in uploads:
        bundle.files.append(PurePath(upload.name).name)
        with bundle.collecting(upload.name):
            if PurePath(upload.name).suffix.lower() in JSON_SUFFIXES:
                _read_json(upload, bundle)
            else:
                sheets = read_sheets(upload, namer)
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
    names = _COLUMNS | {header_key(theirs): ours for ours, theirs in columns.items()}

    def name(cell: str) -> str | None:
        if header_key(cell) in names:
            return names[header_key(cell)]
        prefix, _, item = cell.replace("：", ":", 1).partition(":")
        if header_key(prefix) == "score" and item.strip():
            return answers.ITEM_PREFIX + unicodedata.normalize("NFC", item.strip())
        return None

    return name


def _read_json(upload: Upload, bundle: Bundle) -> None:
    records = list(json_records(upload))
    if not records:
        raise SagError("the file is empty.")
    for where, value in records:
        with bundle.collecting(where):
            if riken.is_riken(value):
                riken.read_riken(where, value, PurePath(upload.name).stem, bundle)
            else:
                read_annotation(where, value, bundle)


def _reader_for(sheet: Sheet) -> Callable[[Sheet, Bundle], None] | None:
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
