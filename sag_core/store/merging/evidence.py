"""How sure it is that a row is the stored answer that it was paired with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sag_core.common.grouping import grouped
from sag_core.formats.people.name_columns import student_number
from sag_core.records import Answer
from sag_core.store.merging.same_answers import (
    LONGEST_SEAT_NUMBER,
    FileAnswer,
    id_digest,
    is_distinctive,
    times_of,
)


@dataclass(frozen=True)
class Evidence:
    """The paired rows that no name or student number proves, by what else speaks for them."""

    evident: list[FileAnswer]
    """Those with the stored answers' order or times, or that differ only in the name."""
    guessed: list[FileAnswer]
    """Those that could as well be another class's."""
    is_repeat: bool
    """Whether the file only repeats stored answers, in an order that is no accident."""


def weigh(
    rows: Sequence[FileAnswer],
    found: Mapping[FileAnswer, Answer],
    stored: Sequence[Answer],
    renamed: set[FileAnswer],
) -> Evidence:
    """Sort the `found` pairs by their evidence. `renamed` rows were taken for corrected names."""
    asked = {row.answer.question_id for row in rows}
    stored = [answer for answer in stored if answer.question_id in asked]
    are_most = 2 * len(found) > min(len(rows), len(stored))
    seats_agree = _seats_agree(rows, found, stored)
    unproven = [
        row
        for row in rows
        if row in found and not _is_same_person(row, found[row], seats_agree, are_most)
    ]
    if not unproven:
        return Evidence([], [], False)
    is_whole, is_in_order = _order(rows, found, stored)
    times = [(row.answer.question_id, times_of(row.answer)) for row in unproven]
    times_differ = 2 * len(set(times)) > len(times)

    def is_evident(row: FileAnswer) -> bool:
        if times_differ and times_of(found[row]) == times_of(row.answer) != ():
            return True
        if row in renamed:
            return not _changes_scores(row.answer, found[row])
        is_same_file = id_digest(found[row].answer_id) == id_digest(row.file_id)
        return is_whole or is_in_order or (row.made.is_by_position and is_same_file)

    evident = set(filter(is_evident, unproven))
    is_repeat = is_in_order and all(
        row in found and not _changes_scores(row.answer, found[row]) for row in rows
    )
    return Evidence(
        [row for row in unproven if row in evident],
        [row for row in unproven if row not in evident],
        is_repeat,
    )


def _changes_scores(new: Answer, old: Answer) -> bool:
    return not new.given_scores.items() <= old.given_scores.items()


def _is_same_person(row: FileAnswer, answer: Answer, seats_agree: bool, are_most: bool) -> bool:
    has_number = row.number and row.number == student_number(answer.extra)
    if has_number and (seats_agree or len(row.number) > LONGEST_SEAT_NUMBER):
        return True
    names = {title: name for title, name in row.names.items() if name}
    has_name = (
        id_digest(answer.answer_id) == id_digest(row.answer.answer_id)
        or answer.answer_id == row.file_id
        or any(answer.extra.get(title, "").strip() == name for title, name in names.items())
    )
    # Another class may well have an Ola who gave the same answer.
    is_first_name = "".join(names.values()).isalpha() and len(names) == 1
    return bool(row.names) and has_name and (are_most or not is_first_name)


def _seats_agree(
    rows: Sequence[FileAnswer], found: Mapping[FileAnswer, Answer], stored: Sequence[Answer]
) -> bool:
    """Return whether each student number that is stored comes with its stored text."""
    if not (numbered := [row for row in rows if row.number and row not in found]):
        return True
    seats = {(answer.question_id, student_number(answer.extra)) for answer in stored}
    return not any((row.answer.question_id, row.number) in seats for row in numbered)


def _order(
    rows: Sequence[FileAnswer], found: Mapping[FileAnswer, Answer], stored: Sequence[Answer]
) -> tuple[bool, bool]:
    """Return whether the file has just the stored texts, and whether it shares a telling run.

    That is an unbroken run of all the paired texts, in the same order on both sides.
    """
    ours = grouped(rows, lambda row: row.answer.question_id)
    theirs = grouped(stored, lambda answer: answer.question_id)
    taken = {answer.key for answer in found.values()}
    is_whole, is_telling = True, False
    for name, answers in theirs.items():
        in_file = [row.answer.text if row in found else None for row in ours[name]]
        in_store = [answer.text if answer.key in taken else None for answer in answers]
        run = _between_the_ends(in_file)
        if None in run or run != _between_the_ends(in_store):
            return False, False
        is_whole = is_whole and len(run) == len(in_file) == len(in_store)
        is_telling = is_telling or is_distinctive(run)
    return is_whole, is_telling


def _between_the_ends(texts: list[str | None]) -> list[str | None]:
    """Return the list without the None at its start and at its end."""
    places = [place for place, text in enumerate(texts) if text is not None]
    return texts[places[0] : places[-1] + 1] if places else []
