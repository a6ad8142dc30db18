"""Which answers are one student's. Names come from the teacher's file, as they are not stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sag_core.formats import Bundle
from sag_core.formats.bundle import AnswerGrid
from sag_core.formats.people.identities import Identity, read_identities
from sag_core.formats.people.rounded_ids import ADVICE, is_rounded
from sag_core.formats.tables.grids import grids_of, stored_grid
from sag_core.records import Answer, AnswerKey
from sag_core.text.normalize import fold

_MADE_ID = re.compile(r"[0-9a-f]{8}-\d+")
_UNIQUE_FIELDS = ("canvas_id", "email", "login")


@dataclass(frozen=True)
class Student:
    """One student's attempt, with at most one answer to each question."""

    label: str
    """What to call them: their name, else their address, number, row or answer's id."""
    identity: Identity
    answers: tuple[Answer, ...]
    attempt: int = 1
    """From 2 up if the file has the same student again."""

    @property
    def id(self) -> AnswerKey:
        """The key of their first answer, which no other student has."""
        return self.answers[0].key


@dataclass(frozen=True)
class Roster:
    """The students of a class, in the order of the file."""

    students: Sequence[Student]
    grids: Sequence[AnswerGrid]
    """The sheets that they were read from."""
    is_linked: bool
    """False if there are several questions, and nothing says which answers are one student's."""
    notes: Sequence[str] = ()

    @cached_property
    def by_id(self) -> dict[AnswerKey, Student]:
        return {student.id: student for student in self.students}

    @cached_property
    def _label_counts(self) -> Counter[str]:
        return Counter(student.label for student in self.students)

    def after(self, earlier: "Roster") -> "Roster":
        """Return a roster of the earlier one's students, followed by these."""
        return Roster(
            [*earlier.students, *self.students],
            [*earlier.grids, *self.grids],
            earlier.is_linked and self.is_linked,
            list(dict.fromkeys([*earlier.notes, *self.notes])),
        )

    def describe(self, student_id: AnswerKey) -> str:
        """Return a student's label, followed by what tells them from any namesake."""
        student = self.by_id[student_id]
        who = student.identity
        detail = who.email or who.login or who.number or who.canvas_id
        is_shared = self._label_counts[student.label] > 1
        return f"{student.label} · {detail}" if is_shared and detail else student.label


@dataclass
class _Attempt:
    identity: Identity
    unnamed_label: str
    number: int
    answers: dict[str, Answer] = field(default_factory=dict)
    grids: set[int] = field(default_factory=set)


def find_students(stored: Sequence[Answer], originals: Sequence[Bundle] = ()) -> Roster:
    """Group the stored answers by student.

    `originals` are the imported files under the stored ids, oldest first. Without them, stored
    student numbers, names or shared answer ids have to tell the students apart.
    """
    by_key = {answer.key: answer for answer in stored}
    grids = _newest_rows(originals) if originals else [stored_grid(stored)]
    identities = [read_identities(grid) for grid in grids]
    fields = _identifying_fields(grids, identities)
    uses_ids = not fields and _ids_are_students(stored)
    attempts: list[_Attempt] = []
    by_student: dict[Hashable, list[_Attempt]] = defaultdict(list)
    for place, grid in enumerate(grids):
        for row, (_, uploaded) in enumerate(grid.rows):
            if not (answers := {a.question_id: by_key[a.key] for a in uploaded.values()}):
                continue
            identity, is_whole = identities[place][row], "" not in uploaded
            answer_id = next(iter(answers.values())).answer_id
            key = [fold(getattr(identity, name)) for name in fields]
            if uses_ids and _is_stated(answer_id):
                key = [answer_id]
            earlier = by_student[tuple(key)] if any(key) else []
            fitting = (
                attempt
                for attempt in earlier
                if attempt.answers.keys().isdisjoint(answers)
                and not (is_whole and place in attempt.grids)
            )
            if not (attempt := next(fitting, None)):
                is_stated = not is_whole and _is_stated(answer_id)
                noun = "Student" if is_whole else "Answer"
                label = f"{noun} {answer_id if is_stated else len(attempts) + 1}"
                attempt = _Attempt(
                    identity,
                    answer_id if key == [answer_id] and uses_ids else label,
                    len(earlier) + 1,
                )
                earlier.append(attempt)
                attempts.append(attempt)
            attempt.answers |= answers
            attempt.grids.add(place)
    students = [_student(attempt) for attempt in attempts]
    asked = {answer.question_id for student in students for answer in student.answers}
    has_whole_rows = any(len(answers) > 1 for grid in grids for _, answers in grid.rows)
    is_linked = len(asked) == 1 or has_whole_rows or bool(fields) or uses_ids
    notes = ["Answers with the same answer_id are taken as one student's."] if uses_ids else []
    if rounded := next(_rounded_numbers(grids), None):
        notes.append(
            f"A spreadsheet has rounded numbers such as {rounded}, so they name nobody. {ADVICE}"
        )
    return Roster(students, grids, is_linked, notes)


def _is_stated(answer_id: str) -> bool:
    """Return whether the id came from a file, with all of its digits."""
    return not (_MADE_ID.fullmatch(answer_id) or is_rounded(answer_id))


def _rounded_numbers(grids: Sequence[AnswerGrid]) -> Iterator[str]:
    """Yield the cells, other than answers, whose last digits a spreadsheet has lost."""
    for grid in grids:
        for cells, answers in grid.rows:
            texts = {answer.text for answer in answers.values()}
            yield from (cell for cell in cells if is_rounded(cell) and cell not in texts)


def _identifying_fields(
    grids: Sequence[AnswerGrid], identities: Sequence[Sequence[Identity]]
) -> list[str]:
    """The fields of `Identity` that must be equal in the rows of one student.

    One that is unique and in every row is enough, however the name is spelled. Seat numbers and
    names can repeat, so otherwise it takes all that every sheet has.
    """
    answering = [
        identity
        for grid, of_grid in zip(grids, identities, strict=True)
        for (_, answers), identity in zip(grid.rows, of_grid, strict=True)
        if answers
    ]
    for name in _UNIQUE_FIELDS:
        if all(getattr(identity, name) for identity in answering):
            return [name]
    return [
        name
        for name in (*_UNIQUE_FIELDS, "number", "name")
        if all(any(getattr(identity, name) for identity in of_grid) for of_grid in identities)
    ]


def _student(attempt: _Attempt) -> Student:
    who = attempt.identity
    label = who.name or who.email or who.login or who.number or attempt.unnamed_label
    if attempt.number > 1:
        label += f" ({attempt.number})"
    return Student(label, who, tuple(attempt.answers.values()), attempt.number)


def _ids_are_students(answers: Sequence[Answer]) -> bool:
    """Whether most ids were stated in a file, and recur under another question."""
    counts = Counter(answer.answer_id for answer in answers)
    recurring = sum(n for answer_id, n in counts.items() if n > 1 and _is_stated(answer_id))
    return 2 * recurring > len(answers)


def _newest_rows(originals: Sequence[Bundle]) -> list[AnswerGrid]:
    """The files' sheets, without the rows whose answers are all in a later file too."""
    later: set[AnswerKey] = set()
    grids: list[AnswerGrid] = []
    for bundle in reversed(originals):
        for grid in reversed(grids_of(bundle)):
            rows = [
                (cells, answers)
                for cells, answers in grid.rows
                if not answers or any(answer.key not in later for answer in answers.values())
            ]
            if any(answers for _, answers in rows):
                grids.append(replace(grid, rows=rows))
        later |= {entry.record.key for entry in bundle.answers}
    return grids[::-1]
