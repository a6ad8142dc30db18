"""Telling names by their shape, whatever their header says: short words that seldom repeat."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from sag_core.formats.people.name_columns import PARTICLES, ends_in_a_name, header_letters
from sag_core.formats.people.name_hashes import LONGEST_RUN, UNSPACED_RUN
from sag_core.text.normalize import fold

Rows = Sequence[Sequence[str]]

_ROWS_SEARCHED, _ROWS_LOOKED_AT, _OTHER_COLUMNS_TRIED = 5_000, 200, 8
_LONGEST_NAME, _MOST_WORDS = 50, 4
_SHARE_OF_WORDS, _SHARE_DISTINCT = 0.7, 0.7
# The first names of a whole school repeat, but unlike groups, many of them occur only once.
_SHARE_OF_RARE_NAMES, _FEWEST_RARE_NAMES = 0.15, 8
_FEWEST_IN_LOWER_CASE, _FEWEST_IN_ROUNDS = 3, 5
_HANDLE = re.compile(r"(\D{3,}?)_?\d{1,4}")
_ENDS_AS_A_SENTENCE = re.compile(r"\w{3}\.$")
_ID_HEADER = re.compile("(id|code|key|token|hash|number)$")
# A header that is missing here costs a column, which the import says. It never leaks a name.
_DESCRIBING_HEADER = re.compile(
    "(group|team|class|section|cohort|course|school|campus|house|study|gender|sex|ethnicity|race"
    "|language|lang|country|region|level|band|grade|label|category|type|kind|condition|state|status"
    "|topic|domain|unit|item|question|prompt|reference|source|model|note|comment|remark"
    "|feedback|reason|verdict|accuracy|gruppe|klasse|groupe|classe|grupo|clase|grupa|klasa|組|クラス"
    "|性別)(s|es|name)?$"
)
_NO_NAME = re.compile(
    "yes|no|true|false|(in)?correct|right|wrong|none|ok(ay)?|well|so|maybe|however|because|then"
    "|also|(first|second|last)(ly)?|finally|basically|actually|answer|reason|note|example"
)
"""Words that answer a question or open a sentence."""


def name_in(cell: str) -> str:
    """Return the cell's words if they could be a name, and else "".

    A seat number or a remark in brackets may stand beside them, as in "12 Ola (3b)".
    """
    if len(cell := cell.strip()) > _LONGEST_NAME or _ENDS_AS_A_SENTENCE.search(cell):
        return ""
    tokens = re.sub(r"\(.*\)|[,・]", " ", cell).split()
    if len(tokens) == 1 and not cell.isupper() and (handle := _HANDLE.fullmatch(tokens[0])):
        tokens = [handle[1]]
    words = [token for token in tokens if not any(map(str.isdigit, token))]
    if len(tokens) - len(words) > 1 or not all(map(_is_word, words)):
        return ""
    name = " ".join(words)
    counted = [word for word in words if word not in PARTICLES]
    most = _MOST_WORDS if _is_capitalised(name) else 2
    is_short = len(counted) <= most and all(
        len(run) <= LONGEST_RUN for run in UNSPACED_RUN.findall(name)
    )
    return name if is_short and len(name) > 1 and not _NO_NAME.fullmatch(fold(name)) else ""


def _is_word(token: str) -> bool:
    letters = re.sub(r"[-.'’_]", "", token)
    return bool(letters) and all(unicodedata.category(c)[0] in "LM" for c in letters)


def _is_capitalised(name: str) -> bool:
    """Return whether no word starts in lower case, which also holds in a script that has none."""
    return not any(word[0].islower() for word in name.split() if word not in PARTICLES)


def are_names(cells: Sequence[str], *, needs_capitals: bool = False) -> bool:
    """Return whether the cells, one for each student, are mostly short and distinct words."""
    names = list(filter(None, map(name_in, cells)))
    if needs_capitals or len(names) < _FEWEST_IN_LOWER_CASE:
        names = list(filter(_is_capitalised, names))
    if not names or len(names) < _SHARE_OF_WORDS * len(cells):
        return False
    counts = Counter(map(fold, names))
    rare = sum(count == 1 for count in counts.values())
    return len(counts) >= _SHARE_DISTINCT * len(names) or rare >= max(
        _FEWEST_RARE_NAMES, _SHARE_OF_RARE_NAMES * len(names)
    )


def one_row_a_student(rows: Rows, question_column: int | None) -> Rows:
    """Return a sample of the rows of the question that has most, as names recur under others."""
    by_question = defaultdict(list)
    for row in rows[:_ROWS_SEARCHED]:
        if any(map(str.strip, row)):
            by_question["" if question_column is None else _cell(row, question_column)].append(row)
    return max(by_question.values(), key=len, default=[])[:_ROWS_LOOKED_AT]


def likely_name_columns(header: Sequence[str], rows: Rows, used: Collection[int]) -> list[int]:
    """Return the columns, apart from the `used` ones, whose cells look like names.

    `rows` are those that `one_row_a_student` gives.
    """
    others = [index for index in range(len(header)) if index not in used]
    found, has_met_words = [], False
    for index in others:
        cells = [cell for row in rows if (cell := _cell(row, index))]
        letters = header_letters(header[index])
        if ends_in_a_name(header[index]) and cells:
            found.append(index)
        elif not _DESCRIBING_HEADER.search(letters):
            is_id = bool(_ID_HEADER.search(letters))
            if is_id and any(not cell.istitle() or not cell.isalpha() for cell in cells):
                continue
            if len(cells) == 1:
                # One cell cannot repeat, but a name comes before any other words.
                is_likely = not has_met_words and are_names(cells)
            else:
                is_likely = are_names(cells) or _recur_in_rounds(rows, index, others)
            found += [index] if is_likely else []
        has_met_words = has_met_words or any(map(name_in, cells[:1]))
    return found


def _recur_in_rounds(rows: Rows, index: int, others: Sequence[int]) -> bool:
    """Return whether the column repeats its names for each value of another, as of questions."""
    cells = [_cell(row, index) for row in rows]
    distinct = list(set(cells) - {""})
    if len(distinct) < _FEWEST_IN_ROUNDS or not are_names(distinct, needs_capitals=True):
        return False
    for other in others[:_OTHER_COLUMNS_TRIED]:
        rounds = [_cell(row, other) for row in rows]
        pairs = len(set(zip(cells, rounds, strict=True)))
        if pairs >= 0.9 * max(len(rows), len(distinct) * len(set(rounds))):
            return True
    return False


def _cell(row: Sequence[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""
