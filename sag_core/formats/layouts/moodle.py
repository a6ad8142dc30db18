"""Moodle's quiz reports: Responses, and the separate Grades that is joined to it by attempt."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sag_core.errors import InputError, SagError
from sag_core.formats.bundle import Bundle, Quiz
from sag_core.formats.doubts import Doubt
from sag_core.formats.files.cells import TIME_OF_DAY, read_number
from sag_core.formats.files.sheets import Sheet, header_key, is_summary_label
from sag_core.formats.layouts.moodle_columns import has_total, marks_columns, response_columns
from sag_core.formats.layouts.wide import Attempt, Response, read_attempts
from sag_core.formats.options import ReadOptions
from sag_core.records import Question
from sag_core.wording import plural

_NO_RESPONSE = "-"
_ESCAPED_FORMULA = re.compile(r"'(?!-\Z)\s*[=+\-@]")
_STATE_HEADERS = ("state", "status", "状態", "ステータス", "état", "statut", "estado")
_UNFINISHED_STATES = re.compile(
    "inprogress|overdue|neversubmitted|abandoned|notstarted|進行中|期限切れ|未送信"
    "|inbearbeitung|überfällig|nieabgegeben|encours|enretard|jamaisenvoyée?"
    "|encurso|enprogreso|atrasado|nuncapresentó"
)

Rows = list[tuple[str, Sequence[str]]]


def read(sheet: Sheet, grades: Sequence[Sheet], options: ReadOptions, bundle: Bundle) -> None:
    """Add a Responses report's answers to the bundle, with the marks of its Grades report."""
    sheet, columns = _unescaped(sheet), _columns(sheet)
    used = [index for roles in columns.values() for index in roles.values()]
    listed, summary = _attempt_rows(sheet, used, bundle)
    rows = [(where, cells) for where, cells in listed if _is_attempt(cells, used)]
    if absent := len(listed) - len(rows):
        bundle.notes.append(f"{sheet.name}: {plural(absent, 'student')} made no attempt.")
    marks, maxima = _join_marks(sheet, rows, used, grades, bundle) if grades else ({}, {})
    if grades and (unmarked := [number for number in columns if number not in maxima]):
        bundle.notes.append(f"{grades[0].name} has no marks for question {', '.join(unmarked)}.")
    if not options.include_unfinished:
        rows = _finished(sheet, rows, min(used), bundle)
    drawn = _random_questions(columns, rows)
    if drawn:
        bundle.notes.append(
            f"{sheet.name}: students got different questions as number {', '.join(drawn)}, "
            "so each wording is a question of its own."
        )

    def response(number: str, where: str, cells: Sequence[str]) -> Response:
        typed = {role: cells[index] for role, index in columns[number].items()}
        given = defaultdict(str, {r: t for r, t in typed.items() if t.strip() != _NO_RESPONSE})
        name = f"{number}-{_prompt_hash(given[drawn[number]])}" if number in drawn else number
        question = Question(name, given["question"], given["right"], max_score=maxima.get(number))
        return Response(question, given["response"], marks.get(where, {}).get(number))

    attempted = {where for where, _ in rows}
    attempts = [
        Attempt(where, cells, {n: response(n, where, cells) for n in columns if where in attempted})
        for where, cells in (*listed, *summary)
    ]
    # In any language, a report starts with the two names.
    names = (0, 1) if has_total(sheet, start=2) else ()
    first = len(bundle.answers)
    questions = read_attempts(
        sheet, attempts, used, options, bundle, names, is_platform=True, guesses_names=not names
    )
    if options.question_id not in questions:
        prompts = {name: question.prompt for name, question in questions.items()}
        bundle.quizzes.append(Quiz(sheet.name, prompts, range(first, len(bundle.answers))))


def _columns(sheet: Sheet) -> dict[str, dict[str, int]]:
    """Return the column of each role, by the question's number."""
    columns = response_columns(sheet)
    for number, roles in columns.items():
        if any(len(indexes) > 1 for indexes in roles.values()):
            raise SagError(f"several questions have the number {number}. Give each its own.")
    return {n: {role: index for role, [index] in roles.items()} for n, roles in columns.items()}


def _random_questions(columns: Mapping[str, Mapping[str, int]], rows: Rows) -> dict[str, str]:
    """Return the numbers under which students got different questions, with the role that shows it.

    That is the question's text, or else its right answer. Shuffled choices do not count.
    """
    found = {}
    for number, roles in columns.items():
        role = "question" if "question" in roles else "right"
        wordings = {cells[roles[role]] for _, cells in rows if role in roles}
        if len({*map(_prompt_hash, wordings)} - {_prompt_hash("")}) > 1:
            found[number] = role
    return found


def _unescaped(sheet: Sheet) -> Sheet:
    """Return the sheet without the apostrophe that Moodle puts before a cell like a formula."""
    body = [[c[1:] if _ESCAPED_FORMULA.match(c) else c for c in row] for row in sheet.body]
    return replace(sheet, body=body)


def _is_attempt(cells: Sequence[str], used: Sequence[int]) -> bool:
    """Return whether the student began the quiz. If not, times and responses are all "-"."""
    first = min(used)
    return first < 6 or any(cell.strip() not in ("", _NO_RESPONSE) for cell in cells[first - 4 :])


def _finished(sheet: Sheet, rows: Rows, first_response: int, bundle: Bundle) -> Rows:
    """Return the attempts that were submitted, and add a doubt about the others."""
    details = range(first_response)
    states = [i for i in details if header_key(sheet.header[i]) in _STATE_HEADERS]

    def is_unfinished(cells: Sequence[str]) -> bool:
        """Return whether its state says so or, in any language, it has a dash for its end."""
        if any(_UNFINISHED_STATES.fullmatch(header_key(cells[i])) for i in states):
            return True
        times = [i for i in details if _is_time(cells[i])]
        if len(times) != 1 or (end := times[0] + 1) == first_response:
            return False
        is_total = "/" in sheet.header[end]
        return not is_total and cells[end].strip() in (_NO_RESPONSE, "")

    unfinished = [where for where, cells in rows if is_unfinished(cells)]
    if unfinished:
        usual = "Leave them out"
        doubt = Doubt(
            f"{unfinished[0]}: this attempt is in progress, overdue or was never submitted. The "
            f"report has {plural(len(unfinished), 'unfinished attempt')}.",
            {usual: {}, "Grade them as they stand": {"include_unfinished": True}},
            "They are left out, unless you give --include-unfinished.",
            stops_import=False,
            usual_reply=usual,
        )
        bundle.doubts.append(doubt)
    left_out = set(unfinished)
    return [(where, cells) for where, cells in rows if where not in left_out]


def _is_time(cell: str) -> bool:
    return bool(TIME_OF_DAY.search(cell)) and len(re.findall("[0-9]+", cell)) > 3


def _prompt_hash(prompt: str) -> str:
    """Return a short hash of the prompt's words, in any order."""
    return hashlib.sha256(" ".join(sorted(re.findall(r"\w+", prompt))).encode()).hexdigest()[:6]


def _attempt_rows(sheet: Sheet, used: Sequence[int], bundle: Bundle) -> tuple[Rows, Rows]:
    """Return the attempts, and the averages that follow them."""
    rows: Rows = list(sheet.cells_by_position(0, may_end_in_summary=True))
    details = range(1, min(min(used), 4))

    def is_average(cells: Sequence[str]) -> bool:
        """Return whether its label says so or, in any language, it has no student's details."""
        filled = [bool(cells[i].strip()) for i in details]
        if is_summary_label(cells[0]) and not any(filled[:1]):
            return True
        return len(details) == 3 and not any(filled) and all(rows[0][1][i].strip() for i in (1, 3))

    end = len(rows)
    while end and is_average(rows[end - 1][1]):
        end -= 1
    bundle.notes += [f"{where} is an average, and no attempt." for where, _ in rows[end:]]
    return rows[:end], rows[end:]


def _join_marks(
    sheet: Sheet, rows: Rows, used: Sequence[int], reports: Sequence[Sheet], bundle: Bundle
) -> tuple[dict[str, dict[str, str]], dict[str, float | None]]:
    """Return the marks, by attempt's place and question's number, and each question's maximum."""
    if len(reports) > 1:
        raise SagError("give one Responses file and its one Grades file at a time.")
    grades, keys = _unescaped(reports[0]), [header_key(cell) for cell in sheet.header]
    columns = {number: (index, top) for number, index, top in marks_columns(grades)}
    if len(columns) < len(marks_columns(grades)):
        raise SagError(f"several questions in {grades.name} have one number. Give each its own.")
    # Not the total, which changes when an essay is marked between the two downloads.
    shared = {
        keys.index(key): index
        for index, key in enumerate(map(header_key, grades.header))
        if key in keys and keys.index(key) not in used and "/" not in key
    }
    by_attempt: dict[tuple[str, ...], Rows] = defaultdict(list)
    with_marks = [index for index, _ in columns.values()]
    for where, cells in _attempt_rows(grades, with_marks, bundle)[0]:
        by_attempt[tuple(cells[index].strip() for index in shared.values())].append((where, cells))
    marks, problems, joined = {}, [], set()
    for where, cells in rows:
        key = tuple(cells[index].strip() for index in shared)
        found = by_attempt[key]
        joined.add(key)
        if len(found) == 1:
            # Beside numbers there are "-" and, in the site's language, "Requires grading".
            typed = {number: found[0][1][index] for number, (index, _) in columns.items()}
            marks[where] = {n: cell for n, cell in typed.items() if any(map(str.isdigit, cell))}
        else:
            problems.append(
                f"{where}: {plural(len(found), 'row')} of {grades.name} have this attempt's name "
                "and times, and one must. Download both reports with the same settings."
            )
    if problems:
        raise InputError(problems)
    if unused := [
        found[0][0]
        for key, found in by_attempt.items()
        if key not in joined and _is_attempt(found[0][1], with_marks)
    ]:
        bundle.notes.append(f"{plural(len(unused), 'row')} of marks had no responses: {unused[0]}.")
    return marks, {n: read_number(top, "a maximum") or None for n, (_, top) in columns.items()}
