"""Reading and writing the rubric table."""

from collections.abc import Collection, Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.files.cells import read_number
from sag_core.formats.files.sheets import Row, Sheet
from sag_core.formats.files.writing import Table
from sag_core.formats.options import ReadOptions
from sag_core.records import DEFAULT_QUESTION_ID, Question, RubricRow
from sag_core.rubric import check_row
from sag_core.wording import number

COLUMNS = ("question_id", "item", "step", "points", "keyphrase", "exclude")


def read_rubric(
    sheet: Sheet, answered: Collection[str], options: ReadOptions, bundle: Bundle
) -> None:
    """Add the sheet's rows to the bundle. With no question_id, they are for the one `answered`."""
    if "question_id" not in sheet.known and len(answered) > 1:
        raise SagError("the answers are to several questions, so the rubric needs a question_id.")
    unnamed = next(iter(answered), options.question_id or DEFAULT_QUESTION_ID)
    for row in sheet.rows(COLUMNS.__contains__, "keyphrase"):
        with bundle.collecting(row.where):
            question_id = row["question_id"].strip()
            if not question_id and "question_id" in sheet.known:
                raise SagError("question_id is empty.")
            record = (question_id or unnamed, _rubric_row(row))
            bundle.rubric.append(Entry(record, row.where))


def _rubric_row(row: Row) -> RubricRow:
    points = read_number(row["points"], "points")
    rubric_row = RubricRow(
        keyphrase=row["keyphrase"].strip(),
        item=row["item"].strip(),
        step=row["step"].strip(),
        points=1.0 if points is None else points,
        exclude=row["exclude"].strip(),
        extra=row.extra,
    )
    check_row(rubric_row)
    return rubric_row


def rubric_table(questions: Sequence[Question]) -> Table:
    return Table.of(
        COLUMNS,
        [
            {
                "question_id": question.question_id,
                "item": row.item,
                "step": row.step,
                "points": number(row.points),
                "keyphrase": row.keyphrase,
                "exclude": row.exclude,
                **row.extra,
            }
            for question in questions
            for row in question.rubric.rows
        ],
    )
