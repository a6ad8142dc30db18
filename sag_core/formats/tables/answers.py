"""Reading and writing the answers table."""

from collections.abc import Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import AnswerGrid, Bundle
from sag_core.formats.files.cells import read_choice
from sag_core.formats.files.sheets import SPLITS, Row, Sheet
from sag_core.formats.files.writing import Table
from sag_core.formats.options import ReadOptions
from sag_core.formats.people import rounded_ids
from sag_core.formats.people.made_ids import IdMaker, short_hash
from sag_core.formats.people.personal import doubt_about_ids, withhold_personal
from sag_core.formats.tables.row_questions import RowQuestions, is_always_of_question
from sag_core.formats.tables.scores import ScoreReader
from sag_core.records import RATER_PREFIX, Answer, Split
from sag_core.wording import number

COLUMNS = ("question_id", "answer_id", "text", "score", "score2", "split", "word_ends")
ITEM_PREFIX = "score:"
PREFIXES = (ITEM_PREFIX, RATER_PREFIX)
"""What starts the name of an analytic item's column, and of a rater's."""


def _is_answers_column(name: str) -> bool:
    return name in COLUMNS or name.startswith(PREFIXES)


def read_answers(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add the sheet's answers, and what its rows say of their questions, to the bundle.

    Ids are generated for rows that have none.
    """
    questions = RowQuestions(sheet, options, bundle)

    def is_read(name: str) -> bool:
        return _is_answers_column(name) or name in questions.columns or is_always_of_question(name)

    ours = {index for index, name in enumerate(sheet.columns) if name and is_read(name)}
    personal = withhold_personal(sheet, ours, options, bundle)
    ids = IdMaker(sheet, personal.names)
    titles = [sheet.column_title(index) for index in personal.withheld]
    hidden = {*titles, *(f"{title} (original)" for title in titles)}
    if doubt := doubt_about_ids(sheet, options):
        bundle.doubts.append(doubt)
    # Hashing the answers and not the bytes keeps the ids when the file is scored or saved anew.
    digest = None
    if not _has_every_id(sheet):
        rows = sheet.rows(is_read, "text")
        digest = short_hash([row["question_id"].strip(), row["text"]] for row in rows)
    scores = ScoreReader(options, bundle)
    given = sheet.known | scores.placeholders
    grid = AnswerGrid(sheet.header, name=sheet.name)
    for position, row in enumerate(sheet.rows(is_read, "text"), 1):
        with bundle.collecting(row.where):
            name = questions.question_id(row)
            stated_id, answer_id, made = row["answer_id"].strip(), "", None
            if "+" in stated_id and rounded_ids.is_rounded(stated_id):
                raise SagError(
                    f"a spreadsheet has rounded the answer_id to {stated_id}. {rounded_ids.ADVICE}"
                )
            if digest:
                by_position = f"{digest}-{position}"
                answer_id, made = ids.next(row.by_position, name, row["text"], by_position)
            answer = Answer(
                question_id=name,
                answer_id=stated_id or answer_id,
                text=row["text"],
                score=scores.read(row["score"], "score", name, row.where),
                score2=scores.read(row["score2"], "score2", name, row.where),
                split=None if options.ignore_scores else _split(row) or sheet.split,
                item_scores={} if options.ignore_scores else _item_scores(row, scores),
                rater_scores=_rater_scores(row, scores, name),
                word_ends=read_word_ends(row),
                extra={title: cell for title, cell in row.extra.items() if title not in hidden},
            )
            bundle.add_answer(answer, row.where, given, None if stated_id else made)
            grid.rows.append((row.by_position, {"": answer}))
    questions.finish()
    bundle.grids.append(grid)


def _has_every_id(sheet: Sheet) -> bool:
    if "answer_id" not in sheet.known:
        return False
    column = sheet.columns.index("answer_id")
    return all(len(row) > column and row[column].strip() for row in sheet.body)


def _split(row: Row) -> Split | None:
    return read_choice(row["split"], "split", SPLITS)


def _item_scores(row: Row, scores: ScoreReader) -> dict[str, float]:
    return {
        column.removeprefix(ITEM_PREFIX): score
        for column in row.cells
        if column.startswith(ITEM_PREFIX)
        and (score := scores.read_item(row[column], column)) is not None
    }


def _rater_scores(row: Row, scores: ScoreReader, question_id: str) -> dict[str, float]:
    return {
        column.removeprefix(RATER_PREFIX): score
        for column in row.cells
        if column.startswith(RATER_PREFIX)
        and (score := scores.read(row[column], column, question_id, row.where)) is not None
    }


def read_word_ends(row: Row) -> tuple[int, ...]:
    """Return the word boundaries that the row brings, as offsets; empty if it brings none."""
    cell, text = row["word_ends"], row["text"]
    ends = [int(part) if part.isdecimal() and len(part) < 10 else 0 for part in cell.split()]
    if ends and (ends != sorted(set(ends)) or ends[0] < 1 or ends[-1] != len(text)):
        raise SagError(
            f"word_ends must be rising offsets that end at the text's length, {len(text)}."
        )
    return tuple(ends)


def answers_table(answers: Sequence[Answer]) -> Table:
    return Table.of(
        COLUMNS[:-1],
        [
            {
                "question_id": answer.question_id,
                "answer_id": answer.answer_id,
                "text": answer.text,
                "score": number(answer.score),
                "score2": number(answer.score2),
                "split": answer.split or "",
                **{ITEM_PREFIX + item: number(score) for item, score in answer.item_scores.items()},
                **{RATER_PREFIX + name: number(s) for name, s in answer.rater_scores.items()},
                **({"word_ends": " ".join(map(str, answer.word_ends))} if answer.word_ends else {}),
                **answer.extra,
            }
            for answer in answers
        ],
    )
