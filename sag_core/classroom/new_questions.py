"""Where a new question comes from, when a shared grader is asked to grade it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Upload, read_files
from sag_core.records import Answer, Question
from sag_core.store.datasets import Dataset, load_questions
from sag_core.store.grading.grader_scores import load_chosen_graders
from sag_core.store.merging.inference import infer_question
from sag_core.store.results.runs import Run
from sag_core.training.unseen import (
    is_another_question,
    reads_question,
    ungradable_new_questions,
    with_new_questions,
)


def read_new_questions(uploads: Sequence[Upload]) -> list[Question]:
    """The questions in these files. Raises SagError if there is none."""
    bundle = read_files(uploads)
    if not (entries := [*bundle.questions, *bundle.implied_questions]):
        raise SagError(
            f"{', '.join(bundle.files)}: there are no questions. They need the columns "
            "question_id, prompt, reference and max_score."
        )
    return [entry.record for entry in entries]


def run_for_files(run: Run, bundle: Bundle, given: Sequence[Question]) -> Run:
    """A handle of the run that also grades the new questions that the bundle's answers name.

    A question is taken from `given`, or else from the bundle, or else from the run's data set.
    One that is described nowhere is left out, for the caller to report.
    """
    known = run.record.questions
    for question in given:
        name = question.question_id
        if name in known and is_another_question(known[name], question):
            raise SagError(
                f"The run “{run.name}” has another question {name}. Give the new one its own id."
            )
    described = list(given)
    if reads_question(run):
        in_files = (entry.record for entry in (*bundle.questions, *bundle.implied_questions))
        stored = load_questions(run.dataset).values()
        described += [q for q in (*in_files, *stored) if q.stated_text]
    by_id = {question.question_id: question for question in reversed(described)}
    answers: dict[str, list[Answer]] = {}
    for entry in bundle.answers:
        if (name := entry.record.question_id) in by_id and name not in known:
            answers.setdefault(name, []).append(entry.record)
    new, checks = [], Bundle()
    for name, of_question in answers.items():
        with checks.collecting(f"Question {name}"):
            new.append(infer_question(by_id[name], of_question)[0])
    if checks.problems:
        raise InputError(checks.problems)
    return with_new_questions(run, new)


def is_new_to(run: Run, question: Question, dataset_id: int) -> bool:
    """Whether the run could grade a data set's question only by reading it as a new one.

    Ids such as 1 repeat, so another data set's question can be new under an id that the run has.
    """
    if not (trained := run.record.questions.get(question.question_id)):
        return True
    is_elsewhere = run.dataset.id != dataset_id
    return is_elsewhere and is_another_question(trained, question) and reads_question(run)


def why_not_offered(run: Run, question: Question) -> str | None:
    """Why the run cannot grade this as a new question, or None if it can."""
    return ungradable_new_questions(run, [question]).get(question.question_id)


def question_as_graded(run: Run, question: Question, dataset_id: int) -> Question:
    """The question as the run reads it: its own copy, unless the question is new to it."""
    is_new = is_new_to(run, question, dataset_id)
    return question if is_new else run.record.questions[question.question_id]


def run_for_class(dataset: Dataset, run: Run, question_id: str) -> Run:
    """A handle of the run that grades the data set's question, even if that is new to it."""
    if question := _new_question(dataset, run, question_id):
        # So that answers are screened against their own class.
        return with_new_questions(replace(run, dataset=dataset), [question])
    return run


def question_version(dataset: Dataset, run: Run, question_id: str) -> str:
    """A hash of what the run reads of a question that is new to it; empty for one of its own."""
    if not (question := _new_question(dataset, run, question_id)):
        return ""
    parts = (question.prompt, question.references, question.rubric, question.scale)
    criteria = question.criteria_columns.items()
    return hashlib.sha256(repr((*parts, *criteria)).encode()).hexdigest()[:12]


def _new_question(dataset: Dataset, run: Run, question_id: str) -> Question | None:
    """The question if it is new to the run. Once the run is its grader, it is as it was then."""
    if not reads_question(run):
        return None
    grader = load_chosen_graders(dataset).get(question_id)
    if grader and grader.run_id == run.id:
        question = grader.record.question
    else:
        question = load_questions(dataset)[question_id]
    return question if is_new_to(run, question, dataset.id) else None
