"""A data set's four tables, in the formats that an import reads."""

from sag_core.formats.files.writing import Table
from sag_core.formats.tables.annotations import annotation_lines
from sag_core.formats.tables.answers import answers_table
from sag_core.formats.tables.questions import questions_table
from sag_core.formats.tables.rubric import rubric_table
from sag_core.store.datasets import Dataset, load_annotations, load_answers, load_questions

TABLES = ("answers", "questions", "rubric", "annotations")


def _table(dataset: Dataset, table: str) -> Table:
    if table == "answers":
        return answers_table(load_answers(dataset))
    write = {"questions": questions_table, "rubric": rubric_table}[table]
    return write(list(load_questions(dataset).values()))


def export_text(dataset: Dataset, table: str) -> str:
    """Return CSV, or JSON Lines for the annotations."""
    if table == "annotations":
        return annotation_lines(load_annotations(dataset))
    return _table(dataset, table).to_csv()


def export_file(dataset: Dataset, table: str) -> bytes:
    """Return a workbook, or JSON Lines for the annotations."""
    if table == "annotations":
        return export_text(dataset, table).encode()
    return _table(dataset, table).to_xlsx()
