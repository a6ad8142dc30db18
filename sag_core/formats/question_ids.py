"""Ids for questions that a file tells apart only by their text."""

from collections.abc import Iterable
from dataclasses import replace

from sag_core.common.grouping import grouped
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.people.made_ids import short_hash
from sag_core.records import Answer, Question
from sag_core.wording import shortened

LONGEST_MADE_ID = 40


def on_one_line(text: str) -> str:
    """Return the text as it is compared, with one space for each run of spaces and line ends."""
    return " ".join(text.split())


def made_question_id(prompt: str) -> str:
    """Return the id for a prompt, the same in any file: the prompt, or its start and its hash."""
    line = on_one_line(prompt)
    start = shortened(line, LONGEST_MADE_ID)
    return line if start == line else f"{start} {short_hash([line])[:6]}"


def with_known_question_ids(bundle: Bundle, known: Iterable[Question]) -> Bundle:
    """Return the bundle with the id of the known question with its prompt for each made id."""
    if not bundle.made_question_ids:
        return bundle
    by_prompt = grouped(known, lambda question: on_one_line(question.prompt))
    ids = {}
    for made, prompt in bundle.made_question_ids.items():
        names = {question.question_id for question in by_prompt[on_one_line(prompt)]}
        if len(names) == 1 and made not in names:
            ids[made] = names.pop()
    if not ids:
        return bundle

    def answer(old: Answer) -> Answer:
        return replace(old, question_id=ids[old.question_id]) if old.question_id in ids else old

    def question(entry: Entry[Question]) -> Entry[Question]:
        name = entry.record.question_id
        return replace(entry, record=replace(entry.record, question_id=ids.get(name, name)))

    return replace(
        bundle,
        answers=[replace(entry, record=answer(entry.record)) for entry in bundle.answers],
        questions=list(map(question, bundle.questions)),
        implied_questions=list(map(question, bundle.implied_questions)),
        rubric=[
            replace(entry, record=(ids.get(entry.record[0], entry.record[0]), entry.record[1]))
            for entry in bundle.rubric
        ],
        grids=[
            replace(
                grid,
                rows=[(typed, {c: answer(a) for c, a in of.items()}) for typed, of in grid.rows],
            )
            for grid in bundle.grids
        ],
        made_question_ids={ids.get(n, n): p for n, p in bundle.made_question_ids.items()},
    )
