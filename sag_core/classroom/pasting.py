"""Answers that were pasted, as a file that the readers take."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.files.sheets import header_key
from sag_core.formats.files.writing import Table
from sag_core.formats.people.leading_names import COLON, split_name, start_with_names
from sag_core.formats.people.likely_names import are_names
from sag_core.formats.people.name_columns import EMAIL_ADDRESS, heads_student_numbers
from sag_core.formats.recognition import column_namer
from sag_core.text.normalize import fold

_NAME = "Pasted answers"
_SEPARATORS = {
    ":": COLON,
    ";": re.compile(r"\s*;\s*"),
    "-": re.compile(r"\s+[-–—|]\s+"),
    ",": re.compile(r"\s*[,，、]\s*"),
}
_ANSWER_HEADER = re.compile("answers?|responses?|antwort|réponse|respuesta|odpowiedź|解答|回答")
_COLUMN_LABEL = re.compile(
    rf"((student|your|short|free text)'?s?'? )?({_ANSWER_HEADER.pattern}|text|question|frage|問題?)"
    r" ?[0-9]{0,3} ?[:：]?|q ?[0-9]{1,3}"
)
_QUESTION_NUMBER = re.compile(r"(q|question|frage|pregunta|問題?) ?[0-9]{1,3}[a-z]? ?[.:：)] ?")
_TASK = re.compile(
    "(explain|describe|define|discuss|justify) |"
    "(name|state|list|give|identify|compare|calculate) (the|an?|one|two|three|why|how|what|which) "
)
_QUESTION_WORD = re.compile(r"(why|how|what|which|when|where|who)\b|¿")
_WORDS_OF_A_QUESTION, _CHARACTERS_OF_A_QUESTION = 5, 10
"""A shorter one, such as "Is it the sun?", may be an unsure student's answer."""
_LIST_MARK = re.compile(r"^(?:[0-9]{1,3}[.)]|[-•*])\s+")
_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?")
_TIMESTAMP = re.compile(r"[0-9]{1,4}([-/.][0-9]{1,4}){2}[ T,]+[0-9]{1,2}:[0-9]{2}.{0,20}")
_FEWEST_LINES_WITH_COMMAS = 2
_MOST_NAME_COLUMNS = 3
_MOST_TITLE_LINES = 4


@dataclass(frozen=True)
class Layout:
    """How pasted text is divided into cells."""

    separator: str = ""
    """A tab, a key of `_SEPARATORS`, or "" if each line is one answer."""
    is_table: bool = False
    """If not, the separator only ends the name with which each line starts."""
    has_header: bool = False
    """Whether the first row or line is a heading, and no student's answer."""


def detect_layout(text: str) -> Layout:
    """Return the likeliest layout. Short words that start the lines and differ count as names.

    The first row is a student's unless something shows it to be a heading.
    """
    text = _below_title(text)
    if not (lines := _lines(text)):
        return Layout()
    if "\t" in lines[0] and 2 * sum("\t" in line for line in text.splitlines()) >= len(lines):
        return Layout("\t", True, _starts_with_header(_cells(text, "\t")))
    for separator in ";,":
        rows = _cells(text, separator)
        if len(rows[0]) > 1 < len(rows) and _is_header(rows[0]) and all(row[1:] for row in rows):
            return Layout(separator, is_table=True, has_header=True)
        is_regular = len({*map(len, rows)}) == 1 and len(rows[0]) > 2 and len(rows) > 1
        has_numbers = any(_are_numbers(rows[1:], index) for index in (0, len(rows[0]) - 1))
        if is_regular and has_numbers and _has_names(rows):
            return Layout(separator, is_table=True, has_header=_starts_with_header(rows))
    has_header = _heads_column(lines[0], lines[1:])
    unlisted = [_LIST_MARK.sub("", line) for line in lines[has_header:]]
    for separator, pattern in _SEPARATORS.items():
        is_enough = separator == ":" or len(unlisted) >= _FEWEST_LINES_WITH_COMMAS
        if is_enough and start_with_names(unlisted, pattern, needs_capitals=separator == ","):
            cells = pattern.split(lines[0], maxsplit=1)
            return Layout(separator, has_header=has_header or all(map(_is_known_heading, cells)))
    return Layout(has_header=has_header)


def pasted_upload(text: str, layout: Layout | None = None) -> Upload:
    """Return the text as a table with a header, in the given layout or else the detected one."""
    layout, text = layout or detect_layout(text), _below_title(text)
    if not layout.is_table:
        table = _one_answer_a_line(_lines(text), layout)
    elif layout.has_header:
        table = _under_header(text, layout.separator)
    else:
        table = _with_made_header(_cells(text, layout.separator))
    return Upload(f"{_NAME}.csv", table.to_csv().encode())


def _below_title(text: str) -> str:
    """Return cells from their headings on, without the title that a sheet may have above those."""
    lines = text.splitlines(keepends=True)
    for place, line in enumerate(lines[: _MOST_TITLE_LINES + 1]):
        if len(cells := [cell for cell in line.split("\t") if cell.strip()]) > 1:
            return "".join(lines[place:]) if _is_header(cells) else text
    return text


def _one_answer_a_line(lines: Sequence[str], layout: Layout) -> Table:
    """Return the lines as answers. A heading that asks something is their question's prompt."""
    body = lines[layout.has_header :]
    table = Table(["text"], [[line] for line in body])
    if layout.separator:
        table = _names_and_answers(body, layout.separator)
    if layout.has_header and lines and _asks_something(lines[0]):
        return Table([*table.header, "prompt"], [[*row, lines[0]] for row in table.rows])
    return table


def _lines(text: str) -> list[str]:
    """Return the lines that hold anything. A spreadsheet quotes a cell that has several."""
    cells = _cells(text, "\t")
    is_column = all(len(row) == 1 for row in cells) and any("\n" in row[0] for row in cells)
    lines = (row[0] for row in cells) if is_column else text.splitlines()
    return [line.strip() for line in lines if line.strip()]


def _cells(text: str, separator: str) -> list[list[str]]:
    """Return the rows that hold anything. Quotes count as in CSV, unless they are not paired."""
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))
    except csv.Error:
        rows = [line.split(separator) for line in text.splitlines()]
    return [row for row in rows if any(map(str.strip, row))] or [[""]]


def _has_names(rows: Sequence[Sequence[str]]) -> bool:
    return any(are_names([row[index] for row in rows if row[index:]]) for index in (0, 1))


def _is_known_heading(cell: str) -> bool:
    if _COLUMN_LABEL.fullmatch(fold(cell).strip()):
        return True
    is_known = column_namer(ReadOptions())(cell) or heads_student_numbers(cell)
    return bool(is_known) and not any(map(str.isdigit, cell))


def _is_header(cells: Sequence[str]) -> bool:
    return any(map(_is_known_heading, cells))


def _asks_something(cell: str) -> bool:
    """Return whether the cell reads as a teacher's question or task."""
    text = _LIST_MARK.sub("", fold(cell).strip())
    if _TASK.match(text) or (_QUESTION_NUMBER.match(text) and not _COLUMN_LABEL.fullmatch(text)):
        return True
    is_long = len(text.split()) >= _WORDS_OF_A_QUESTION or (
        cell.strip().endswith("？") and len(text) >= _CHARACTERS_OF_A_QUESTION
    )
    return text.endswith("?") and (is_long or bool(_QUESTION_WORD.match(text)))


def _heads_column(cell: str, below: Sequence[str]) -> bool:
    """Return whether the cell is a label or a question, unlike most of the cells below it."""

    def is_heading(text: str) -> bool:
        return bool(_COLUMN_LABEL.fullmatch(fold(text).strip())) or _asks_something(text)

    return is_heading(cell) and 2 * sum(map(is_heading, below)) < len(below)


def _starts_with_header(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row has a known heading, a question, or a word above scores."""
    first, *body = rows
    columns = [[cell for row in body for cell in row[n : n + 1]] for n in range(len(first))]
    # Where only the names are words, the numbers are answers, and "no idea" is one of them.
    has_answers_in_words = any(
        not _are_numbers(body, n) and not (n == 0 and are_names(cells))
        for n, cells in enumerate(columns)
    )

    def heads_scores(index: int) -> bool:
        cell = first[index].strip()
        is_word = any(map(str.isalpha, cell)) and not means_no_score(cell)
        return is_word and has_answers_in_words and _are_numbers(body, index)

    return bool(body) and (
        _is_header(first)
        or any(map(_heads_column, first, columns))
        or any(map(heads_scores, range(len(first))))
    )


def _are_numbers(rows: Sequence[Sequence[str]], index: int) -> bool:
    cells = [cell.strip() for row in rows for cell in row[index : index + 1] if cell.strip()]
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def _are_labels(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Return whether the column holds numbers, times or e-mail addresses."""
    cells = (row[index].strip() for row in rows if row[index].strip())
    return _are_numbers(rows, index) or all(
        EMAIL_ADDRESS.fullmatch(cell) or _TIMESTAMP.fullmatch(cell) for cell in cells
    )


def _under_header(text: str, separator: str) -> Table:
    """Return the table, with a heading such as "Answer" read as the answers' column."""
    header, *rows = _cells(text, separator)
    keys = list(map(header_key, header))
    answers = [index for index, key in enumerate(keys) if _ANSWER_HEADER.fullmatch(key)]
    if "text" not in keys and len(answers) == 1:
        header[answers[0]] = keys[answers[0]] = "text"
    if "text" in keys and separator != "\t":
        # People who type such rows do not put an answer with a comma in quotes.
        start = keys.index("text")
        for row in rows:
            end = start + 1 + max(0, len(row) - len(header))
            row[start:end] = [separator.join(row[start:end]).strip()]
    return Table(header, rows)


def _with_made_header(rows: Sequence[Sequence[str]]) -> Table:
    """Return cells with no header under one. The answers are the longest texts but the names."""
    width = max(map(len, rows))
    padded = [[*row, *[""] * (width - len(row))] for row in rows]
    header = [f"column {index + 1}" for index in range(width)]
    worded = [index for index in range(width) if not _are_labels(padded, index)]
    if worded and worded[0] < width - 1 and are_names([row[worded[0]] for row in padded]):
        header[worded.pop(0)] = "Name"
    lengths = {i: sum(len(row[i]) for row in padded) for i in worded or [width - 1]}
    header[max(lengths, key=lambda index: (lengths[index], index))] = "text"
    return Table(header, padded)


def _names_and_answers(lines: Sequence[str], separator: str) -> Table:
    """Return each line's names, such as the last and the first, apart from the rest of it."""
    pattern = _SEPARATORS[separator]
    rows = [split_name(_LIST_MARK.sub("", line), pattern) for line in lines]
    rows = [(name, rest if name else line) for (name, rest), line in zip(rows, lines, strict=True)]
    if separator not in ",;":
        return Table(["Name", "text"], rows)
    for _ in range(_MOST_NAME_COLUMNS - 1):
        rests = [rest for _, rest in rows]
        further = [split_name(rest, pattern) for rest in rests]
        are_answers = all(name and not _NUMBER.fullmatch(rest) for name, rest in further)
        if not (are_answers and start_with_names(rests, pattern, needs_capitals=True)):
            break
        rows = [(f"{a} {b}", rest) for (a, _), (b, rest) in zip(rows, further, strict=True)]
    return Table(["Name", "text"], [[name, _unquoted(rest)] for name, rest in rows])


def _unquoted(cell: str) -> str:
    is_quoted = re.fullmatch(r'"(?:[^"]|"")*"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell
