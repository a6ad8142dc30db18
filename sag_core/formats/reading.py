"""Recognise each file by its shape and hand it to its reader."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import PurePath

from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Bundle, Entry, Upload
from sag_core.formats.files.gathering import suffix_of, unpacked
from sag_core.formats.files.json_records import json_text, records_in
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.files.sizes import ImportSize
from sag_core.formats.files.workbooks import is_workbook
from sag_core.formats.layouts import riken, semeval
from sag_core.formats.markup import Markup
from sag_core.formats.options import ReadOptions
from sag_core.formats.problems import each_cause_once
from sag_core.formats.question_ids import with_known_question_ids
from sag_core.formats.recognition import column_namer, kind_of, read_tables, sheets_of, unrecognised
from sag_core.formats.tables.annotations import read_annotation
from sag_core.formats.tools import brat, label_studio
from sag_core.formats.tools.exports import add_markups
from sag_core.formats.tools.json_exports import holds_annotations, markups_in
from sag_core.formats.unused_options import missing_columns, unused_options
from sag_core.wording import shortened


def read_files(uploads: Iterable[Upload], options: ReadOptions | None = None) -> Bundle:
    """Read any mix of files, or raise an `InputError` with every problem."""
    options = options or ReadOptions()
    namer = column_namer(options)
    bundle = Bundle()
    files = semeval.without_coarser_labels(_unpack(uploads, options, bundle), bundle)
    by_name = {file.name: file for file in files}
    tables: list[list[Sheet]] = []
    unread: list[Sheet] = []
    size = ImportSize(options)
    for file in files:
        suffix, stem = suffix_of(file.name), file.name.rpartition(".")[0]
        with bundle.collecting(file.name):
            if holds_annotations(file, options):
                _read_json(file, options, size, bundle)
            elif suffix == ".xml":
                size.add_cells(semeval.count_parts(file), "tags and attributes")
                known = len(bundle.answers)
                semeval.read(file, options, bundle)
                size.add_rows(len(bundle.answers) - known, "answers")
            elif suffix == ".ann":
                size.add_rows(file.data.count(b"\n") + file.data.count(b";"), "spans")
                _read_brat(file, by_name.get(f"{stem}.txt"), options.annotator, bundle)
            elif suffix != ".txt" or f"{stem}.ann" not in by_name:
                sheets = sheets_of(file, options, namer)
                if not any(kind_of(sheet, options) for sheet in sheets):
                    unread += sheets
                    raise unrecognised(sheets, options)
                size.add_sheets(sheets)
                tables.append(sheets)
    if not options.encoding:
        bundle.notes += _encoding_notes(files)
    read_tables(tables, options, bundle)
    sheets = [sheet for of_file in tables for sheet in of_file]
    misfits = missing_columns([*sheets, *unread], options)
    if not (misfits or bundle.problems):
        misfits = unused_options(sheets, options, bundle)
    bundle.problems += [f"{', '.join(bundle.files)}: {misfit}" for misfit in misfits]
    if bundle.problems:
        raise InputError(each_cause_once(bundle.problems))
    with_ids = (
        e for e in bundle.implied_questions if e.record.question_id not in bundle.made_question_ids
    )
    return with_known_question_ids(bundle, (e.record for e in (*bundle.questions, *with_ids)))


def _unpack(uploads: Iterable[Upload], options: ReadOptions, bundle: Bundle) -> list[Upload]:
    """Return the uploads in the stated encoding, with each archive's files in its place."""
    files: list[Upload] = []
    size = 0
    for upload in uploads:
        bundle.files.append(PurePath(upload.name).name)
        with bundle.collecting(upload.name):
            inside = unpacked(upload, options.megabytes)
            size += sum(len(file.data) for file in inside)
            files += (file.in_encoding(options.encoding) for file in inside)
        if size > options.megabytes * 10**6:
            cause = f"together they are over the limit of {options.megabytes} MB"
            raise InputError([f"{shortened(', '.join(bundle.files), 200)}: {cause}."])
    return files


def _encoding_notes(files: Iterable[Upload]) -> list[str]:
    """Return a sentence for each encoding that was detected, and could be wrong."""
    names = defaultdict(list)
    for file in files:
        with suppress(SagError):  # reading it has said why
            if not is_workbook(file) and not file.is_unicode:
                names[file.encoding].append(file.name)
    return [
        f"{shortened(', '.join(file_names), 200)}: the encoding was detected as {encoding}. "
        "If letters look wrong, import with another (--encoding)."
        for encoding, file_names in names.items()
    ]


def _read_brat(
    standoff: Upload, document: Upload | None, annotator: str | None, bundle: Bundle
) -> None:
    if not document:
        raise SagError(f"its text, {PurePath(standoff.name).stem}.txt, must come with it.")
    folder = PurePath(standoff.name).parent.name.removesuffix(".zip")
    markup = brat.read(standoff, document, annotator or folder or "brat")
    bundle.markups.append(Entry(markup, standoff.name))


def _read_json(upload: Upload, options: ReadOptions, size: ImportSize, bundle: Bundle) -> None:
    text, stem = json_text(upload), PurePath(upload.name).stem
    project = cache(lambda: label_studio.project_of(v for _, v in records_in(upload.name, text)))
    entries: list[Entry[Markup]] = []
    for where, value in records_in(upload.name, text):
        known, spans = len(bundle.annotations), 0
        with bundle.collecting(where):
            if riken.is_riken(value):
                riken.read_riken(where, value, stem, bundle)
            elif markups := markups_in(value, where, options.annotator or stem, project):
                entries += (Entry(markup, where) for markup in markups)
                spans = sum(1 + len(markup.marks) for markup in markups) - 1
            else:
                read_annotation(where, value, options.annotator or stem, bundle)
        spans += sum(len(entry.record.spans) for entry in bundle.annotations[known:])
        size.add_rows(1 + spans, "records and spans")
    add_markups(entries, upload.name, options, bundle)
