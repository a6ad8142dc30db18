"""Tables of what files, or a stored data set, hold."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import islice

from sag_core.formats import Bundle
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.files.writing import Table
from sag_core.formats.tables.answers import answers_table
from sag_core.formats.tables.rubric import rubric_table
from sag_core.records import Annotation, Answer, Question
from sag_core.store.datasets import QuestionCounts
from sag_core.text import detect_language, rules_of, split_text
from sag_core.views.rows import polarity_legend_html, spans_html
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import shortened

_ROWS = 6
_COLUMNS = 40
_QUESTION_HEADER = ("Question", "Prompt", "Language", "Scale")


def first_rows(table: Table) -> ResultTable:
    """Return the table's first rows, with long cells shortened and empty columns left out."""
    filled = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    rows = [[shortened(row[i], 140) for i in filled] for row in table.rows[:_ROWS]]
    return ResultTable([table.header[i] for i in filled], rows)


def sheet_rows(sheet: Sheet) -> ResultTable:
    """Return the first rows as they were typed."""
    width = range(min(len(sheet.header), _COLUMNS))
    rows = islice((row for row in sheet.body if any(row)), 3)
    return ResultTable(
        [shortened(sheet.column_title(i), 40) for i in width],
        [[shortened("".join(row[i : i + 1]), 60) for i in width] for row in rows],
    )


def _question_cells(question: Question) -> list[Cell]:
    """Return the cells under `_QUESTION_HEADER`."""
    scale = str(question.scale or "none yet")
    if question.labels:
        scale = ", ".join(question.labels)
    elif question.scale and question.scale_is_inferred:
        scale += " (inferred)"
    prompt = shortened(question.prompt, 60)
    language = rules_of(question.language).name
    if not question.stated_language:
        language += " (detected)"
    return [question.question_id, prompt, language, scale]


def _first_questions(questions: Sequence[Question]) -> ResultTable:
    """Return a row for each question, with the model answers and the criteria if any has them."""
    texts = {
        "Model answer": [question.reference for question in questions],
        "Criteria": [" ".join(question.criteria_columns.values()) for question in questions],
    }
    filled = {title: cells for title, cells in texts.items() if any(cells)}
    rows = [
        [*_question_cells(question), *(shortened(cells[place], 60) for cells in filled.values())]
        for place, question in enumerate(questions)
    ]
    return ResultTable([*_QUESTION_HEADER, *filled], rows)


def preview_tables(bundle: Bundle, changed: Sequence[Question]) -> dict[str, ResultTable]:
    """Return the first rows of each table, as they were understood."""
    answers = {entry.record.key: entry.record for entry in bundle.answers}
    tables = {}
    if answers:
        tables[f"Answers ({len(answers):,})"] = first_rows(
            answers_table(list(answers.values())[:_ROWS])
        )
    if changed:
        tables[f"Questions ({len(changed):,})"] = _first_questions(changed[:_ROWS])
    if bundle.rubric and any(question.rubric for question in changed):
        tables[f"Rubric ({len(bundle.rubric):,})"] = first_rows(rubric_table(changed))
    return tables


def annotations_html(samples: Sequence[tuple[Answer, Annotation]]) -> str:
    """Return each annotation's spans, drawn on the stored text."""
    rows = []
    for answer, annotation in samples:
        source = "" if annotation.source == "human" else ", model-labelled"
        passage = split_text(answer.text, detect_language([answer.text]))
        rows.append(
            f'<div class="sag-row"><div class="sag-label"><b>{escape(annotation.annotator)}</b>'
            f"<small>{escape(' / '.join(answer.key))}{source}</small></div>"
            f"{spans_html(passage, annotation.spans)}</div>"
        )
    return f'<div class="sag-rows">{"".join(rows)}</div>{polarity_legend_html()}'


def stored_questions(
    questions: Mapping[str, Question], counts: Mapping[str, QuestionCounts]
) -> ResultTable:
    """Return a row for each question of a data set, with its counts and how it would be tested."""
    rows: list[list[Cell]] = []
    for name, question in questions.items():
        count = counts[name]
        if count.test:
            testing = f"{count.test:,} test answers"
        else:
            testing = "cross-validated" if count.graded else ""
        figures = [count.answers, count.graded, len(question.rubric.rows), count.annotated]
        rows.append([*_question_cells(question), testing, *figures])
    header = [*_QUESTION_HEADER, "Tested by", "Answers", "Graded", "Keyphrases", "Highlighted"]
    return ResultTable(header, rows)
