"""The questions' columns in Moodle's quiz reports, whatever the site's language.

A question's number is any short text that the teacher chose, such as 1a or B.
"""

import re
import unicodedata
from collections import defaultdict

from sag_core.formats.files.sheets import Sheet, header_key

_ROLES = {
    "question": ("question", "問題", "frage", "pregunta"),
    "response": ("response", "解答", "回答", "antwort", "réponse", "respuesta"),
    "right": ("right answer", "正解", "richtige antwort", "réponse correcte", "respuesta correcta"),
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words}
_LONGEST_HEADER = 60
_NUMBERED = re.compile(r"(\D{1,30}?)[\s_-]*([0-9].{0,15})")
_MAXIMUM = r"\s*/\s*([0-9]+(?:[.,][0-9]+)?)"
_MARKS = re.compile(
    rf"(?:[^\W\d]{{1,8}}\.?\s*(?=[0-9])|[^\W\d]{{1,2}}(?:\.\s*|\s+))(\S.{{0,15}}?){_MAXIMUM}"
)
_TOTAL = re.compile(rf"\D{{1,30}}{_MAXIMUM}")

Roles = dict[str, list[int]]
"""The columns of a question's text, its responses and its right answer."""


def _tidied(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell[:_LONGEST_HEADER]).split()).lstrip("\ufeff")


def _headers_with(role_of: dict[str, str]) -> re.Pattern[str]:
    """Return the pattern of a header that is one of these words and then a question's number."""
    words = (r"[\s_-]*".join(map(re.escape, w.split())) for w in sorted(role_of, key=len)[::-1])
    return re.compile(rf"({'|'.join(words)})(?:[\s_-]+|(?=[0-9]))(\S.{{0,15}})", re.IGNORECASE)


_KNOWN_HEADER = _headers_with(_ROLE_OF)


def is_header_cell(cell: str) -> bool:
    """Return whether the cell heads a question's column, as "Response 1" and "Q. 1 /2.00" do."""
    found = _KNOWN_HEADER.fullmatch(text := _tidied(cell))
    return bool(_MARKS.fullmatch(text) or (found and found[2][0].isdigit()))


def has_total(sheet: Sheet, start: int = 0) -> bool:
    """Return whether a header from the column `start` on is like "Grade/10.00"."""
    return any(_TOTAL.fullmatch(_tidied(cell)) for cell in sheet.header[start:])


def response_columns(sheet: Sheet) -> dict[str, Roles]:
    """Return each question's columns, by its number. Empty if this is no Responses report."""
    headers = list(map(_tidied, sheet.header))
    role_of = (_translated_roles(headers) if has_total(sheet) else {}) | _ROLE_OF
    roles = {header_key(word): role for word, role in role_of.items()}
    # Elsewhere, "Response time" is no question.
    is_report = has_total(sheet) or {"timetaken", "duration"} & {*map(header_key, headers)}
    pattern = _headers_with(role_of)
    found: dict[str, Roles] = defaultdict(lambda: defaultdict(list))
    for index, header in enumerate(headers):
        match = pattern.fullmatch(header)
        if match and (is_report or re.fullmatch(r"[0-9]\S*", match[2])):
            found[match[2]][roles.get(header_key(match[1]), "")].append(index)
    return {number: dict(by_role) for number, by_role in found.items() if "response" in by_role}


def _translated_roles(headers: list[str]) -> dict[str, str]:
    """Return the role of each word of another language, from the order of the three columns."""
    words: dict[str, list[str]] = defaultdict(list)
    for match in filter(None, map(_NUMBERED.fullmatch, headers)):
        if not _TOTAL.fullmatch(match[0]):
            words[match[2]].append(match[1].lower())
    whole = (labels for labels in words.values() if len(set(labels)) == len(labels) == len(_ROLES))
    return dict(zip(next(whole, ()), _ROLES, strict=False))


def marks_columns(sheet: Sheet) -> list[tuple[str, int, str]]:
    """Return the number, the column and the maximum of each question in a Grades report."""
    matches = ((i, _MARKS.fullmatch(_tidied(cell))) for i, cell in enumerate(sheet.header))
    return [(match[1], index, match[2]) for index, match in matches if match]
