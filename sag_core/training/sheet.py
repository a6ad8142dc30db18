"""A file of answers, given back with a grader's scores."""

from collections.abc import Mapping

from sag_core.errors import InputError, SagError
from sag_core.formats import Upload
from sag_core.formats.answers import answer_rows, read_word_ends
from sag_core.formats.bundle import Bundle
from sag_core.formats.reading import column_namer, unrecognised
from sag_core.formats.sheets import read_sheets
from sag_core.formats.writing import Table
from sag_core.progress import SILENT, Progress
from sag_core.records import DEFAULT_QUESTION_ID, Answer
from sag_core.store.runs import Run
from sag_core.training.grading import grade, run_question
from sag_core.wording import number


def grade_file(
    run: Run, upload: Upload, columns: Mapping[str, str] | None = None, progress: Progress = SILENT
) -> Table:
    """The file's own rows and columns, then `predicted`, `confidence` and each `predicted:ITEM`."""
    sheets = read_sheets(upload, column_namer(columns or {}))
    with_answers = [sheet for sheet in sheets if "text" in sheet.known]
    if not with_answers:
        raise SagError(f"{upload.name}: {unrecognised(sheets)}")
    if len(with_answers) > 1:
        raise SagError(
            f"{upload.name}: {len(with_answers)} sheets hold answers. Give one at a time."
        )
    sheet, rows = with_answers[0], answer_rows(with_answers[0])
    questions = list(run.record.questions)
    unnamed = questions[0] if len(questions) == 1 else DEFAULT_QUESTION_ID
    answers, checks = [], Bundle()
    for row in rows:
        with checks.collecting(row.where):
            question = run_question(run, row["question_id"].strip() or unnamed)
            answers.append(
                Answer(question.question_id, "", row["text"], word_ends=read_word_ends(row))
            )
    if checks.problems:
        raise InputError(checks.problems)
    predictions = grade(run, answers, progress)
    items = list(
        dict.fromkeys(item for prediction in predictions for item in prediction.item_scores)
    )
    added = ["predicted", "confidence", *(f"predicted:{item}" for item in items)]
    # A sheet that was graded before gets new scores in place of the old ones.
    was_graded = {"predicted", "confidence"} <= set(sheet.header)
    kept = [i for i, name in enumerate(sheet.header) if not (was_graded and name in added)]
    header = [f"{name} (original)" if name in added else name for name in sheet.header]
    return Table(
        [*(header[index] for index in kept), *added],
        [
            [
                *(row.as_typed[index] for index in kept),
                number(prediction.score),
                "" if prediction.confidence is None else f"{prediction.confidence:.4f}",
                *(number(prediction.item_scores.get(item)) for item in items),
            ]
            for row, prediction in zip(rows, predictions, strict=True)
        ],
    )
