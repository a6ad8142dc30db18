"""Reading the teacher's file again, for its names, without asking which column is which."""

from collections.abc import Sequence
from dataclasses import replace

from sag_core.classroom.hand_back.sheet import check_original
from sag_core.formats import Bundle, ReadOptions, Upload
from sag_core.formats.column_preview import outlines
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.question_ids import on_one_line
from sag_core.formats.tables.questions import describes_question
from sag_core.records import Answer
from sag_core.store.contents.reuploads import read_as_imported
from sag_core.store.datasets import Dataset, load_answers, load_questions
from sag_core.wording import shortened

_SHARE_OF_CELLS = 0.8
"""A column holds answers, or questions' ids, if this much of it is stored as such."""


def read_original(dataset: Dataset, uploads: Sequence[Upload], options: ReadOptions) -> Bundle:
    """The files that were once imported, read under the stored answers' ids.

    Unless `options` name the columns, they are those whose cells are the stored answers.
    Raises an InputError if the files have an answer that is not stored.
    """
    stored = load_answers(dataset)
    options = replace(options, ignore_scores=True)
    if not (options.columns or options.answer_columns):
        found = next(iter(outlines(uploads, options)), None)
        if found and found.kind in (None, "answers"):
            prompts = {on_one_line(one.prompt) for one in load_questions(dataset).values()}
            options = _with_stored_columns(found.sheet, stored, prompts, options)
    bundle = read_as_imported(dataset, uploads, options)
    named = {entry.record.question_id for entry in bundle.answers}
    if len(named) == 1 and stored:
        # The file may have been uploaded as answers to a question that it does not name.
        texts = {entry.record.text for entry in bundle.answers}
        holding = {
            name: len(texts & question_texts)
            for name, question_texts in _texts_by_question(stored).items()
        }
        best = max(holding, key=lambda name: (holding[name], name in named))
        if best not in named:
            bundle = read_as_imported(dataset, uploads, replace(options, question_id=best))
    check_original(stored, bundle)
    return bundle


def _texts_by_question(answers: Sequence[Answer]) -> dict[str, set[str]]:
    texts: dict[str, set[str]] = {}
    for answer in answers:
        texts.setdefault(answer.question_id, set()).add(answer.text)
    return texts


def _with_stored_columns(
    sheet: Sheet, stored: Sequence[Answer], prompts: set[str], options: ReadOptions
) -> ReadOptions:
    """The options under which the sheet's columns give the stored answers."""
    filled = {
        header: {cell for row in sheet.body for cell in row[index : index + 1] if cell.strip()}
        for index, header in enumerate(sheet.header)
    }
    own_columns = {title for answer in stored for title in answer.extra}

    def holding(values: set[str]) -> list[str]:
        return [
            header
            for header, cells in filled.items()
            if cells
            and header.strip() not in own_columns
            and len(cells & values) >= _SHARE_OF_CELLS * len(cells)
        ]

    question_ids = {answer.question_id for answer in stored}
    of_texts = holding({answer.text for answer in stored})
    # With a column a question, the header is the question's id, shortened if it is long.
    of_questions = [
        header
        for header in filled
        if header in of_texts or not filled[header]
        if any(shortened(header, len(name)) == name for name in question_ids)
    ]
    if len(of_questions) > 1 or (of_questions and "text" not in sheet.known):
        headers = [header for header in filled if header in of_questions or header in of_texts]
        return replace(options, answer_columns=tuple(headers))
    likely = {
        "text": sorted(of_texts, key=lambda header: -len(filled[header])),
        "question_id": holding(question_ids),
        "answer_id": holding({answer.answer_id for answer in stored}),
    }
    taken = {
        header for header, ours in zip(sheet.header, sheet.columns, strict=True) if ours in likely
    }
    columns = {}
    for ours, candidates in likely.items():
        free = [header for header in candidates if header not in taken]
        if free and ours not in sheet.known:
            columns[ours] = free[0]
            taken.add(free[0])
    for header, name in zip(sheet.header, sheet.columns, strict=True):
        # What is stored with each answer was not read as its question's.
        is_of_question = name == "question_id" or describes_question(name)
        if (
            name
            and is_of_question
            and {header.strip(), f"{header.strip()} (original)"} & own_columns
        ):
            columns[name] = ""
    if {"question_id", "prompt"}.isdisjoint({*columns, *sheet.known}):
        for header, cells in filled.items():
            is_free = header not in taken and header.strip() not in own_columns
            if is_free and cells and {*map(on_one_line, cells)} <= prompts:
                columns["prompt"] = header
    return replace(options, columns=columns)
