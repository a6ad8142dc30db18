"""Changes to one question that are made in the app. Each is an import, and so can be undone."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sag_core.common import limits
from sag_core.errors import ConflictError
from sag_core.formats import Bundle, Entry
from sag_core.records import Language, Question, Rubric
from sag_core.rubric import check_row
from sag_core.store.contents.changes import select_contents
from sag_core.store.datasets import Dataset
from sag_core.store.imports import ImportReport, plan_import, write_import
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.merging.merge import Contents
from sag_core.store.merging.updates import outlives_model_answer
from sag_core.wording import shortened


def save_rubric(dataset: Dataset, seen: Question, edited: Question) -> ImportReport:
    """Store the rubric, matcher and threshold of `edited`, if those of `seen` are still stored."""
    name = seen.question_id
    dataset.workspace.check_rubric(len(edited.rubric.rows))
    rows = [Entry((name, row), f"row {n}") for n, row in enumerate(edited.rubric.rows, 1)]

    def change(stored: Contents) -> Bundle:
        now = stored.questions[name]
        if now.rule != seen.rule:
            raise ConflictError(
                f"Nothing was saved: the rubric of question {name} was changed while you edited it."
            )
        stored.questions[name] = replace(now, matcher=edited.matcher, threshold=edited.threshold)
        return Bundle(["the rubric editor"], rubric=rows)

    return _edit(dataset, name, change)


def save_model_answer(
    dataset: Dataset,
    seen: Question,
    edited: Question,
    scale: tuple[float, float] | None = None,
    *,
    keep_ideas: bool = False,
) -> ImportReport:
    """Store the model answers, criteria and rubric of `edited`, if `seen` still has the stored.

    `scale` is a new highest score and step. A question with no prompt gets that of `edited`.
    An unedited rubric that was split from the old model answer goes with it, unless `keep_ideas`.
    """
    name = seen.question_id
    if edited.rubric == seen.rubric and not keep_ideas and outlives_model_answer(seen, edited):
        edited = replace(edited, rubric=Rubric())
    dataset.workspace.check_rubric(len(edited.rubric.rows))
    for text in _typed_texts(edited) - _typed_texts(seen):
        limits.check(len(text), limits.ANSWER_LENGTH, "A text that you typed has {} characters")
    for row in edited.rubric.rows:
        check_row(row)

    def change(stored: Contents) -> Bundle:
        now = stored.questions[name]
        if (now.good_answer, now.rubric, now.scale) != (seen.good_answer, seen.rubric, seen.scale):
            raise ConflictError(
                f"Nothing was saved: someone changed question {name} while you edited it. Its "
                f"model answer is now “{shortened(now.reference, 200)}”. Saving again replaces it."
            )
        now = replace(now.with_references(edited.references), rubric=edited.rubric)
        now = now.with_criteria(edited.criteria, edited.level_criteria)
        stored.questions[name] = now = replace(now, prompt=now.prompt or edited.prompt)
        stated = _with_scale(stored, now, *scale) if scale else now
        entry = Entry(stated, "the question", frozenset({"min_score", "max_score", "levels"}))
        return Bundle(["the Grade page"], questions=[entry])

    return _edit(dataset, name, change)


def set_language(
    dataset: Dataset, seen: Sequence[Question], language: Language | None
) -> ImportReport:
    """State the questions' language, if those of `seen` are still stored. None has it detected."""

    def change(stored: Contents) -> Bundle:
        entries = []
        for question in seen:
            name = question.question_id
            now = stored.questions.get(name)
            if not now or now.stated_language != question.stated_language:
                raise ConflictError(f"Nothing was saved: question {name} has just been changed.")
            stored.questions[name] = replace(now, stated_language=language)
            entries.append(Entry(stored.questions[name], "the language", frozenset({"language"})))
        return Bundle(["the choice of language"], questions=entries)

    return _edit(dataset, seen[0].question_id, change)


def levels_up_to(top: float, step: float) -> tuple[float, ...]:
    """Return the scores from 0 to `top` in steps, and `top` itself."""
    return tuple(sorted({*(n * step for n in range(int(top / step) + 1)), top}))


def _typed_texts(question: Question) -> set[str]:
    return {question.prompt, *question.references, *question.criteria_columns.values()}


def _with_scale(stored: Contents, question: Question, top: float, step: float) -> Question:
    """Return the question with a stated scale, on which the scores that were given stay."""
    answers = [a for a in stored.answers.values() if a.question_id == question.question_id]
    given = {s for a in answers for s in a.given_scores.values() if s <= top}
    levels = tuple(sorted({*levels_up_to(top, step), *given}))
    return replace(question, min_score=levels[0], max_score=top, levels=levels)


def _edit(dataset: Dataset, question_id: str, change: Callable[[Contents], Bundle]) -> ImportReport:
    """Apply an edit as an import.

    `change` may set fields that no file has, and returns the rest, to be checked as a file.
    """
    with dataset.changing() as connection:
        before = select_contents(connection, dataset)
        if question_id not in before.questions:
            raise ConflictError(f"Nothing was saved: question {question_id} has been removed.")
        start = replace(before, questions=dict(before.questions))
        bundle = change(start)
        after, report = plan_import(dataset, before, bundle, ImportOptions(), start)
        if report.changes:
            write_import(connection, dataset, before, after, bundle.files, report.changes)
    return report
