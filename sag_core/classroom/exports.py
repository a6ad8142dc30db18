"""A data set's four tables, in the formats that an import reads.

Ticks of ideas that a question no longer has are left out. They stay stored, so that they count
again if the idea comes back.
"""

from dataclasses import replace

from sag_core.classroom.ticks import former_items, without_former_items
from sag_core.formats.files.writing import Table
from sag_core.formats.tables.annotations import annotation_lines
from sag_core.formats.tables.answers import answers_table
from sag_core.formats.tables.questions import questions_table
from sag_core.formats.tables.rubric import rubric_table
from sag_core.records import Annotation
from sag_core.store.contents.changes import ANNOTATOR
from sag_core.store.datasets import Dataset, load_annotations, load_answers, load_questions

TABLES = ("answers", "questions", "rubric", "annotations")


def export_table(dataset: Dataset, table: str) -> Table:
    """Return the answers, the questions or the rubric."""
    questions = load_questions(dataset)
    if table == "answers":
        answers = load_answers(dataset)
        return answers_table([without_former_items(questions[a.question_id], a) for a in answers])
    write = {"questions": questions_table, "rubric": rubric_table}[table]
    return write(list(questions.values()))


def export_text(dataset: Dataset, table: str) -> str:
    """Return CSV, or JSON Lines for the annotations."""
    if table == "annotations":
        return annotation_lines(_current_annotations(dataset))
    return export_table(dataset, table).to_csv()


def export_file(dataset: Dataset, table: str) -> bytes:
    """Return a workbook, or JSON Lines for the annotations."""
    if table == "annotations":
        return export_text(dataset, table).encode()
    return export_table(dataset, table).to_xlsx()


def _current_annotations(dataset: Dataset) -> list[Annotation]:
    """Return the annotations, without the words that were ticked for a former idea."""
    annotations, questions = load_annotations(dataset), load_questions(dataset)
    ticked = load_answers(dataset, {a.question_id for a in annotations if a.annotator == ANNOTATOR})
    gone = {(a.key, ANNOTATOR): former_items(questions[a.question_id], a) for a in ticked}
    current = []
    for annotation in annotations:
        items = gone.get((annotation.answer_key, annotation.annotator), ())
        spans = tuple(span for span in annotation.spans if span.item not in items)
        # With no spans, it would say that the teacher read the answer and found nothing.
        if spans or not annotation.spans:
            current.append(replace(annotation, spans=spans))
    return current
