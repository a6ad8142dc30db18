"""The sheets of answers in an upload, as they were typed, for writing scores back."""

from collections.abc import Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import AnswerGrid, Bundle
from sag_core.formats.tables.answers import answers_table
from sag_core.records import Answer


def grids_of(bundle: Bundle) -> list[AnswerGrid]:
    """Return the bundle's sheets of answers. Answers from no table get one of our columns."""
    if not bundle.grids and not bundle.answers:
        raise SagError(
            f"{', '.join(bundle.files)}: there are no answers. They need a “text” column."
        )
    in_grids = {
        a.key for grid in bundle.grids for _, row_answers in grid.rows for a in row_answers.values()
    }
    others = [entry.record for entry in bundle.answers if entry.record.key not in in_grids]
    return [*bundle.grids, stored_grid(others)] if others else bundle.grids


def stored_grid(answers: Sequence[Answer]) -> AnswerGrid:
    """Return a sheet with a row for each answer, in the columns of the answers table."""
    table = answers_table(answers)
    return AnswerGrid(
        table.header, [(row, {"": a}) for row, a in zip(table.rows, answers, strict=True)]
    )


def sheet_title(grid: AnswerGrid) -> str:
    """Return the name of the grid's sheet in its workbook, else that of its file."""
    return grid.name.rpartition(", sheet ")[2].rpartition("/")[2] or "Answers"
