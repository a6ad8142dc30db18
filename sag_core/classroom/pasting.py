"""Answers that were pasted, as a file that the readers take."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files.sheets import header_key
from sag_core.formats.files.writing import Table
from sag_core.formats.people.leading_names import COLON, split_name, start_with_names
from sag_core.formats.people.likely_names import are_names
from sag_core.formats.people.name_columns import heads_student_numbers
from sag_core.formats.recognition import column_namer

_NAME = "Pasted answers"
_SEPARATORS = {
    ":": COLON,
    ";": re.compile(r"\s*;\s*"),
    "-": re.compile(r"\s+[-–—|]\s+"),
    ",": re.compile(r"\s*[,，、]\s*"),
}
_ANSWER_HEADER = re.compile("answers?|responses?|antwort|réponse|respuesta|odpowiedź|解答|回答")
_LIST_MARK = re.compile(r"^(?:[0-9]{1,3}[.)]|[-•*])\s+")
_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?")
_FEWEST_LINES_WITH_COMMAS = 2
_MOST_NAME_COLUMNS = 3


@dataclass(frozen=True)
class Layout:
    """How pasted text is divided into cells."""

    separator: str = ""
    """A tab, a key of `_SEPARATORS`, or "" if each line is one answer."""
    is_table: bool = False
    """If not, the separator only ends the name with which each line starts."""
    has_header: bool = False


def detect_layout(text: str) -> Layout:
    """Return the likeliest layout. Short words that start the lines and differ count as names."""
    if not (lines := _lines(text)):
        return Layout()
    if "\t" in lines[0] and 2 * sum("\t" in line for line in text.splitlines()) >= len(lines):
        rows = _cells(text, "\t")
        is_data = _has_names(rows) or len(rows) == 1 or any(map(_NUMBER.fullmatch, rows[0]))
        return Layout("\t", True, _starts_with_header(rows) or not is_data)
    for separator in ";,":
        rows = _cells(text, separator)
        if len(rows[0]) > 1 < len(rows) and _is_header(rows[0]) and all(row[1:] for row in rows):
            return Layout(separator, is_table=True, has_header=True)
        is_regular = len({*map(len, rows)}) == 1 and len(rows[0]) > 2 and len(rows) > 1
        has_numbers = any(_are_numbers(rows[1:], index) for index in (0, len(rows[0]) - 1))
        if is_regular and has_numbers and _has_names(rows):
            return Layout(separator, is_table=True, has_header=_starts_with_header(rows))
    unlisted = [_LIST_MARK.sub("", line) for line in lines]
    for separator, pattern in _SEPARATORS.items():
        is_enough = separator == ":" or len(lines) >= _FEWEST_LINES_WITH_COMMAS
        if is_enough and start_with_names(unlisted, pattern, needs_capitals=separator == ","):
            return Layout(separator)
    return Layout()


def pasted_upload(text: str, layout: Layout | None = None) -> Upload:
    """Return the text as a table with a header, in the given layout or else the detected one."""
    layout = layout or detect_layout(text)
    if layout.has_header:
        table = _under_header(text, layout.separator)
    elif layout.is_table:
        table = _with_made_header(_cells(text, layout.separator))
    elif layout.separator:
        table = _names_and_answers(_lines(text), layout.separator)
    else:
        table = Table(["text"], [[line] for line in _lines(text)])
    return Upload(f"{_NAME}.csv", table.to_csv().encode())


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _cells(text: str, separator: str) -> list[list[str]]:
    """Return the rows that hold anything. Quotes count as in CSV, unless they are not paired."""
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))
    except csv.Error:
        rows = [line.split(separator) for line in text.splitlines()]
    return [row for row in rows if any(map(str.strip, row))] or [[""]]


def _has_names(rows: Sequence[Sequence[str]]) -> bool:
    return any(are_names([row[index] for row in rows if row[index:]]) for index in (0, 1))


def _is_header(cells: Sequence[str]) -> bool:
    namer = column_namer(ReadOptions())
    return any(
        namer(cell) or heads_student_numbers(cell) or _ANSWER_HEADER.fullmatch(header_key(cell))
        for cell in cells
        if not any(map(str.isdigit, cell))
    )


def _starts_with_header(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row has a known heading, a question, or a word above numbers."""
    first, *body = rows
    return bool(body) and (
        _is_header(first)
        or any(
            cell.strip().endswith(("?", "？"))
            or (not _NUMBER.fullmatch(cell) and cell.strip() and _are_numbers(body, index))
            for index, cell in enumerate(first)
        )
    )


def _are_numbers(rows: Sequence[Sequence[str]], index: int) -> bool:
    cells = [cell.strip() for row in rows for cell in row[index : index + 1] if cell.strip()]
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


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
    worded = [index for index in range(width) if not _are_numbers(padded, index)]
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
