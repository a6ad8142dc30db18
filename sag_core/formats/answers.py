"""The answers table."""

import hashlib
import json
from collections.abc import Sequence

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.cells import read_choice, read_number
from sag_core.formats.sheets import Row, Sheet
from sag_core.formats.writing import Table
from sag_core.records import DEFAULT_QUESTION_ID, Answer, Split
from sag_core.wording import number

COLUMNS = ("question_id", "answer_id", "text", "score", "score2", "split", "word_ends")
ITEM_PREFIX = "score:"
SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "val", "valid", "validation"], "dev"),
    "test": "test",
}


def answer_rows(sheet: Sheet) -> list[Row]:
    return list(sheet.rows(lambda name: name in COLUMNS or name.startswith(ITEM_PREFIX), "text"))


def read_answers(sheet: Sheet, bundle: Bundle) -> None:
    rows = answer_rows(sheet)
    # Hashing the answers and not the bytes keeps the ids when the file is scored or saved anew.
    content = json.dumps([[row["question_id"].strip(), row["text"]] for row in rows])
    digest = hashlib.sha256(content.encode()).hexdigest()[:8]
    for position, row in enumerate(rows, 1):
        with bundle.collecting(row.where):
            answer = _answer(row, f"{digest}-{position}")
            bundle.answers.append(Entry(answer, row.where, sheet.known))


def _answer(row: Row, made_id: str) -> Answer:
    item_scores = {
        column.removeprefix(ITEM_PREFIX): score
        for column in row.cells
        if column.startswith(ITEM_PREFIX)
        and (score := read_number(row[column], column)) is not None
    }
    return Answer(
        question_id=row["question_id"].strip() or DEFAULT_QUESTION_ID,
        answer_id=row["answer_id"].strip() or made_id,
        text=row["text"],
        score=read_number(row["score"], "score"),
        score2=read_number(row["score2"], "score2"),
        split=read_choice(row["split"], "split", SPLITS),
        item_scores=item_scores,
        word_ends=read_word_ends(row),
        extra=row.extra,
    )


def read_word_ends(row: Row) -> tuple[int, ...]:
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
                **({"word_ends": " ".join(map(str, answer.word_ends))} if answer.word_ends else {}),
                **answer.extra,
            }
            for answer in answers
        ],
    )
