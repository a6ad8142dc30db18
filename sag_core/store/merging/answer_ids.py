"""The ids that a file's answers get in a data set, where the file gives none."""

import hmac
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from sag_core.formats import Bundle, Entry
from sag_core.formats.bundle import AnswerGrid
from sag_core.formats.doubts import Doubt
from sag_core.formats.markup import Markup
from sag_core.formats.people.name_columns import student_number
from sag_core.records import Annotation, Answer, AnswerKey
from sag_core.store.merging.evidence import weigh
from sag_core.store.merging.same_answers import AnswerMatcher, FileAnswer, id_digest
from sag_core.wording import plural


@dataclass(frozen=True)
class Recognised:
    """The result of `recognise`."""

    bundle: Bundle
    """The bundle with the ids under which its answers are, or would be, stored."""
    inferred: int
    """How many answers were taken for stored ones with no name or number to prove it."""
    doubt: Doubt | None = None
    """Raised if some of those could as well be another class's."""


def keyed_id(key: str, made_id: str) -> str:
    """Return the id hashed again with a secret, so that nobody can test a class list against it."""
    digest, _, count = made_id.partition("-")
    return f"{hmac.new(key.encode(), digest.encode(), 'sha256').hexdigest()[:8]}-{count}"


def recognise(
    bundle: Bundle, stored: Mapping[AnswerKey, Answer], key: str, *, may_infer: bool = True
) -> Recognised:
    """Give each answer with a generated id that of the same stored answer, or else a new one.

    `key` is the secret for `keyed_id`. Without `may_infer`, only a name or number makes a match,
    unless the file merely repeats what is stored.
    """
    if not any(entry.made_id for entry in bundle.answers):
        return Recognised(_with_marks_moved(bundle, stored, {}, key), 0)
    rows = {_row_key(e.record): _row(e, key) for e in reversed(bundle.answers) if e.made_id}
    in_order = list(reversed(rows.values()))
    stated = {entry.record.key for entry in bundle.answers if not entry.made_id}
    candidates = [answer for answer in stored.values() if answer.key not in stated]
    matcher = AnswerMatcher(in_order, candidates)
    matcher.match_by_identity()
    by_text = matcher.match_by_text() if may_infer else []
    evidence = weigh(in_order, matcher.found, candidates, {row for row in by_text if row.names})
    inferred = list(dict.fromkeys([*by_text, *evidence.guessed])) if may_infer else []
    if not (may_infer or evidence.is_repeat):
        for row in (*evidence.evident, *evidence.guessed):
            del matcher.found[row]
    doubt = _doubt(evidence.guessed, matcher.found) if may_infer and evidence.guessed else None
    ids = _new_ids([row for row in in_order if row not in matcher.found], {*stored, *stated})
    ids |= {row: answer.answer_id for row, answer in matcher.found.items()}
    changed = {row_key: ids[row] for row_key, row in rows.items() if ids[row] != row_key[0][1]}

    def renamed(answer: Answer) -> Answer:
        new_id = changed.get(_row_key(answer)) if changed and answer.key not in stated else None
        return replace(answer, answer_id=new_id) if new_id else answer

    def in_grid(grid: AnswerGrid) -> AnswerGrid:
        renamed_rows = [
            (typed, {c: renamed(a) for c, a in cells.items()}) for typed, cells in grid.rows
        ]
        return replace(grid, rows=renamed_rows)

    result = replace(
        bundle,
        answers=[Entry(renamed(e.record), e.where, e.given) for e in bundle.answers],
        grids=list(map(in_grid, bundle.grids)) if changed else bundle.grids,
        notes=[*bundle.notes, *_notes(inferred, set(by_text))],
    )
    has_marks = bundle.annotations or bundle.markups
    new_ids = {(r.answer.question_id, r.file_id): ids[r] for r in in_order if has_marks}
    return Recognised(_with_marks_moved(result, stored, new_ids, key), len(inferred), doubt)


def _row_key(answer: Answer) -> tuple[AnswerKey, str]:
    """Return a key that is equal for rows that repeat each other, as when a file is given twice."""
    return answer.key, student_number(answer.extra)


def _row(entry: Entry[Answer], key: str) -> FileAnswer:
    answer, made = entry.record, entry.made_id
    assert made
    if made.names:
        answer = replace(answer, answer_id=keyed_id(key, answer.answer_id))
    return FileAnswer(
        answer, entry.where, made, entry.record.answer_id, student_number(answer.extra)
    )


def _new_ids(rows: Sequence[FileAnswer], taken: set[AnswerKey]) -> dict[FileAnswer, str]:
    """Return each row's own id, with a higher count at its end if another student has that one."""
    ids = {}
    counts: dict[tuple[str, str], int] = {}
    for row in rows:
        question_id, answer_id = row.answer.key
        digest = id_digest(answer_id)
        while (question_id, answer_id) in taken:
            counts[question_id, digest] = counts.get((question_id, digest), 0) + 1
            answer_id = f"{digest}-{counts[question_id, digest]}"
        taken.add((question_id, answer_id))
        ids[row] = answer_id
    return ids


def _doubt(guessed: Sequence[FileAnswer], found: Mapping[FileAnswer, Answer]) -> Doubt:
    replaced = sum(
        None not in (row.answer.score, found[row].score) and row.answer.score != found[row].score
        for row in guessed
    )
    cost = f" If they are, {plural(replaced, 'stored score')} will be replaced." if replaced else ""
    return Doubt(
        f"{guessed[0].where}: this and other rows, {len(guessed):,} in all, have the text of a "
        f"stored answer, but nothing proves that the students are the same.{cost} Whose answers "
        "are these?",
        {
            "Other students': add them": {"new_students": True},
            "The same students': update their answers": {"same_students": True},
        },
        "Give --new-students to add them, or --same-students to update the stored answers.",
    )


def _notes(inferred: Sequence[FileAnswer], by_text: set[FileAnswer]) -> list[str]:
    notes = []
    if renamed := [row for row in inferred if row.names and row in by_text]:
        notes.append(
            f"{plural(len(renamed), 'answer')} matched a stored one in all but the name, which is "
            f"taken as corrected: {renamed[0].where}."
        )
    if unnamed := len(inferred) - len(renamed):
        notes.append(
            f"With no full name or student number to go by, {plural(unnamed, 'answer')} matched a "
            "stored one by the text."
        )
    return notes


def _with_marks_moved(
    bundle: Bundle, stored: Collection[AnswerKey], new_ids: Mapping[AnswerKey, str], key: str
) -> Bundle:
    """Return the bundle with its annotations' answer ids changed to those in the data set.

    `new_ids` holds those for the ids that the files' readers made.
    """
    if not (bundle.annotations or bundle.markups):
        return bundle
    known_ids = {answer_id for _, answer_id in stored}
    known_ids.update(entry.record.answer_id for entry in bundle.answers)
    in_any_question = {old: new for (_, old), new in new_ids.items()}

    def moved(question_id: str, answer_id: str) -> str:
        if answer_id in known_ids:
            return answer_id
        new = new_ids.get((question_id, answer_id)) or in_any_question.get(answer_id)
        new = new or keyed_id(key, answer_id)
        return new if new in known_ids else answer_id

    def annotation(old: Annotation) -> Annotation:
        new_id = moved(*old.answer_key)
        return old if new_id == old.answer_id else replace(old, answer_id=new_id)

    def markup(old: Markup) -> Markup:
        if not (answer_id := old.about.get("answer_id")):
            return old
        new_id = moved(old.about.get("question_id", ""), answer_id)
        return (
            old if new_id == answer_id else replace(old, about={**old.about, "answer_id": new_id})
        )

    return replace(
        bundle,
        annotations=[replace(e, record=annotation(e.record)) for e in bundle.annotations],
        markups=[replace(e, record=markup(e.record)) for e in bundle.markups],
    )
